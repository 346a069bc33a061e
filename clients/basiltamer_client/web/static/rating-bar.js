// The real-time controls: a continuous bar, a button at each end, and keys.

import { $, element, signed } from "./dom.js";
import { onKey } from "./keys.js";

const LEVELS = 9;

/** `rate(value, event)` says whether it took the press. */
export function setUpRatingBar({ scale: [low, high] }, rate) {
  const bar = $("bar");
  bar.append(...[low, (low + high) / 2, high].map((value) => element("span", {}, signed(value))));

  function rateAt(share, event) {
    const value = Number((low + share * (high - low)).toPrecision(6));
    if (!rate(Math.min(Math.max(value, low), high), event)) return;
    const mark = element("i", { onanimationend: () => mark.remove() });
    mark.style.left = `${100 * share}%`;
    bar.append(mark);
  }

  // A press is timed when the finger lands, not when it lifts.
  bar.onpointerdown = (event) => {
    const { left, width } = bar.getBoundingClientRect();
    if (event.button === 0) rateAt(Math.min(Math.max((event.clientX - left) / width, 0), 1), event);
  };
  for (const [id, share, ...keys] of [
    ["bad", 0, "ArrowLeft", "ArrowDown"],
    ["good", 1, "ArrowRight", "ArrowUp"],
  ]) {
    $(id).onpointerdown = (event) => event.button === 0 && rateAt(share, event);
    $(id).onclick = (event) => event.detail === 0 && rateAt(share, event); // From the keyboard.
    for (const key of keys) onKey(key, (event) => rateAt(share, event));
  }
  for (let level = 0; level < LEVELS; level++) {
    onKey(String(level + 1), (event) => rateAt(level / (LEVELS - 1), event));
  }
}
