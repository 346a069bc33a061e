// What the stage says while there is nothing to watch.

import { $, setText } from "./dom.js";

const NOTICES = {
  starting: () => ["Getting ready…"],
  queued: (position) => [`You are number ${position} in the queue`, "Keep this page open, and it will start by itself."],
  paused: () => ["Paused", "Take your time."],
  idle: () => ["Still there?", "We paused, as you have not rated for a while."],
  held: () => ["The researcher has paused the study", "It will go on by itself."],
  absent: () => ["Waiting for the run to begin", "It will start here by itself."],
  failed: () => ["The task ran into a problem", "Starting it again…"],
  offline: () => ["Waiting for the service…", "It will go on by itself."],
  dropped: () => ["Reconnecting…", "It will go on by itself."],
  refused: (why) => ["Stopped", why],
};

/** A state with no notice clears the stage. */
export function showNotice(state, detail) {
  const [title, text = ""] = NOTICES[state]?.(detail) ?? [""];
  $("stage").dataset.state = state;
  $("notice").hidden = !title;
  setText($("notice-title"), title);
  setText($("notice-text"), text);
}
