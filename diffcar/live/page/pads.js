// Gamepads of the W3C standard layout. In any other, a number may mean anything.

import { clamp, notify } from "./dom.js";

const [THROTTLE, BRAKE, HANDBRAKE, STEER_AXIS] = [7, 6, 0, 0];
const PRESSES = {
  1: "shift_mode", 2: "reverse", 3: "unflip", 4: "shift_down", 5: "shift_up", 8: "restart", 9: "side", 11: "camera",
};
// A stick or a trigger at rest is seldom at 0.
const [STICK_SLACK, TRIGGER_SLACK] = [0.1, 0.05];
const STEPS = 200;

const past = (slack, value = 0) =>
  (Math.sign(value) * Math.round(STEPS * clamp((Math.abs(value) - slack) / (1 - slack)))) / STEPS;

let known = new Map();

/** For each pad, what it holds, and the names of what was pressed since the last call. */
export function readPads() {
  const before = known, read = [];
  known = new Map();
  for (const pad of navigator.getGamepads?.() ?? []) {
    if (!pad?.connected) continue;
    const down = Object.keys(PRESSES).filter((index) => pad.buttons[index]?.pressed), was = before.get(pad.index);
    known.set(pad.index, down);
    if (pad.mapping !== "standard") {
      if (!was) notify(`The browser does not know the layout of "${pad.id}", so it cannot drive.`, true);
      continue;
    }
    // Every tab can see a gamepad, and only one may use it.
    if (!document.hasFocus()) continue;
    const pulled = (index) => past(TRIGGER_SLACK, pad.buttons[index]?.value);
    read.push({
      held: {
        steer: -past(STICK_SLACK, pad.axes[STEER_AXIS]),
        throttle: pulled(THROTTLE), brake: pulled(BRAKE), handbrake: pulled(HANDBRAKE),
      },
      // A browser shows a pad only once it is used, and that first press is no command.
      pressed: down.filter((index) => was && !was.includes(index)).map((index) => PRESSES[index]),
    });
  }
  return read;
}
