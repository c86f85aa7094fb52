// Building the page, and numbers as text. Users' text only ever becomes text nodes.

export const byId = (id) => document.getElementById(id);
export const clamp = (value, low = 0, high = 1) => Math.min(Math.max(value, low), high);
export const rounded = (value, digits = 4) => Number(value.toPrecision(digits));

const filled = (node, attributes, children) => {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
};

export const html = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export function button(attributes, onclick, ...children) {
  return Object.assign(html("button", attributes, ...children), { onclick });
}

export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

export const setPressed = (node, pressed) => node.setAttribute("aria-pressed", pressed);

/** A value as short as reads well. */
export const brief = (value) => (Math.abs(value) < 1 ? Number(value.toFixed(3)) : rounded(value));

/** The second click of a double click does nothing, because the first may have changed what is under it. */
export const once = (act) => (event) => void (event.detail > 1 || act(event));

/** A box for a number, or for one of the `words`. `take` gets what was typed, once the box is left. */
export function numberBox(attributes, take, words = {}) {
  const box = html("input", { inputmode: Object.keys(words).length ? "text" : "decimal", autocomplete: "off", ...attributes });
  box.classList.add("number");
  let shown = "", isTyped = false;
  const fill = () => {
    isTyped = false;
    if (box.value === shown) return;
    box.value = shown;
    if (document.activeElement === box) box.select();
  };
  box.onfocus = () => box.select();
  box.oninput = () => (isTyped = true);
  box.onkeydown = (event) => {
    if (event.key === "Escape") fill();
    if (event.key === "Enter" || event.key === "Escape") box.blur();
  };
  box.onblur = () => {
    // Looking at another window is not yet leaving the box.
    if (!isTyped || document.activeElement === box) return;
    const text = box.value.trim().replace("−", "-"), word = text.toLowerCase();
    // 1,200 may be thousands or a decimal.
    const number = /^-?[1-9]\d{0,2},\d{3}$/.test(text) ? NaN : Number(text.replace(",", ".") || NaN);
    const value = Object.hasOwn(words, word) ? words[word] : number;
    if (Math.abs(value) <= 1e9) take(value);
    else notify(`"${text}" is not a plain number. Write it like ${["1200", "0.85", ...Object.keys(words)].join(" or ")}.`, true);
    fill();
  };
  /** It never disturbs the typing. */
  box.show = (value) => {
    shown = String(value);
    if (!isTyped) fill();
  };
  return box;
}

export function notify(text, bad = false, ...more) {
  const list = byId("notices"), line = html("p", { class: bad ? "bad" : "" }, text, ...more);
  // A slider held against a limit complains at every step, with another number each time.
  const gist = (said) => said.replaceAll(/[\d.]+/g, "");
  for (const old of [...list.children]) if (gist(old.firstChild.data) === gist(text)) old.remove();
  list.append(line);
  if (list.children.length > 4) list.firstChild.remove();
  line.onclick = () => line.remove();
  setTimeout(() => line.remove(), 4000 + 50 * text.length);
}

let gestures = 0;
/** All the messages of one drag carry the same number, and are undone together. */
export const newGesture = () => ++gestures;

const ECHO_MS = 1000;
/** The server's answers lag a drag, so what was let go waits for its echo. A refused one gives up. */
export class Echo {
  expect(giveUp) {
    this.end();
    this.awaited = setTimeout(() => {
      this.end();
      giveUp();
    }, ECHO_MS);
  }

  end() {
    this.awaited = clearTimeout(this.awaited);
  }
}
