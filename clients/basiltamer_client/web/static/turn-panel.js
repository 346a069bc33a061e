// The turn-based controls: labelled buttons, a typed value, and skipping.

import { $, element, short, signed } from "./dom.js";
import { onKey } from "./keys.js";
import { tint } from "./presses.js";

/** `rate(value, event)` says whether it took the press. */
export function setUpTurnPanel({ buttons, scale }, rate, skip) {
  buttons.forEach(([label, value], n) => {
    const command = (event) => rate(value, event);
    const properties = { type: "button", onclick: command, ariaKeyShortcuts: n + 1 };
    const button = element("button", properties, label, element("small", {}, signed(value)));
    $("buttons").append(tint(button, value, scale));
    onKey(String(n + 1), command);
  });
  $("last-key").textContent = buttons.length;

  const [min, max] = scale;
  Object.assign($("value"), { min, max, placeholder: `${short(min)} to ${short(max)}` });
  $("typed").onsubmit = (event) => {
    event.preventDefault();
    if (rate($("value").valueAsNumber, event)) $("value").value = "";
  };
  $("skip").onclick = skip;
  onKey("s", skip);
}
