// Keyboard and gamepad, as the inputs that a pilot gives.

import { clamp } from "./dom.js";
import { send } from "./link.js";

const HELD_KEYS = {
  KeyW: "throttle", ArrowUp: "throttle", KeyS: "brake", ArrowDown: "brake", Space: "handbrake",
  KeyA: "left", ArrowLeft: "left", KeyD: "right", ArrowRight: "right",
};
const KEYS = {
  KeyE: "shift_up", KeyQ: "shift_down", KeyM: "shift_mode", KeyF: "unflip", KeyX: "reverse",
  KeyN: "neutral", KeyR: "restart", KeyB: "side", KeyC: "camera", Escape: "leave",
};
const SHORTCUTS = { z: "undo", Z: "redo", y: "redo", s: "save" };
// Of the standard layout.
const PAD = { throttle: 7, brake: 6, handbrake: 0 };
const PAD_BUTTONS = {
  5: "shift_up", 4: "shift_down", 1: "shift_mode", 3: "unflip", 2: "reverse", 8: "restart", 9: "side",
};
const DEAD_ZONE = 0.1;
const POLL_MS = 5;

const isTyping = (target) => target.matches("input:not([type=range], [type=checkbox])");

/** A control that was reached with Tab keeps the keys that work it. */
const isItsOwn = ({ target, code }) =>
  (code.startsWith("Arrow") && target.matches("[type=range], select"))
  || (code === "Space" && target.matches("button, summary, select, [type=checkbox]"));

/** `act` gets the name of each thing that is pressed once. */
export function listen(act) {
  const keys = new Set();
  let down = new Set(), said = "", tabbed = false;

  function tell() {
    // Every tab can see a gamepad, and only one may use it.
    const pads = document.hasFocus() ? [...(navigator.getGamepads?.() ?? [])].filter(Boolean) : [];
    const key = (name) => Number([...keys].some((code) => HELD_KEYS[code] === name));
    const held = { steer: key("left") - key("right") };
    for (const [name, index] of Object.entries(PAD)) {
      held[name] = clamp(Math.max(key(name), ...pads.map((pad) => pad.buttons[index]?.value ?? 0)));
    }
    for (const stick of pads.map((pad) => pad.axes[0] ?? 0)) {
      held.steer ||= -Math.sign(stick) * clamp((Math.abs(stick) - DEAD_ZONE) / (1 - DEAD_ZONE));
    }
    if (said !== (said = JSON.stringify(held))) send("hold", held);

    const before = down;
    down = new Set(Object.keys(PAD_BUTTONS).filter((i) => pads.some((p) => p.buttons[i]?.pressed)));
    for (const index of down) if (!before.has(index)) act(PAD_BUTTONS[index]);
  }

  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey) {
      const name = SHORTCUTS[event.shiftKey ? event.key.toUpperCase() : event.key.toLowerCase()];
      if (!name || (isTyping(event.target) && name !== "save")) return;
      event.preventDefault();
      document.activeElement.blur();
      return act(name);
    }
    tabbed ||= event.key === "Tab";
    if (event.altKey || isTyping(event.target) || (tabbed && isItsOwn(event))) return;
    // Or a menu that was left with the focus would pick the entry of that letter.
    if (event.code in HELD_KEYS || event.code in KEYS) event.preventDefault();
    if (event.code in HELD_KEYS) {
      if (!tabbed && event.target.matches("button, summary, [type=checkbox]")) event.target.blur();
      keys.add(event.code);
      tell();
    } else if (event.code in KEYS && !event.repeat) act(KEYS[event.code]);
  });
  addEventListener("keyup", (event) => {
    // A Mac reports no release of a key while Command is down.
    if (event.key === "Meta") keys.clear();
    keys.delete(event.code);
    tell();
  });
  addEventListener("blur", () => (keys.clear(), tell()));
  addEventListener("pointerdown", () => (tabbed = false));
  setInterval(tell, POLL_MS);
}
