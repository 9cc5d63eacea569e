// Requests to the server, and the catalog's names for the items in them.

import { queryOf } from "./address.js";

export const catalog = { isPresent: false, names: new Map() };

export async function get(path, query = {}) {
  const response = await fetch(`api/${path}?${queryOf(query)}`, { signal: AbortSignal.timeout(15000) });
  if (!response.ok) throw new Error(`${path}: ${response.status}`);
  return response.json();
}

// The same, once the names of all the items in the question and the answer are known.
export async function ask(path, query) {
  const answer = await get(path, query);
  const items = new Set(path === "items" ? answer : []);
  JSON.stringify([query, answer], (key, value) => {
    if (["item", "items", "antecedent", "consequent"].includes(key)) [value].flat().forEach((one) => items.add(one));
    return value;
  });
  if (catalog.isPresent && items.size) {
    for (const entry of Object.entries(await get("names", { item: [...items] }))) catalog.names.set(...entry);
  }
  return answer;
}
