// Whether what the page shows is up to date, and if not, why.

import { get } from "./api.js";
import { byId, html, quiet, show } from "./dom.js";
import { Panel } from "./panel.js";
import { counted, duration, endOf, period, whole } from "./words.js";

const BEHIND = 15; // seconds; a healthy table checks the topics far more often
const BACKLOG = 10000; // events; fewer can come between two commits
const CHARTED = 60; // windows

// The verdict's tone, its title, and what it means. `status` is null if the server does not answer.
export function verdict(status) {
  if (!status) return ["bad", "Offline", "The server does not answer, so what you see may be out of date."];
  if (!status.loaded && status.problem) return ["bad", "Not connected", "The server cannot read the results from Kafka yet. It keeps trying."];
  if (!status.loaded) return ["unsure", "Loading", "The server is loading the rules."];
  if (status.problem || status.behind > BEHIND) {
    return ["bad", "Out of touch", `The server has not been able to read from Kafka for ${duration(status.behind)}, so what you see may be out of date.`];
  }
  const waiting = status.waiting ? ` Waiting to be counted: ${counted(status.waiting, "event")}.` : "";
  if (status.daemon === "stopped") return ["bad", "Stopped", `The daemon is not running, so new sales are not counted.${waiting}`];
  if (status.daemon === "stalled") return ["bad", "Stalled", `The daemon has counted nothing for over five minutes.${waiting}`];
  if (status.daemon === "unknown") {
    return ["unsure", "Status unknown", "The server cannot see the daemon. If the last update is old, the shops may be closed, or the daemon may have stopped."];
  }
  if (status.waiting > BACKLOG) return ["unsure", "Catching up", `The daemon is working through a backlog.${waiting}`];
  const idle = status.waiting === 0 ? " None are waiting. Updates pause while the shops are closed." : "";
  return ["good", "Running", `The daemon is counting sales as they come.${idle}`];
}

export function drawRunning(status, line) {
  const [tone, title, meaning] = verdict(status);
  byId("pill").className = tone;
  show(byId("pill"), title, status && line && html("span", { class: "quiet" }, ` · updated ${duration(line.age)} ago`));
  show(byId("verdict"),
    html("h3", { class: tone }, title),
    html("p", {}, meaning),
    line?.over_budget && html("p", {}, "The rarest long rules are left out, to fit the memory budget."),
    status?.catalog_problem && html("p", {}, "The catalog's file cannot be read, so names and stock are those of an earlier one."));

  const causes = [status?.problem ?? status?.daemon_problem, status?.catalog_problem].filter(Boolean);
  byId("cause").hidden = !causes.length;
  show(byId("cause").querySelector("p"), causes.join("\n"));

  const fact = (term, value) => html("div", {}, html("dt", {}, term), html("dd", {}, value));
  show(byId("facts"), line && [
    fact("Baskets", whole(line.baskets)),
    fact("Rules", whole(line.rules)),
    fact("Window", whole(line.window)),
    fact("Sales counted", line.end ? period(line.start, line.end) : "The latest baskets, by count"),
    line.left_out && fact("Left out", `${counted(line.left_out, "basket")} of over ${whole(line.max_basket)} items`),
  ]);
}

export const historyPanel = new Panel("running", {
  load: ({ model }) => get("windows", { model }),
  draw(history) {
    const lines = history.slice(-CHARTED);
    if (lines.length < 2) return [];
    const most = Math.max(1, ...lines.map((line) => line.baskets));
    const column = (line) => {
      const element = html("i", { title: `${endOf(line)}: ${counted(line.baskets, "basket")}, ${counted(line.rules, "rule")}` });
      element.style.height = `${(100 * line.baskets) / most}%`;
      return element;
    };
    const caption = `Baskets in the window at each of the last ${lines.length} updates, up to ${whole(most)}`;
    return [
      quiet(caption),
      html("div", { class: "chart", role: "img", "aria-label": caption }, lines.map(column)),
      html("div", { class: "axis quiet" }, [lines[0], lines.at(-1)].map((line) => html("span", {}, endOf(line)))),
    ];
  },
});
