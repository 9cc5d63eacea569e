// A search box that can only give a product that exists.

import { ask } from "./api.js";
import { byId, html, label, show } from "./dom.js";

const LISTED = 12;

export function picker(id, modelInUse, pick) {
  const input = byId(id).querySelector(".picker input");
  const list = html("ul", { id: `${id}-matches`, role: "listbox", "aria-label": "Products", hidden: true });
  let items = [], active = 0, searching = null;
  input.after(list);
  Object.assign(input, { role: "combobox", autocomplete: "off", spellcheck: false, dir: "auto", ariaExpanded: "false" });
  input.setAttribute("aria-controls", list.id);

  function open(note) {
    const option = (item, place) =>
      html("li", { id: `${list.id}-${place}`, role: "option", "aria-selected": String(place === active) }, label(item));
    show(list, items.map(option), note && html("li", { class: "quiet", role: "status" }, note));
    input.setAttribute("aria-activedescendant", `${list.id}-${active}`);
    [list.hidden, input.ariaExpanded] = [false, "true"];
    list.children[active].scrollIntoView({ block: "nearest" });
  }

  function close() {
    [items, searching, list.hidden, input.ariaExpanded] = [[], null, true, "false"];
  }

  function search() {
    const request = ask("items", { model: modelInUse(), search: input.value, limit: LISTED })
      .catch(() => null)
      .then((found) => {
        if (searching !== request) return;
        [items, active] = [found ?? [], 0];
        open(!found ? "The search failed. Press Enter to try again." : !found.length && "No product has all these words in its name.");
      });
    return (searching = request);
  }

  function take(item) {
    if (item === undefined) return;
    input.value = "";
    close();
    pick(item);
  }

  input.addEventListener("input", () => (input.value.trim() ? search() : close()));
  input.addEventListener("blur", close);
  input.addEventListener("keydown", async ({ key, isComposing }) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[key];
    if (isComposing) return;
    if (key === "Escape") close();
    if (step && list.hidden) search();
    if (step && items.length) {
      active = (active + step + items.length) % items.length;
      open();
    }
    if (key === "Enter" && (input.value.trim() || items.length)) {
      const request = items.length ? searching : search();
      await request; // the list may still be that of the letters before
      if (searching === request) take(items[active]);
    }
  });
  list.addEventListener("mousedown", (event) => event.preventDefault()); // or the box would lose the focus
  list.addEventListener("click", ({ target }) => take(items[[...list.children].indexOf(target.closest("li"))]));
}
