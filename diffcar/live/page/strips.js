// Scrolling charts of car A against car B.

import { byId, html, setText } from "./dom.js";
import { poseAt, slideOf } from "./motion.js";

// `least` is the smallest scale, so that a car at rest shows no noise. Left is up.
const SIGNALS = [
  { name: "Speed", unit: "km/h", least: 50, digits: 0, unsigned: true, of: (pose) => 3.6 * pose.speed_m_per_s },
  { name: "Steering", unit: "°", least: 5, digits: 1, of: (pose) => pose.steer_angle_deg, about: "The front wheels' angle. Up is left." },
  { name: "Yaw rate", unit: "°/s", least: 10, digits: 1, of: (pose) => pose.yaw_rate_deg_per_s, about: "How fast the car turns. Up is left." },
  { name: "Slip", unit: "°", least: 2, digits: 1, of: slideOf, about: "From where the car points to where it goes. Up is left." },
];
const ROUND = [1, 1.5, 2, 3, 5, 7.5, 10];
const POINTS = 200;
const DRAWN_EVERY_MS = 66;
// No line is drawn across a longer gap.
const GAP_S = 0.5;
// B is drawn over A, and thinner, so that both show where they agree.
const WIDTHS_PX = { A: 4, B: 2 };

const style = getComputedStyle(document.documentElement);
const color = (name) => style.getPropertyValue(`--${name}`);
const COLORS = { A: color("a"), B: color("b"), rule: color("rule"), soft: color("soft") };

let drawnAt = -Infinity, drawn;
const observer = new ResizeObserver((entries) => {
  for (const { target, contentRect: { width, height } } of entries) {
    Object.assign(target, { width: Math.ceil(width * devicePixelRatio), height: Math.ceil(height * devicePixelRatio) });
  }
  drawn = null;
});

const strips = SIGNALS.map((signal) => {
  const [canvas, scale] = [html("canvas"), html("small")];
  const values = { A: html("output", { "data-side": "A", "aria-live": "off" }), B: html("output", { "data-side": "B", "aria-live": "off" }) };
  byId("legend").before(html("div", { class: "strip", "data-signal": signal.name, title: signal.about ?? "" },
    html("p", {}, html("span", {}, `${signal.name} `, html("small", {}, signal.unit)), scale), canvas, html("p", {}, values.A, values.B)));
  observer.observe(canvas);
  return { ...signal, canvas, pen: canvas.getContext("2d"), scale, values };
});

function roundedUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ROUND.find((step) => step * power >= value);
}

/** The poses to draw, as unbroken runs. The same are picked as the chart scrolls, or it would flicker. */
function runsOf(poses, from, to, step) {
  const runs = [];
  let last;
  for (const pose of poses) {
    if (pose.time_s < from || pose.time_s > to) continue;
    if (!last || pose.joined || pose.time_s - last.time_s > GAP_S) runs.push([pose]);
    else if (Math.floor(pose.time_s / step) !== Math.floor(last.time_s / step)) runs.at(-1).push(pose);
    last = pose;
  }
  return runs;
}

function draw({ canvas: { width, height }, pen, scale, of, least, unsigned }, cars, from, span) {
  const all = Object.values(cars).flat();
  const most = roundedUp(all.flat().reduce((size, pose) => Math.max(size, Math.abs(of(pose))), least));
  setText(scale, `${unsigned ? "to " : "±"}${most}`);
  const edge = 2 * devicePixelRatio, zero = unsigned ? height - edge : height / 2;
  const x = (pose) => ((pose.time_s - from) / span) * width, y = (pose) => zero - (of(pose) / most) * (zero - edge);
  pen.clearRect(0, 0, width, height);
  pen.fillStyle = COLORS.rule;
  pen.fillRect(0, zero, width, 1);
  pen.fillStyle = COLORS.soft;
  for (const [first] of all) if (first.joined) pen.fillRect(Math.round(x(first)), 0, 1, height);
  for (const side in WIDTHS_PX) {
    Object.assign(pen, { strokeStyle: COLORS[side], lineWidth: WIDTHS_PX[side] * devicePixelRatio, lineJoin: "bevel" });
    pen.beginPath();
    for (const run of cars[side]) run.forEach((pose, i) => pen[i ? "lineTo" : "moveTo"](x(pose), y(pose)));
    pen.stroke();
  }
}

/** `cars` has the poses of A and of B. A strip is `span` seconds wide, and ends at `time` once it is full. */
export function showStrips({ cars, time, span }) {
  if (performance.now() - drawnAt < DRAWN_EVERY_MS || (drawn?.time === time && drawn.A === cars.A)) return;
  [drawnAt, drawn] = [performance.now(), { time, A: cars.A }];
  const from = Math.max(time - span, 0), runs = {};
  for (const [side, poses] of Object.entries(cars)) {
    runs[side] = runsOf(poses, from, time, span / POINTS);
    const now = poses.at(-1)?.time_s > time - GAP_S && poseAt(poses, time);
    // Through a number, which has no minus before a zero.
    for (const { values, of, digits } of strips) setText(values[side], now ? (+of(now).toFixed(digits)).toFixed(digits) : "–");
  }
  for (const strip of strips) draw(strip, runs, from, span || 1);
}
