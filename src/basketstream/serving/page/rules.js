// The table of all rules. The server searches, sorts and pages it.

import { ORDERS } from "./address.js";
import { ask } from "./api.js";
import { button, html, productLink, quiet, tag } from "./dom.js";
import { isOnScreen, Panel } from "./panel.js";
import { percent, times, whole } from "./words.js";

const PAGE = 20;
const MEASURES = {
  count: ["Baskets", "Baskets that hold both sides", whole],
  confidence: ["Confidence", "The share of baskets with the left that also hold the right", percent],
  lift: ["Lift", "How many times likelier the right is with the left than in any basket", times],
  support: ["Support", "The share of all baskets that hold both sides", percent],
  interest: ["Interest", "Confidence minus the share of all baskets that hold the right", (interest) => interest.toFixed(2)],
};

export const rulesPanel = new Panel("rules", {
  question: ({ search, side, sort, order, page }) => ({ search, side, sort, order, page }),
  isBeingRead: (answer, { page }) => page > 1 || isOnScreen(answer) || answer.matches(":focus-within"),
  async load({ page, order, ...query }) {
    const turnTo = async (page) =>
      ({ page, ...(await ask("rules", { ...query, descending: order === "descending", offset: (page - 1) * PAGE, limit: PAGE })) });
    const answer = await turnTo(page);
    return answer.rules.length || !answer.total ? answer : turnTo(Math.ceil(answer.total / PAGE));
  },
  draw({ rules, total, page }, { model, search, sort, order }) {
    if (!total) return [quiet(search.some(Boolean) ? "No rule matches." : "There are no rules yet.")];
    const heading = (measure) => html("th", { "aria-sort": measure === sort && order },
      button("sort", measure, { title: MEASURES[measure][1] }, MEASURES[measure][0]));
    const before = (page - 1) * PAGE;
    const turn = (action, sign, disabled) => button(action, "", { "aria-label": `The ${action} page`, "data-page": page, disabled }, sign);
    return [
      html("div", { class: "pager" },
        quiet(`${whole(before + 1)}–${whole(before + rules.length)} of ${whole(total)}`),
        turn("previous", "‹", page === 1),
        turn("next", "›", before + rules.length >= total)),
      html("table", {},
        html("thead", {}, html("tr", {}, html("th", {}, "Baskets with"), html("th", {}, "also hold"), ORDERS.map(heading))),
        html("tbody", {}, rules.map((rule) => row(rule, model)))),
      quiet("A rule keeps its figures until they have moved enough to matter."),
    ];
  },
});

function row(rule, model) {
  const side = (items) => html("ul", {}, items.map((item) => html("li", {}, productLink(item, model))));
  const rarely = rule.negative && quiet(tag("rarely together", "falling"),
    ` In only ${percent(rule.confidence)} of these baskets, against ${percent(rule.consequent_count / rule.baskets)} of all.`,
    " The figures count the baskets that do hold both.");
  return html("tr", { class: rule.negative && "negative" },
    html("td", {}, side(rule.antecedent)),
    html("td", {}, side(rule.consequent), rarely),
    ORDERS.map((measure) => html("td", { "data-label": MEASURES[measure][0] }, MEASURES[measure][2](rule[measure]))));
}
