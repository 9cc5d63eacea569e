// What goes with one product, and with a cart.

import { chosen } from "./address.js";
import { ask } from "./api.js";
import { bar, button, byId, html, label, nameOf, productLink, quiet, show, tag } from "./dom.js";
import { Panel } from "./panel.js";
import { counted, modelName, percent, times } from "./words.js";

const FEW = 7;
const USUAL = 1.2; // below this lift, a product is listed for its own sales

const isHeld = (item) => String(chosen().cart.includes(item));
const addButton = (item) =>
  button("toggle", item, { class: "add", "aria-label": `In the cart: ${nameOf(item)}`, "aria-pressed": isHeld(item), title: "Cart" });
const categoryTag = (category) => category && tag(["figures of the category ", html("bdi", {}, category)]);
const sourceTag = (source, model) => source !== model && tag(`from ${modelName(source).toLowerCase()}`);

function row(item, model, reason, rule) {
  return html("li", {},
    html("div", {}, productLink(item, model), quiet(...reason)),
    html("div", { class: "share" }, rule && [html("b", {}, percent(rule.confidence)), bar(rule.confidence, rule.lift < USUAL ? "usual" : "")]),
    addButton(item));
}

export const productPanel = new Panel("product", {
  question: ({ product, unfolded }) => ({ product, isUnfolded: unfolded.has("product") }),
  async load({ model, product }) {
    const item = product ?? (await ask("items", { model, limit: 1 }))[0];
    return item === undefined ? {} : { item, ...(await ask("related", { model, item })) };
  },
  draw({ item, related, model: source }, { model, product, isUnfolded }) {
    if (item === undefined) return [quiet("No product has sold enough yet.")];
    const heading = html("div", { class: "subject" }, html("h3", {}, label(item), !product && [" ", tag("best seller")]), addButton(item));
    if (!related.length) return [heading, quiet("Nothing goes with it in this window. It has sold too little, or what goes with it is out of stock.")];
    const reason = ({ count, lift }) =>
      [lift < USUAL ? "no special link" : `${times(lift)} as often as usual`, ` · ${counted(count, "basket")}`];
    return [
      heading,
      quiet("Best first, with their share of its baskets when this list last changed. ", sourceTag(source, model), categoryTag(related.find((one) => one.category)?.category)),
      html("ol", { class: "ranking" }, related.slice(0, isUnfolded ? undefined : FEW).map((entry) => row(entry.item, model, reason(entry), entry))),
      related.length > FEW && button("fold", "product", { class: "more" }, isUnfolded ? "Show fewer" : `Show all ${related.length}`),
    ];
  },
});

export const cartPanel = new Panel("cart", {
  question: ({ cart }) => ({ cart }),
  load: ({ model, cart }) => ask("recommend", { model, item: cart, k: 5 }).finally(drawCart),
  draw({ suggestions }, { model, cart }) {
    const reason = ({ rule, category, model: source }) => [
      ...(rule ? ["goes with ", html("bdi", {}, category ?? nameOf(rule.antecedent[0])), " "] : ["best seller "]),
      sourceTag(source, model),
      categoryTag(category),
    ];
    if (!suggestions.length) return [quiet("There is nothing to suggest.")];
    return [
      quiet(cart.length ? "A shop would suggest:" : "With an empty cart, a shop would suggest:"),
      html("ol", { class: "ranking" }, suggestions.map((one) => row(one.item, model, reason(one), one.rule))),
    ];
  },
});

export function drawCart() {
  const held = (item) =>
    html("li", {}, html("span", {}, label(item)), button("toggle", item, { "aria-label": `Take ${nameOf(item)} out of the cart` }, "×"));
  show(byId("held"), chosen().cart.map(held));
  for (const add of document.querySelectorAll(".add")) add.ariaPressed = isHeld(add.dataset.value);
}
