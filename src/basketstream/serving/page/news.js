// What changed: the stories of the news topic.

import { ask } from "./api.js";
import { bar, button, html, productLink, quiet, tag } from "./dom.js";
import { Panel } from "./panel.js";
import { counted, moment, percent, period, whole } from "./words.js";

const FEW = 4;
const MANY = 200;
const HEADLINES = {
  rising: ["↑ Selling more", "↑ Bought together more"],
  falling: ["↓ Selling less", "↓ Bought together less"],
};

export const newsPanel = new Panel("news", {
  question: ({ unfolded }) => ({ limit: unfolded.has("news") ? MANY : FEW }),
  load: (question) => ask("news", question),
  draw({ stories, total, problem }, { model, limit }) {
    if (problem) {
      return [html("p", {}, "The server cannot read the news."), html("details", {}, html("summary", {}, "For the engineer"), problem)];
    }
    if (!total) return [html("p", {}, "There is no news. A product that takes off or sells out will show here.")];
    const more = total > MANY ? `Show the first ${MANY} of ${whole(total)}` : `Show all ${total}`;
    return [
      html("ol", {}, stories.map((story) => card(story, model))),
      total > FEW && button("fold", "news", { class: "more" }, limit === FEW ? more : "Show fewer"),
    ];
  },
});

function card(story, model) {
  const { items, direction } = story;
  const isOver = story.type === "ended" && !story.lasting;
  const before = story.earlier_count / story.earlier_baskets, after = story.recent_count / story.recent_baskets || 0;
  const share = (name, value, kind) =>
    [html("span", { class: "quiet" }, name), bar(value / Math.max(before, after), kind), html("b", {}, percent(value))];
  const expected = story.expected < 1 ? "hardly any" : `about ${whole(Math.round(story.expected))}`;
  const asOf = story.told && !isOver && ` As of ${moment(story.told)}.`; // a story's counts stand until it ends
  return html("li", { class: `story ${direction}` },
    html("div", {},
      tag(HEADLINES[direction][items.length - 1]), " ",
      story.type === "ended" && tag(isOver ? "Ended" : "Now the usual", "over"),
      html("h3", {}, items.flatMap((item, place) => [place && " + ", productLink(item, model)])),
      html("p", {}, when(story, isOver))),
    html("div", { class: "change", title: "The share of all baskets" },
      share("before", before, "earlier"), share(isOver ? "during" : "since", after)),
    quiet(`In ${counted(story.recent_count, "basket")}, with ${expected} expected.`, asOf));
}

function when({ began, ended, first_window, window }, isOver) {
  if (!began) return isOver ? `Windows ${whole(first_window)} to ${whole(window)}` : `Since window ${whole(first_window)}`;
  return isOver && ended ? period(began, ended) : `Since ${moment(began)}`;
}
