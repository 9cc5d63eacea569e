// The history chart and the graph of neighbours.

import { moment, nameOf, percent, svg, whole } from "./dom.js";

export function historyChart(lines, width, height) {
  const left = 52, right = width - 4, top = 8, floor = height * 0.5, axis = height * 0.72, reach = height * 0.15;
  const step = (right - left) / Math.max(lines.length, 12);
  const x = (place) => left + step * (place + 0.5);
  const mostRules = Math.max(1, ...lines.map((line) => line.rules));
  const y = (rules) => floor - ((floor - top) * rules) / mostRules;
  // A first window adds every rule at once, which would flatten all the others.
  const later = lines.filter((line) => line.window > 1 || lines.length === 1);
  const mostChurn = Math.max(1, ...later.flatMap((line) => [line.added, line.removed]));
  const bar = (count) => reach * Math.min(count / mostChurn, 1);
  const label = (text, x, y, anchor = "end") => svg("text", { x, y: y + 4, "text-anchor": anchor }, text);
  const name = (line) => (line.end ? moment(line.end) : `window ${whole(line.window)}`);
  const points = lines.map((line, place) => `${x(place)},${y(line.rules)}`).join(" ");
  const barWidth = Math.min(step * 0.7, 14);

  return [
    ...[top, floor, axis].map((y) => svg("line", { class: "grid", x1: left, x2: right, y1: y, y2: y })),
    label(whole(mostRules), left - 8, top),
    label("0", left - 8, floor - 3),
    label(`+${whole(mostChurn)}`, left - 8, axis - reach + 3),
    label(`−${whole(mostChurn)}`, left - 8, axis + reach - 3),
    label(name(lines[0]), left, height - 7, "start"),
    label(lines.length < 12 ? "" : name(lines.at(-1)), right, height - 7),
    svg("polygon", { class: "area", points: `${x(0)},${floor} ${points} ${x(lines.length - 1)},${floor}` }),
    svg("polyline", { class: "rules", points }),
    svg("circle", { class: "rules", cx: x(lines.length - 1), cy: y(lines.at(-1).rules), r: 3 }),
    ...lines.map((line, place) => {
      const column = { x: x(place) - barWidth / 2, width: barWidth };
      return svg("g", {},
        svg("title", {}, `${name(line)}: ${whole(line.rules)} rules, +${whole(line.added)} −${whole(line.removed)}`),
        svg("rect", { class: "hover", x: x(place) - step / 2, width: step, y: 0, height: axis + reach }),
        svg("rect", { class: "added", ...column, y: axis - bar(line.added), height: bar(line.added) }),
        svg("rect", { class: "removed", ...column, y: axis, height: bar(line.removed) }));
    }),
  ];
}

export function neighbourGraph(centre, { items, rules }) {
  if (!items.length) return [svg("text", { "text-anchor": "middle" }, "No pair rule holds this item.")];
  const places = new Map([[centre, [0, 0]]]);
  [...items].sort().forEach((item, place) => {
    const angle = (2 * Math.PI * (place + 0.5)) / items.length - Math.PI / 2;
    places.set(item, [135 * Math.cos(angle), 120 * Math.sin(angle)]);
  });
  const isSpoke = (rule) => rule.antecedent[0] === centre || rule.consequent[0] === centre;
  const drawn = [...rules.filter((rule) => !isSpoke(rule)).slice(0, 2 * items.length), ...rules.filter(isSpoke)];
  return [
    ...drawn.map((rule) => edge(rule, places, isSpoke(rule) ? "spoke" : "rim")),
    ...[...places].map(([item, [x, y]]) => node(item, x, y, item === centre)),
  ];
}

function edge(rule, places, kind) {
  const [from, to] = [rule.antecedent[0], rule.consequent[0]];
  const [[x1, y1], [x2, y2]] = [places.get(from), places.get(to)];
  // Bent to its own right, so that the two directions of a pair both show.
  const d = `M${x1},${y1} Q${(x1 + x2) / 2 - (y2 - y1) * 0.09},${(y1 + y2) / 2 + (x2 - x1) * 0.09} ${x2},${y2}`;
  return svg("path", { class: kind, d, "stroke-width": 0.7 + 7 * rule.confidence },
    svg("title", {}, `${nameOf(from)} → ${nameOf(to)}: confidence ${percent(rule.confidence)}, lift ${rule.lift.toFixed(1)}`));
}

function node(item, x, y, isCentre) {
  const letters = [...nameOf(item)];
  const text = letters.length > 17 ? `${letters.slice(0, 16).join("")}…` : nameOf(item);
  return svg("g", { class: isCentre ? "node centre" : "node", "data-centre": item, tabindex: 0, role: "button" },
    svg("title", {}, nameOf(item)),
    svg("circle", { cx: x, cy: y, r: isCentre ? 11 : 7 }),
    svg("text", { x, y: y < -1 ? y - 13 : y + (isCentre ? 27 : 22), "text-anchor": "middle" }, text));
}
