// Asks for the status each second, and brings the panels in line with it and with the address.

import { choose, chosen } from "./address.js";
import { catalog, get } from "./api.js";
import { button, byId, html, show } from "./dom.js";
import { newsPanel } from "./news.js";
import { picker } from "./picker.js";
import { cartPanel, drawCart, productPanel } from "./products.js";
import { rulesPanel } from "./rules.js";
import { drawRunning, historyPanel, verdict } from "./running.js";
import { modelName } from "./words.js";

const panels = [newsPanel, productPanel, cartPanel, historyPanel, rulesPanel];
const searchBoxes = [...document.getElementsByName("search")];
const unfolded = new Set();
let status; // null while the server does not answer
let models = []; // as last heard of
let usualModel; // for an address that names none; it stays, even if its model goes

const modelInUse = () => chosen().model ?? usualModel;
const lineOf = (model) => models.find((line) => line.model === model);

async function watch() {
  status = await get("status").catch(() => null);
  if (status?.loaded) {
    models = status.models;
    usualModel = lineOf("all") ? "all" : (usualModel ?? models[0]?.model);
    catalog.isPresent = status.products > 0;
  }
  setTimeout(watch, 1000);
  draw();
}

function draw() {
  const model = modelInUse(), line = lineOf(model);
  drawModels(model);
  drawRunning(status, line);
  drawNotice(model, line);
  drawCart();
  for (const part of document.querySelectorAll("nav, section:not(#running)")) part.hidden = !line;
  // A segment's suggestions also draw on `all`.
  const edition = JSON.stringify([line, lineOf("all")].map((one) => ({ ...one, age: 0 })));
  for (const panel of panels) line ? panel.update({ ...chosen(), model, unfolded }, edition) : panel.clear();
}

function drawModels(model) {
  const names = new Set([...models.map((line) => line.model), model].filter(Boolean));
  show(byId("model"), [...names].map((name) => html("option", { value: name }, modelName(name))));
  byId("model").hidden = names.size < 2;
  if (byId("model").value !== model) byId("model").value = model;
}

function drawNotice(model, line) {
  const [tone, title, meaning] = verdict(status);
  const notes = tone === "bad" ? [html("b", {}, `${title}. `), meaning, " "] : [];
  if (status?.loaded && !models.length) {
    notes.push("No window has closed yet.");
  } else if (models.length && !line) {
    notes.push(html("bdi", {}, modelName(model)), " has no sales in the window, so there is nothing to show. ");
    if (lineOf("all")) notes.push(button("model", "all", {}, "Show all baskets"));
  }
  byId("notice").hidden = !notes.length;
  show(byId("notice"), notes);
}

const actions = {
  model: (model) => choose({ model, page: 1 }),
  product(product) {
    choose({ product });
    const { top } = byId("product").getBoundingClientRect();
    if (top < 0 || top > innerHeight / 2) byId("product").scrollIntoView();
  },
  toggle(item) {
    const { cart } = chosen();
    choose({ cart: cart.includes(item) ? cart.filter((held) => held !== item) : [...cart, item] });
  },
  sort(sort) {
    const { sort: before, order } = chosen();
    choose({ sort, order: sort === before && order === "descending" ? "ascending" : "descending", page: 1 });
  },
  previous: (_, { page }) => choose({ page: Number(page) - 1 }),
  next: (_, { page }) => choose({ page: Number(page) + 1 }),
  fold(id) {
    if (!unfolded.delete(id)) unfolded.add(id);
    draw();
  },
};

document.addEventListener("click", (event) => {
  const data = event.target.closest("[data-action]")?.dataset;
  if (!data || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  // By the second click of a double one, another row has moved under the pointer.
  if (event.detail < 2 || data.page) actions[data.action](data.value, data);
});

function fillIn() {
  const { search, side } = chosen();
  searchBoxes.forEach((box, place) => box.value !== (search[place] ?? "") && (box.value = search[place] ?? ""));
  byId("side").value = side;
}

for (const box of searchBoxes) {
  box.addEventListener("input", () => {
    const search = searchBoxes.map(({ value }) => value);
    choose({ search: search.slice(0, search.findLastIndex(Boolean) + 1), page: 1 }, { replace: true });
  });
}
byId("side").addEventListener("change", ({ target }) => choose({ side: target.value, page: 1 }));
byId("model").addEventListener("change", ({ target }) => actions.model(target.value));
picker("product", modelInUse, actions.product);
picker("cart", modelInUse, (item) => chosen().cart.includes(item) || actions.toggle(item));
addEventListener("popstate", () => {
  fillIn();
  draw();
});
fillIn();
watch();
