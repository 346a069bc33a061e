// The trainer page's way in: it presents the agent, and gets the ticket with which to teach.

import { $, kept } from "./dom.js";
import { teach } from "./lesson.js";

const RETRY_MS = 2000;
const storedTicket = kept("localStorage", `ticket:${location.pathname.split("/")[2]}`);

function complain(text) {
  $("problem").textContent = text;
  $("problem").hidden = !text;
}

/** With a name, which may be empty, the ticket becomes a trainer's. */
async function enrol(ticket, name) {
  const body = JSON.stringify({ ticket, name });
  for (;;) {
    const reply = await fetch(`${location.pathname}/ticket${location.search}`, { method: "POST", body }).catch(() => null);
    if (reply?.ok) {
      const enrolment = await reply.json();
      storedTicket.write(enrolment.ticket);
      complain("");
      return enrolment;
    }
    complain(reply?.status === 404 ? "This link no longer works." : "The study does not answer. Trying again…");
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

function usualInstructions(name, turnBased) {
  return turnBased
    ? `After each step, ${name} waits for you. Look at what changed, and rate how good that step was.`
    : `Watch what ${name} does, and rate it as it happens: the right of the bar for good, the left for bad. ` +
        "Rate as often as you like. Every rating helps.";
}

function present({ agent, turnBased }) {
  const all = (selector) => document.querySelectorAll(selector);
  document.title = `Teach ${agent.name}`;
  document.body.dataset.mode = turnBased ? "turn-based" : "real-time";
  for (const name of all(".agent")) name.textContent = agent.name;
  for (const text of all(".instructions")) text.textContent = agent.instructions || usualInstructions(agent.name, turnBased);
  for (const portrait of all(".portrait")) Object.assign(portrait, agent.picture ? { src: agent.picture } : { hidden: true });
}

function askName() {
  $("welcome").hidden = false;
  if (matchMedia("(hover: hover)").matches) $("name").focus({ preventScroll: true });
  return new Promise((resolve) => {
    $("welcome").onsubmit = (event) => {
      event.preventDefault();
      resolve($("name").value.toWellFormed?.() ?? $("name").value);
    };
  });
}

let enrolment = await enrol(storedTicket.read() ?? "");
present(enrolment);
if (!enrolment.trainer) {
  const name = await askName();
  enrolment = await enrol(storedTicket.read() ?? enrolment.ticket, name);
}
$("welcome").hidden = true;
$("lesson").hidden = false;
$("trainer").textContent = enrolment.trainer;
$("help").open = matchMedia("(min-width: 960px)").matches;
teach(enrolment);
