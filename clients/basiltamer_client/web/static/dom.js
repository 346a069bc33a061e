// Text reaches a page through `textContent` and `append` alone, so nobody's words become markup.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function setText(target, text) {
  if (target.textContent !== String(text)) target.textContent = text;
}

const SHORT = new Intl.NumberFormat("en", { maximumFractionDigits: 2, signDisplay: "negative" });

export const short = (number) => SHORT.format(number).replace("-", "−");

export const signed = (number) => (number >= 0.005 ? "+" : "") + short(number);

/** JSON in `localStorage` or `sessionStorage`. Where a browser refuses those, nothing is kept. */
export function kept(storage, key) {
  return {
    read() {
      try {
        return JSON.parse(window[storage].getItem(key));
      } catch {
        return null;
      }
    },
    write(value) {
      try {
        window[storage].setItem(key, JSON.stringify(value));
      } catch {
        // The page works on, but a reload starts afresh.
      }
    },
  };
}
