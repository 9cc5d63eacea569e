// All that the user has chosen is in the address, so that a reload, a link and the Back button keep it.

export const ORDERS = ["count", "confidence", "lift", "support", "interest"];
const SIDES = ["either", "antecedent", "consequent"];

export const queryOf = (fields) =>
  new URLSearchParams(Object.entries(fields).flatMap(([name, value]) => [value ?? []].flat().map((one) => [name, one])));

export function chosen(search = location.search) {
  const query = new URLSearchParams(search);
  const oneOf = (name, allowed) => (allowed.includes(query.get(name)) ? query.get(name) : allowed[0]);
  return {
    model: query.get("model") || null,
    product: query.get("product") || null,
    cart: [...new Set(query.getAll("cart"))].filter(Boolean),
    search: query.getAll("search").slice(0, 2),
    side: oneOf("side", SIDES),
    sort: oneOf("sort", ORDERS),
    order: oneOf("order", ["descending", "ascending"]),
    page: /^[1-9]\d{0,6}$/.test(query.get("page")) ? Number(query.get("page")) : 1,
  };
}

// With `replace`, the Back button passes over this step.
export function choose(changes, { replace = false } = {}) {
  const usual = chosen("");
  const unusual = Object.entries({ ...chosen(), ...changes }).filter(([name, value]) => value !== usual[name]);
  const query = String(queryOf(Object.fromEntries(unusual)));
  history[replace ? "replaceState" : "pushState"](null, "", query ? `?${query}` : location.pathname);
  dispatchEvent(new PopStateEvent("popstate"));
}
