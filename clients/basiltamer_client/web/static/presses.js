// Shows each press at once, and keeps it, through reloads too, until the server says it is durable.

import { $, element, kept, setText, signed } from "./dom.js";

const MOST_WAITING = 200;
const MOST_SHOWN = 14;

/** Colours something by where a value lies on the scale. */
export function tint(target, value, [low, high]) {
  const lean = (2 * (value - low)) / (high - low) - 1;
  target.style.setProperty("--tone", `var(--${lean > 0 ? "good" : lean < 0 ? "bad" : "soft"})`);
  target.style.setProperty("--strength", Math.abs(lean));
  return target;
}

export class Presses {
  #send;
  #scale;
  #storage;
  #book;

  constructor(trainer, scale, send) {
    this.#send = send;
    this.#scale = scale;
    this.#storage = kept("sessionStorage", `presses:${location.pathname}${location.search}:${trainer}`);
    this.#book = this.#storage.read() ?? { saved: 0, lost: 0, waiting: [] };
    this.#book.waiting.forEach((press) => this.#list(press));
    this.#update();
  }

  get full() {
    return this.#book.waiting.length >= MOST_WAITING;
  }

  add(fields) {
    const id = crypto.getRandomValues(new Uint32Array(2)).join("-");
    const press = { type: "press", id, ...fields };
    this.#book.waiting.push(press);
    this.#update();
    this.#send(press);
    this.#list(press);
  }

  resend() {
    this.#book.waiting.forEach(this.#send);
  }

  confirm(ids) {
    this.#book.saved += this.#settle(ids, "confirmed");
    this.#update();
  }

  lose(id) {
    this.#book.lost += this.#settle([id], "lost");
    this.#update();
  }

  #settle(ids, fate) {
    const before = this.#book.waiting.length;
    this.#book.waiting = this.#book.waiting.filter((press) => !ids.includes(press.id));
    for (const id of ids) $(`press-${id}`)?.classList.add(fate);
    return before - this.#book.waiting.length;
  }

  #list({ id, value }) {
    $("recent").prepend(tint(element("li", { id: `press-${id}` }, signed(value)), value, this.#scale));
    $("recent").children[MOST_SHOWN]?.remove();
  }

  #update() {
    const { saved, lost, waiting } = this.#book;
    this.#storage.write(this.#book);
    setText($("saved"), saved);
    const sending = waiting.length ? `, ${waiting.length} on the way` : "";
    setText($("unsaved"), sending + (lost ? `, ${lost} unconfirmed` : ""));
  }
}
