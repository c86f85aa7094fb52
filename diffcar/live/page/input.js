// Keyboard and gamepad, as the inputs that a pilot gives.

import { send } from "./link.js";
import { readPads } from "./pads.js";

const HELD_KEYS = {
  KeyW: "throttle", ArrowUp: "throttle", KeyS: "brake", ArrowDown: "brake", Space: "handbrake",
  ShiftLeft: "boost", ShiftRight: "boost", KeyH: "hop",
  KeyA: "left", ArrowLeft: "left", KeyD: "right", ArrowRight: "right",
};
const KEYS = {
  KeyE: "shift_up", KeyQ: "shift_down", KeyM: "shift_mode", KeyF: "unflip", KeyX: "reverse",
  KeyN: "neutral", KeyR: "restart", KeyB: "side", KeyC: "camera", KeyG: "ghost", KeyV: "sound", KeyT: "solid",
  KeyL: "driver", Escape: "leave",
};
const SHORTCUTS = { z: "undo", Z: "redo", y: "redo", s: "save" };
const POLL_MS = 5;

const isTyping = (target) => target.matches("input:not([type=range], [type=checkbox])");

/** A control that was reached with Tab keeps the keys that work it. */
const isItsOwn = ({ target, code }) =>
  (code.startsWith("Arrow") && target.matches("[type=range], select"))
  || (code === "Space" && target.matches("button, summary, select, [type=checkbox]"));

/** `act` gets the name of each thing that is pressed once. Nothing is held unless `isDriving()`. `has()` is what the car has. */
export function listen(act, isDriving, has) {
  const keys = new Set();
  let said = "", tabbed = false;

  function tell() {
    const pads = readPads(has());
    if (!isDriving()) keys.clear();
    const key = (name) => Number([...keys].some((code) => HELD_KEYS[code] === name));
    const held = { steer: key("left") - key("right") };
    for (const name of ["throttle", "brake", "handbrake", "boost", "hop"]) held[name] = key(name);
    for (const pad of isDriving() ? pads : []) for (const name in held) held[name] ||= pad.held[name];
    if (said !== (said = JSON.stringify(held))) send("hold", held);
    for (const pad of pads) pad.pressed.forEach(act);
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
