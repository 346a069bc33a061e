// The dashboard. It holds nothing until the service has accepted the admin token.

import { Connection } from "./connection.js";
import { $, element, kept, setText, short } from "./dom.js";
import { showEstimates, showTallies } from "./estimates.js";
import { invite } from "./invitation.js";
import { showNotice } from "./notices.js";
import { scoreChart } from "./score-chart.js";
import { Screen } from "./screen.js";

const storedToken = kept("sessionStorage", "token");
const storedStudy = kept("sessionStorage", "study");
const drawScores = scoreChart($("chart"));
let token = "";
let task = "";
let agent = "";

const send = (message) => connection.send(message);
const screen = new Screen(send);
const connection = new Connection("/dashboard/socket", () => ({ token, study: storedStudy.read() ?? "", agent }), {
  studies(message) {
    task = message.task;
    screen.forget();
    document.title = `${message.study} · Dashboard`;
    setText($("study"), message.study);
    $("studies").replaceChildren(...message.studies.map((name) => element("option", { selected: name === message.study }, name)));
    $("studies").hidden = message.studies.length < 2;
    sayWhetherWatching();
  },
  frame: (buffer) => screen.receive(buffer),
  report: show,
  trouble: ({ why }) => warn(why),
  dropped: () => warn("The connection was lost. Reconnecting…"),
  refused({ why }) {
    storedToken.write(null);
    askForToken(`Not accepted: ${why}`);
  },
});

function sayWhetherWatching() {
  send({ type: "watch", on: !document.hidden });
}

function warn(text) {
  setText($("trouble"), text);
  $("trouble").hidden = !text;
}

function show(report) {
  $("sign-in").hidden = true;
  $("board").hidden = false;
  warn(report.paused ? "The study is paused. Every trainer's run is waiting." : "");
  setText($("about"), `${task || "A program's own task"} · ${report.algorithm || "no agent yet"}`);
  setText($("pause"), report.paused ? "Resume study" : "Pause study");
  $("pause").onclick = () => send({ type: "pause", on: !report.paused });
  $("invite").onclick = () => invite(report.links);
  showFigures(report);
  showAgents(report);
  showTallies(report.tallies);
  showNotice(report.hindrance);
  drawScores(report.scores);
  const noScores = task ? "The first score is on its way." : "The service cannot play a task that your own program runs.";
  setText($("no-scores"), report.scores.length ? "" : noScores);
  showEstimates(report, (trainer, on) => send({ type: "mute", trainer, on }));
}

function showAgents({ agents, agent: shown }) {
  const menu = $("agents");
  if ([...menu.options].map((option) => option.value).join() !== agents.join()) {
    menu.replaceChildren(...agents.map((name) => element("option", { value: name, selected: name === shown }, `Agent ${name}`)));
  }
  menu.hidden = agents.length < 2;
}

function showFigures({ states, sources, presses, steps, scores, policy, backlog, weight }) {
  const figure = (id, value, note) => {
    setText($(id), value == null ? "–" : short(value));
    setText($(`${id}-note`), note);
  };
  const present = Object.entries(states).filter(([state, count]) => count && state !== "gone");
  const here = present.reduce((sum, [, count]) => sum + count, 0);
  const [, score, pressesThen] = scores.at(-1) ?? [];
  figure("here", here, present.map(([state, count]) => `${count} ${state}`).join(", ") || "nobody");
  figure("presses", presses, `across ${short(steps)} steps`);
  figure("greedy", score, scores.length ? `after ${short(pressesThen)} presses` : "not measured");
  $("weighing").hidden = weight === null;
  setText($("weight"), weight?.toFixed(2) ?? "");
  figure("policy", policy, backlog ? `${short(backlog)} segments to read` : "has read everything");
  const unlisted = here + states.gone - sources.length;
  setText($("sources-note"), unlisted ? `And ${short(unlisted)} more.` : sources.length ? "" : "Nobody has joined yet.");
}

function askForToken(refusal = "") {
  $("board").hidden = true;
  $("sign-in").hidden = false;
  setText($("refusal"), refusal);
  $("token").focus();
}

function signIn(given) {
  token = given;
  storedToken.write(token);
  connection.open();
}

/** Takes the token out of the address bar, where a projector would show it to the room. */
function start() {
  const given = new URLSearchParams(location.hash.slice(1)).get("token") ?? storedToken.read();
  history.replaceState(null, "", location.pathname);
  if (given) signIn(given);
  else askForToken();
}

$("sign-in").onsubmit = (event) => {
  event.preventDefault();
  signIn($("token").value.trim());
  $("token").value = "";
};
$("studies").onchange = () => {
  storedStudy.write($("studies").value);
  agent = "";
  $("picture").hidden = true;
  connection.open();
};
$("agents").onchange = () => {
  agent = $("agents").value;
  connection.open();
};
document.addEventListener("visibilitychange", sayWhetherWatching);
addEventListener("hashchange", start);
start();
