// Asks for the status each second, and redraws the panels when the model's window has changed.

import { byId, chip, duration, html, moment, nameOf, names, percent, show, whole } from "./dom.js";
import { historyChart, neighbourGraph } from "./drawings.js";

const PAGE = 25;
const BEHIND = 15; // seconds; a healthy table checks the topics far more often
const state = { model: null, drawn: null, cart: [], centre: null, sort: "lift", descending: true, offset: 0 };
const newestRequest = new Map();

async function get(path, query) {
  const pairs = Object.entries(query).flatMap(([name, value]) => [value].flat().map((one) => [name, one]));
  const response = await fetch(`api/${path}?${new URLSearchParams(pairs)}`, { signal: AbortSignal.timeout(10000) });
  return response.ok ? response.json() : Promise.reject();
}

// Learns the catalog's names for the items that a question or its answer holds.
async function learnNames(...holders) {
  const items = new Set();
  JSON.stringify(holders, (key, value) => {
    if (["item", "items", "antecedent", "consequent"].includes(key)) [value].flat().forEach((one) => items.add(one));
    return value;
  });
  if (!state.hasCatalog || !items.size) return;
  for (const [item, name] of Object.entries(await get("names", { item: [...items] }))) names.set(item, name);
}

// Resolves to null if the request fails, or if a newer one to the same path has been made.
async function ask(path, query = {}) {
  const request = get(path, { model: state.model ?? [], ...query })
    .then((answer) => learnNames(query, path === "items" ? { items: answer } : answer).then(() => answer))
    .catch(() => (state.drawn = null));
  newestRequest.set(path, request);
  const answer = await request;
  return newestRequest.get(path) === request ? answer : null;
}

async function watch() {
  try {
    await drawStatus(await ask("status"));
  } finally {
    setTimeout(watch, 1000);
  }
}

function freshness(kind, text, notice) {
  Object.assign(byId("freshness"), { className: `pill ${kind}`, textContent: text });
  Object.assign(byId("notice"), { hidden: !notice, textContent: notice ?? "" });
}

async function drawStatus(status) {
  if (!status) return freshness("bad", "Offline", "The server does not answer. What you see may be out of date.");
  if (!status.loaded) return freshness("", "Loading", status.problem ?? "Loading the rules.");
  byId("model").closest("label").hidden = status.models.length < 2;
  document.querySelector("main").hidden = !status.models.length;
  if (!status.models.length) return freshness("", "Waiting", "No window has closed yet.");

  state.hasCatalog = status.products > 0;
  const named = (name) => status.models.find((line) => line.model === name);
  const line = named(state.model) ?? named("all") ?? status.models[0];
  show("model", status.models.map(({ model }) => html("option", { value: model }, model)));
  byId("model").value = state.model = line.model;
  const published = `published ${duration(line.age)} ago`;
  if (status.problem || status.behind > BEHIND) {
    freshness("bad", `Out of touch for ${duration(status.behind)}`, status.problem);
  } else if (line.over_budget) {
    freshness("bad", `Over budget, ${published}`, "The rarest long rules are left out, to fit the memory budget.");
  } else {
    freshness("good", `Live, ${published}`, status.catalog_problem);
  }

  const identity = JSON.stringify({ ...line, age: 0 });
  if (state.drawn === identity) return;
  state.drawn = identity;
  byId("rule-count").textContent = whole(line.rules);
  byId("basket-count").textContent = whole(line.baskets);
  byId("window-number").textContent = whole(line.window);
  show("churn", [
    html("span", { class: "added" }, `+${whole(line.added)} `),
    html("span", { class: "removed" }, `−${whole(line.removed)}`),
  ]);
  byId("span").textContent = line.end ? `${moment(line.start)} to ${moment(line.end)}` : "The latest baskets, by count";
  await Promise.all([drawHistory(), drawCart(), drawNeighbours(), drawNews(), drawRules()]);
}

async function drawHistory() {
  const lines = await ask("windows");
  const { width, height } = byId("chart").getBoundingClientRect();
  if (lines) show("chart", historyChart(lines, width, height));
}

async function drawCart() {
  const hint = html("span", { class: "quiet" }, "The cart is empty. Click a suggestion to add it.");
  const answer = await ask("recommend", { item: state.cart, k: 7 });
  show("cart", state.cart.length ? state.cart.map((item) => chip(item, "drop", "held")) : [hint]);
  if (!answer) return;
  show("suggestions", answer.suggestions.map(({ item, rule, model }) => {
    const source = model === state.model ? "" : ` (${model})`;
    const reason = rule ? [`${percent(rule.confidence)} with `, html("bdi", {}, rule.antecedent.map(nameOf).join(", "))] : ["popular"];
    return html("li", {}, chip(item, "add", rule ? "right" : ""), html("span", { class: "quiet" }, ...reason, source));
  }));
}

async function drawNeighbours() {
  const centre = state.centre ?? (await ask("items", { limit: 1 }))?.[0];
  if (centre === undefined) return;
  const answer = await ask("neighbours", { item: (state.centre ??= centre) });
  if (!answer) return;
  byId("centre").textContent = nameOf(state.centre);
  show("graph", neighbourGraph(state.centre, answer));
}

const leftOf = (rule) => rule.antecedent.map((item) => chip(item));
const rightOf = (rule) => [
  ...(rule.negative ? [html("b", { class: "removed" }, "not")] : []),
  ...rule.consequent.map((item) => chip(item, "centre", "right")),
];

async function drawNews() {
  const news = await ask("news");
  for (const [id, rules] of Object.entries(news ?? {})) {
    const rows = rules.map((rule) => html("li", {}, ...leftOf(rule), html("span", { class: "quiet" }, "→"), ...rightOf(rule)));
    show(id, rows.length ? rows : [html("li", { class: "quiet" }, "None lately.")]);
  }
}

async function drawRules() {
  const { sort, descending, offset } = state;
  const search = byId("search").value.split(",").slice(0, 10);
  const page = await ask("rules", { search, side: byId("side").value, sort, descending, offset, limit: PAGE });
  if (!page) return;
  if (offset && offset >= page.total) return turnTo(0);
  const cell = (...children) => html("td", {}, ...children);
  show("rules", page.rules.map((rule) => html("tr", {},
    cell(...leftOf(rule)),
    cell(...rightOf(rule)),
    cell(whole(rule.count)),
    cell(percent(rule.support)),
    cell(html("meter", { value: rule.confidence, "aria-hidden": true }), percent(rule.confidence)),
    cell(rule.lift.toFixed(2)),
    cell(rule.interest.toFixed(3)))));
  const last = offset + page.rules.length;
  byId("range").textContent = page.total ? `${whole(offset + 1)}–${whole(last)} of ${whole(page.total)}` : "No rule matches";
  byId("previous").disabled = offset === 0;
  byId("next").disabled = last >= page.total;
  for (const heading of document.querySelectorAll("[data-sort]")) {
    heading.ariaSort = heading.dataset.sort !== sort ? "none" : descending ? "descending" : "ascending";
  }
}

function turnTo(offset) {
  state.offset = Math.max(offset, 0);
  return drawRules();
}

const actions = {
  add(item) {
    if (!state.cart.includes(item)) state.cart.push(item);
    drawCart();
    state.centre = item;
    drawNeighbours();
  },
  drop(item) {
    state.cart = state.cart.filter((held) => held !== item);
    drawCart();
  },
  centre(item) {
    state.centre = item;
    drawNeighbours();
    byId("neighbours").scrollIntoView({ block: "nearest", behavior: "smooth" });
  },
  sort(measure) {
    Object.assign(state, { descending: state.sort !== measure || !state.descending, sort: measure });
    turnTo(0);
  },
};

function act(event) {
  for (const [name, action] of Object.entries(actions)) {
    const source = event.target.closest(`[data-${name}]`);
    if (source) action(source.dataset[name]);
  }
}

document.addEventListener("click", act);
byId("graph").addEventListener("keydown", (event) => event.key === "Enter" && act(event));
byId("model").addEventListener("change", (event) => Object.assign(state, { model: event.target.value, offset: 0 }));
byId("search").addEventListener("input", () => turnTo(0));
byId("side").addEventListener("change", () => turnTo(0));
byId("previous").addEventListener("click", () => turnTo(state.offset - PAGE));
byId("next").addEventListener("click", () => turnTo(state.offset + PAGE));
byId("cart-input").addEventListener("input", async (event) => {
  const items = await ask("items", { search: event.target.value });
  if (items) show("item-names", items.map((item) => html("option", { value: item }, nameOf(item))));
});
byId("cart-form").addEventListener("submit", (event) => {
  event.preventDefault();
  const typed = byId("cart-input").value.trim();
  const item = names.has(typed) ? typed : ([...names].find(([, name]) => name === typed)?.[0] ?? typed);
  event.target.reset();
  if (item) actions.add(item);
});
addEventListener("resize", () => state.drawn && drawHistory());
watch();
