// Keyboard and gamepad, laid out as on the tuning page. A key is all or nothing, with no smoothing:
// the car's own dials say how fast it steers.

const HELD = {
  KeyW: "throttle", ArrowUp: "throttle", KeyS: "brake", ArrowDown: "brake", Space: "handbrake",
  KeyA: "left", ArrowLeft: "left", KeyD: "right", ArrowRight: "right", ShiftLeft: "boost", ShiftRight: "boost", KeyH: "hop",
};
const KEYS = { KeyE: "shift_up", KeyQ: "shift_down", KeyM: "shift_mode", KeyF: "unflip", KeyR: "restart", KeyC: "camera", KeyT: "playground" };
// Of the standard layout.
const TRIGGERS = { throttle: 7, brake: 6, handbrake: 0 };
const BUTTONS = { 1: "shift_mode", 3: "unflip", 4: "shift_down", 5: "shift_up", 8: "restart", 11: "camera", 12: "shift_mode", 13: "playground" };
// In a car that has one of these, it takes the button.
const EXTRAS = { boost: 1, hop: 2 };
const [STICK_SLACK, TRIGGER_SLACK] = [0.1, 0.05];

const past = (slack, value = 0) => (Math.sign(value) * Math.max(Math.abs(value) - slack, 0)) / (1 - slack);

export class Controls {
  /** Which of the extras the car has. */
  has = {};
  #act;
  #down = new Set();
  // A tap that ends before the next tick still lasts for that one.
  #tapped = new Set();
  #buttons = new Map();

  /** `act` gets the name of each thing that is pressed once. */
  constructor(act) {
    this.#act = act;
    addEventListener("keydown", (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey || !(event.code in HELD || event.code in KEYS)) return;
      event.preventDefault();
      if (event.code in HELD) {
        this.#down.add(event.code);
        if (!event.repeat) this.#tapped.add(event.code);
      } else if (!event.repeat) act(KEYS[event.code]);
    });
    // A Mac reports no release of a key while Command is down.
    addEventListener("keyup", (event) => (event.key === "Meta" ? this.#down.clear() : this.#down.delete(event.code)));
    addEventListener("blur", () => this.#down.clear());
  }

  read(inputs) {
    const held = [...this.#down, ...this.#tapped].map((code) => HELD[code]), key = (name) => Number(held.includes(name));
    this.#tapped.clear();
    inputs.steer = key("left") - key("right");
    for (const name in { ...TRIGGERS, ...EXTRAS }) inputs[name] = key(name);

    for (const pad of navigator.getGamepads?.() ?? []) {
      // The tuning page may be open too, and both can see a gamepad.
      if (pad?.mapping !== "standard" || !document.hasFocus()) continue;
      // Positive steering is to the left.
      inputs.steer ||= -past(STICK_SLACK, pad.axes[0]);
      for (const name in TRIGGERS) inputs[name] ||= past(TRIGGER_SLACK, pad.buttons[TRIGGERS[name]]?.value);
      const extras = Object.keys(EXTRAS).filter((name) => this.has[name]), taken = extras.map((name) => EXTRAS[name]);
      for (const name of extras) inputs[name] ||= Number(pad.buttons[EXTRAS[name]]?.pressed ?? 0);
      const down = Object.keys(BUTTONS).filter((index) => pad.buttons[index]?.pressed && !taken.includes(Number(index)));
      const was = this.#buttons.get(pad.index) ?? down;
      this.#buttons.set(pad.index, down);
      for (const index of down) if (!was.includes(index)) this.#act(BUTTONS[index]);
    }
  }
}
