// Speed, gear, pedals, and each tire's use of its ellipse.

import { byId, clamp, setPressed, setText, svg } from "./dom.js";
import { WHEELS, slideOf } from "./motion.js";

const [ACROSS, ALONG] = [19, 22];
const NEAR = 0.85;
const PAST_PEAK = 1.25;

const tires = WHEELS.map((wheel) => {
  const isLeft = wheel.endsWith("l");
  const [line, dot, text] = [svg("line"), svg("circle", { r: 3.5 }), svg("text", { x: isLeft ? -42 : 42, y: 4 })];
  const node = svg("svg", { viewBox: `${isLeft ? -62 : -24} -25 86 50`, "data-wheel": wheel },
    svg("ellipse", { rx: ACROSS, ry: ALONG }), line, dot, text);
  byId("tires").append(node);
  return { wheel, node, line, dot, text };
});

const fill = (id, share) => (byId(id).style.transform = `scaleX(${clamp(share).toFixed(2)})`);

/** A button that is on or off, and stays so after a reload. `changed` is told at once, too. */
export function buildSwitch(id, usual, changed) {
  let on = usual;
  const show = () => (setPressed(byId(id), on), changed(on));
  // A browser may refuse a page any storage.
  const stored = (use) => {
    try {
      use(localStorage);
    } catch {}
  };
  stored((storage) => (on = (storage.getItem(id) ?? String(usual)) === "true"));
  byId(id).onclick = () => {
    on = !on;
    stored((storage) => storage.setItem(id, on));
    show();
  };
  show();
}

export function showHud(pose, looks) {
  setText(byId("speed"), (pose.speed_m_per_s * 3.6).toFixed(0));
  setText(byId("gear"), { "-1": "R", 0: "N" }[pose.gear] ?? String(pose.gear));
  setText(byId("mode"), pose.manual ? "manual" : "auto");
  [
    `${Math.round(pose.rpm / 50) * 50} rpm`, `${Math.hypot(pose.longitudinal_g, pose.lateral_g).toFixed(2)} g`,
    `${Math.abs(slideOf(pose)).toFixed(0)}° slide`, pose.damage > 0.005 ? `${(100 * pose.damage).toFixed(0)}% hurt` : "",
  ].forEach((text, i) => setText(byId("figures").children[i], text));
  fill("rpm", pose.rpm / looks.redline_rpm);
  byId("rpm").classList.toggle("high", pose.rpm > 0.95 * looks.redline_rpm);
  fill("throttle", pose.throttle);
  fill("brake", Math.max(pose.brake, pose.handbrake));
  for (const { wheel, node, line, dot, text } of tires) {
    const [forward, left] = [pose[`grip_forward_${wheel}`], pose[`grip_left_${wheel}`]];
    const used = Math.hypot(forward, left), [x, y] = [-left * ACROSS, -forward * ALONG];
    const airborne = pose[`load_${wheel}_n`] <= 0;
    const state = airborne ? "airborne" : pose[`slip_${wheel}`] > PAST_PEAK ? "past" : used > NEAR ? "near" : "";
    for (const [part, name, value] of [[line, "x2", x], [line, "y2", y], [dot, "cx", x], [dot, "cy", y]]) {
      part.setAttribute(name, value.toFixed(1));
    }
    node.setAttribute("class", state);
    setText(text, airborne ? "air" : `${(100 * used).toFixed(0)}%`);
  }
}
