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

const UNIT = /_(ns?_per_m|deg_per_[gs]|m_per_s2?|kg_m2|per_s|nms?|kmh|deg|pct|rpm|kg|m2|hz|m|s)$/;

/** A key as words, without the unit that is shown beside it. */
export function words(key) {
  const text = key.replace(UNIT, "").replaceAll(/[._]/g, " ")
    .replace(/^com /, "CoM ").replace(/^abs /, "ABS ");
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** A box for a number. `take` gets what was typed, and `show` never disturbs the typing. */
export function numberBox(attributes, take) {
  const box = html("input", { inputmode: "decimal", autocomplete: "off", ...attributes });
  box.classList.add("number");
  let shown = "";
  box.onfocus = () => box.select();
  box.onkeydown = (event) => {
    if (event.key === "Escape") box.value = shown;
    if (event.key === "Enter" || event.key === "Escape") box.blur();
  };
  box.onchange = () => {
    const text = box.value.trim().replace("−", "-");
    // 1,200 may be thousands or a decimal.
    const value = /^-?[1-9]\d{0,2},\d{3}$/.test(text) ? NaN : Number(text.replace(",", ".") || NaN);
    if (Math.abs(value) <= 1e9) take(value);
    else notify(`"${text}" is not a plain number. Write it like 1200 or 0.85.`, true);
  };
  box.onblur = () => (box.value = shown);
  box.show = (value) => {
    shown = String(value);
    if (document.activeElement !== box) box.value = shown;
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
  // One that asks for a decision stays until it is clicked.
  if (!(bad && more.length)) setTimeout(() => line.remove(), 4000 + 50 * text.length);
}

let gestures = 0;
/** All the messages of one drag carry the same number, and are undone together. */
export const newGesture = () => ++gestures;
