// Elements and number formats. Item names only ever become text nodes and attribute values.

export const byId = (id) => document.getElementById(id);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// Leaves an unchanged part alone, so that it keeps its focus and its scroll position.
export function show(id, children) {
  const parent = byId(id);
  const same = parent.childNodes.length === children.length &&
    children.every((child, place) => child.isEqualNode(parent.childNodes[place]));
  if (!same) parent.replaceChildren(...children);
}

// The catalog's names, as far as they have been asked for.
export const names = new Map();
export const nameOf = (item) => names.get(item) ?? item;

export const chip = (item, action = "centre", kind = "") =>
  html("button", { class: `chip ${kind}`, type: "button", title: item, [`data-${action}`]: item }, html("bdi", {}, nameOf(item)));

export const whole = (number) => number.toLocaleString("en");
export const percent = (share) =>
  share.toLocaleString("en", { style: "percent", ...(Math.abs(share) < 0.01 ? { maximumSignificantDigits: 2 } : { minimumFractionDigits: 1 }) });
export const moment = (time) =>
  new Date(time).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });

export function duration(seconds) {
  for (const [unit, size] of [["d", 86400], ["h", 3600], ["min", 60]]) {
    if (seconds >= 2 * size) return `${Math.floor(seconds / size)} ${unit}`;
  }
  return `${Math.floor(seconds)} s`;
}
