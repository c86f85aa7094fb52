// On a closed line: the lap times, the tuned driver's controls, and a map with the cars on it.

import { byId, setPressed, setText } from "./dom.js";
import { send } from "./link.js";
import { SPEED_COLORS, speedSpan } from "./road.js";

const MAP_POINTS = 400;
let trial, isSliding = false;

function clock(seconds, digits = 2) {
  if (seconds === null) return "–";
  const whole = Number(seconds.toFixed(digits)), rest = (whole % 60).toFixed(digits);
  return whole < 60 ? rest : `${Math.floor(whole / 60)}:${rest.padStart(3 + digits, "0")}`;
}

function showSkill() {
  const { valueAsNumber: skill, style } = byId("skill");
  style.setProperty("--share", skill);
  setText(byId("skill-share"), `${Math.round(100 * skill)}%`);
}

export function buildTrial() {
  const skill = byId("skill");
  byId("driver").onclick = () => trial && send("driver", { on: !trial.driver });
  byId("retune").onclick = () => send("retune");
  skill.oninput = () => (showSkill(), send("skill", { skill: skill.valueAsNumber }));
  // The server's answers lag a drag.
  skill.onpointerdown = () => (isSliding = true);
  addEventListener("pointerup", () => (isSliding = false));
  byId("speed-key").style.setProperty("--colors", SPEED_COLORS.join());
}

function driverText({ tuning, problem, lap_s, optimum_s }) {
  if (tuning) return "Tuning a driver for this car… The first time, this compiles.";
  if (problem || !lap_s) return `No driver: ${problem || "see the terminal."}`;
  return `At full skill it laps in ${clock(lap_s)}. The fastest lap is ${clock(optimum_s)}.`;
}

/** With the server's state of it, or with null if there is none to show. */
export function showTrial(state) {
  trial = state;
  byId("trial").hidden = !trial;
  if (!trial) return;
  setPressed(byId("driver"), trial.driver);
  for (const id of ["skill-box", "about-driver"]) byId(id).hidden = !trial.driver;
  byId("retune").hidden = trial.tuning || !trial.stale;
  setText(byId("driver-laps"), driverText(trial));
  if (!isSliding) byId("skill").value = trial.skill;
  showSkill();
}

export function showSpeedKey(line) {
  byId("speed-key").hidden = !line.length;
  if (!line.length) return;
  const [low, high] = speedSpan(line).map(Math.round);
  setText(byId("speed-key").firstChild, `${low}`);
  setText(byId("speed-key").lastChild, `${high} km/h`);
}

export function showLaps({ lap_s, is_cut, last_s, was_cut, best_s }) {
  for (const [id, text, cut] of [["lap", clock(lap_s, 1), is_cut], ["last-lap", clock(last_s), was_cut], ["best-lap", clock(best_s), false]]) {
    setText(byId(id), text);
    byId(id).classList.toggle("cut", cut);
  }
}

export function drawMap({ line, circuit }) {
  byId("map").toggleAttribute("hidden", !circuit);
  if (!circuit) return;
  const points = line.filter((_, i) => i % Math.ceil(line.length / MAP_POINTS) === 0).map(([x, y]) => [x, -y]);
  const [[left, right], [top, bottom]] = [0, 1].map((axis) => [Math.min, Math.max].map((pick) => pick(...points.map((point) => point[axis]))));
  byId("map").setAttribute("viewBox", [left, top, right - left, bottom - top].join(" "));
  byId("map").firstElementChild.setAttribute("points", points.join(" "));
}

export function showOnMap(pose, ghost) {
  for (const [id, car] of [["map-car", pose], ["map-driver", ghost]]) {
    const dot = car ? `M${car.x_m.toFixed(0)} ${(-car.y_m).toFixed(0)}h0` : "";
    if (byId(id).getAttribute("d") !== dot) byId(id).setAttribute("d", dot);
  }
}
