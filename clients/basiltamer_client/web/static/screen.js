// Draws frames, and remembers which one was on screen when.

import { $, setText, short } from "./dom.js";

const REPORT_MS = 250;
const REMEMBERED_FRAMES = 50;
const MOST_COARSE_PIXELS = 100_000;

/** The length of a JSON header, the header, and then the pictures that have changed. */
function parse(buffer) {
  let at = 4 + new DataView(buffer).getUint32(0);
  const header = JSON.parse(new TextDecoder().decode(buffer.slice(4, at)));
  const files = {};
  for (const [name, size] of Object.entries(header.sizes)) {
    files[name] = new Blob([buffer.slice(at, (at += size))]);
  }
  return { header, files };
}

const decode = (file) => (file.size ? createImageBitmap(file).catch(() => null) : null);

function paint(canvas, bitmap) {
  canvas.hidden = !bitmap;
  if (!bitmap) return;
  const { width, height } = bitmap;
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  canvas.classList.toggle("coarse", width * height <= MOST_COARSE_PIXELS);
  canvas.classList.toggle("wide", width > height);
  canvas.getContext("2d").drawImage(bitmap, 0, 0);
  bitmap.close();
}

export class Screen {
  #send;
  #onShown;
  #next = null;
  #drawing = false;
  #reporting = false;
  #shown = [];
  #leastDelay = Infinity;
  #generation = 0;

  constructor(send, onShown = () => {}) {
    this.#send = send;
    this.#onShown = onShown;
  }

  /** The header of the frame on screen. */
  get current() {
    return this.#shown.at(-1);
  }

  /** For a new connection, whose frames may be numbered and timed afresh. */
  forget() {
    this.#next = null;
    this.#shown = [];
    this.#leastDelay = Infinity;
    this.#generation++;
  }

  /** A page that cannot keep up skips to the newest frame. */
  receive(buffer) {
    const { header, files } = parse(buffer);
    this.#leastDelay = Math.min(this.#leastDelay, performance.now() - 1000 * header.time);
    this.#next = { header, files: { ...this.#next?.files, ...files } };
    if (!this.#drawing) this.#draw();
  }

  /** The step's frame that was on screen at a time of `performance.now()`, and for how long. */
  stamp(time) {
    const shown = this.#shown.findLast((frame) => frame.shownAt <= time) ?? this.#shown[0];
    return shown?.step ? { frame: shown.frame, after: Math.max(time - shown.shownAt, 0) / 1000 } : null;
  }

  async #draw() {
    this.#drawing = true;
    while (this.#next) {
      const { header, files } = this.#next;
      const generation = this.#generation;
      this.#next = null;
      const bitmaps = await Promise.all(Object.values(files).map(decode));
      await new Promise(requestAnimationFrame);
      if (generation !== this.#generation) continue;
      Object.keys(files).forEach((name, n) => $(name) && paint($(name), bitmaps[n]));
      this.#note(header);
    }
    this.#drawing = false;
  }

  #note(header) {
    // With no picture, people watch the thing itself, which the network's hiccups do not delay.
    const shownAt = $("picture").hidden ? 1000 * header.time + this.#leastDelay : performance.now();
    this.#shown = [...this.#shown.slice(-REMEMBERED_FRAMES), { ...header, shownAt }];
    $("stage").dataset.step = header.step;
    setText($("progress"), `Episode ${header.episode}${header.ended ? " is over" : ""}`);
    setText($("caption"), header.caption);
    setText($("score"), `Score ${short(header.score)}`);
    this.#onShown(header);
    if (this.#reporting) return;
    this.#reporting = true;
    setTimeout(() => {
      this.#reporting = false;
      if (this.current) this.#send({ type: "seen", frame: this.current.frame });
    }, REPORT_MS);
  }
}
