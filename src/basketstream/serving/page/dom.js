// Elements. Item names only ever become text nodes and attribute values.

import { queryOf } from "./address.js";
import { catalog } from "./api.js";

export const byId = (id) => document.getElementById(id);

// An attribute or a child that is false or missing is left out.
export function html(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) if (value || value === 0) element.setAttribute(name, value);
  element.append(...children.flat().filter(Boolean));
  return element;
}

// Leaves an unchanged part alone. Otherwise the focus goes to the same control, or else to the panel's heading.
export function show(parent, ...children) {
  const fresh = html("div", {}, ...children).childNodes;
  const old = parent.childNodes;
  if (old.length === fresh.length && [...fresh].every((child, place) => child.isEqualNode(old[place]))) return;
  const focused = parent !== document.activeElement && parent.contains(document.activeElement) && document.activeElement;
  parent.replaceChildren(...fresh);
  if (!focused) return;
  const same = [...parent.querySelectorAll("[data-action]:not(:disabled)")].find(
    ({ dataset }) => dataset.action === focused.dataset.action && dataset.value === focused.dataset.value);
  (same ?? parent.closest("section")?.querySelector("h2"))?.focus({ preventScroll: true });
}

export const quiet = (...children) => html("p", { class: "quiet" }, ...children);
export const tag = (text, kind = "") => html("span", { class: `tag ${kind}` }, text);

export const button = (action, value, attributes, ...children) =>
  html("button", { type: "button", "data-action": action, "data-value": value, ...attributes }, ...children);

export const nameOf = (item) => catalog.names.get(item) ?? item;

// The whole name, isolated from the direction of the text around it. Products may share a name, but not a code.
export const label = (item) => [
  html("bdi", {}, nameOf(item)),
  ...(nameOf(item) === item ? [] : [" ", html("bdi", { class: "code" }, item)]),
];

export const productLink = (item, model) =>
  html("a", { class: "product", href: `?${queryOf({ model, product: item })}`, "data-action": "product", "data-value": item }, label(item));

// A bar that fills this share of its track.
export function bar(share, kind = "") {
  const filled = html("i");
  filled.style.width = `${100 * share}%`;
  return html("span", { class: `bar ${kind}`, "aria-hidden": "true" }, filled);
}
