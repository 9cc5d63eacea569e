// A part of the page that shows the answer to one question.
//
// It never shows the answer to another question. A new window does not replace rows that are being read:
// the panel offers it instead.

import { byId, html, show } from "./dom.js";

export function isOnScreen(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return top < innerHeight && bottom > 0;
}

// A touch screen has no pointer to show where the eyes are.
const isBeingRead = (answer) =>
  answer.matches(":hover, :has(:focus-visible)") || (matchMedia("(pointer: coarse)").matches && isOnScreen(answer));

export class Panel {
  #section; #answer; #offer; #failure; #parts;
  #wanted; #shown; #loading;

  // `question` takes the user's choices, `load` the question, and `draw` the answer and the question.
  constructor(id, parts) {
    this.#parts = { isBeingRead, ...parts };
    this.#section = byId(id);
    this.#answer = this.#section.querySelector(".answer");
    this.#offer = html("button", { class: "offer", type: "button", hidden: true }, "Show newer figures");
    this.#failure = html("p", { class: "failure", role: "alert", hidden: true });
    this.#section.querySelector(".head").append(this.#offer);
    this.#answer.before(this.#failure);
    this.#offer.addEventListener("click", () => {
      this.#section.querySelector("h2").focus({ preventScroll: true });
      this.#load();
    });
  }

  // `edition` changes when the server has something newer.
  update(choices, edition) {
    const question = { model: choices.model, ...this.#parts.question?.(choices) };
    const key = JSON.stringify(question);
    this.#wanted = { question, key, edition };
    if (this.#shown && this.#shown.question.model !== question.model) this.clear();
    if (this.#loading?.key === key) return;
    if (this.#shown?.key !== key || !this.#failure.hidden) return this.#load();
    this.#settle();
    if (this.#shown.edition === edition) return;
    if (this.#answer.querySelector("[data-action]") && this.#parts.isBeingRead(this.#answer, question)) {
      this.#offer.hidden = false;
    } else {
      this.#load();
    }
  }

  clear() {
    this.#shown = null;
    this.#offer.hidden = this.#failure.hidden = true;
    this.#settle();
    show(this.#answer);
  }

  #settle() {
    this.#loading = null;
    this.#answer.ariaBusy = null;
  }

  async #load() {
    const request = (this.#loading = this.#wanted);
    if (request.key !== this.#shown?.key) this.#answer.ariaBusy = "true";
    const answer = await this.#parts.load(request.question).catch(() => null);
    if (this.#loading !== request) return;
    this.#settle();
    if (answer) {
      this.#shown = request;
      this.#offer.hidden = this.#failure.hidden = true;
      show(this.#answer, ...this.#parts.draw(answer, request.question));
    } else {
      if (request.key !== this.#shown?.key) this.clear();
      this.#failure.hidden = false;
      show(this.#failure, this.#shown ? "This could not be updated, so it may be out of date." : "This could not be loaded.", " Trying again.");
    }
  }
}
