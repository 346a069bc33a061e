// A WebSocket that comes back by itself, unless the server has refused it.

const SILENCE_MS = 8000; // The server sends a pulse every two seconds.
const FIRST_PAUSE_MS = 200;
const LONGEST_PAUSE_MS = 3000;

export class Connection {
  #url;
  #greeting;
  #handlers;
  #socket = null;
  #timer = 0;
  #pause = FIRST_PAUSE_MS;

  /** `handlers` has a function for each type of message, for `frame` and for `dropped`. */
  constructor(path, greeting, handlers) {
    this.#url = location.origin.replace(/^http/, "ws") + path;
    this.#greeting = greeting;
    this.#handlers = handlers;
  }

  open() {
    this.#close();
    const socket = (this.#socket = new WebSocket(this.#url));
    socket.binaryType = "arraybuffer";
    socket.onopen = () => this.send(this.#greeting());
    socket.onmessage = ({ data }) => this.#receive(data);
    socket.onclose = () => this.#drop();
    this.#expectNews();
  }

  send(message) {
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify(message));
  }

  #receive(data) {
    this.#expectNews();
    if (typeof data !== "string") return this.#handlers.frame(data);
    const message = JSON.parse(data);
    if (message.type === "pulse") this.#pause = FIRST_PAUSE_MS;
    if (message.type === "refused") this.#close();
    this.#handlers[message.type]?.(message);
  }

  #expectNews() {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#drop(), SILENCE_MS);
  }

  #drop() {
    this.#close();
    this.#handlers.dropped();
    this.#timer = setTimeout(() => this.open(), this.#pause * (0.5 + Math.random()));
    this.#pause = Math.min(2 * this.#pause, LONGEST_PAUSE_MS);
  }

  #close() {
    clearTimeout(this.#timer);
    if (!this.#socket) return;
    this.#socket.onopen = this.#socket.onmessage = this.#socket.onclose = null;
    this.#socket.close();
    this.#socket = null;
  }
}
