// The middle of the page: the car as it is driven, or a maneuver as it is watched.

import { PAINT } from "./car.js";
import { byId, notify, setText } from "./dom.js";
import { showHud } from "./hud.js";
import { listen } from "./input.js";
import { isConnected, send } from "./link.js";
import { Feed, poseOf } from "./motion.js";
import { Stage } from "./stage.js";
import { Watch } from "./watch.js";

const CRAWL_M_PER_S = 0.5;
// A wait that is shorter than this is not worth a word.
const PATIENCE_MS = 500;
const IN_SIGHT_M = 6;
const LONGEST_FRAME_S = 0.5;

let hello, stage, watch, feed, onWatched;
let state, scene, looks, starts, hasDriven = false;
let readyAt = 0, modeAt = -Infinity;

/** `watched` gets the name of the maneuver that is watched, or "". */
export function buildView(message, watched) {
  [hello, onWatched] = [message, watched];
  feed = new Feed(1 / hello.tick_hz);
  watch = new Watch(hello.columns, showMode);
  try {
    stage = new Stage(byId("stage"), hello.tile_points);
  } catch {
    notify("This browser has no WebGL, so there is no 3D view. All else works.", true);
  }
  listen(act);
  document.addEventListener("visibilitychange", tellPresence);
  tellPresence();
  requestAnimationFrame(animate);
}

export const watchManeuver = (name) => name === watch.name || watch.open(name);
const tellPresence = () => send("presence", { driving: !watch.name && !document.hidden });

function showMode() {
  byId("player").hidden = !watch.name;
  for (const id of ["hint", "clock"]) setText(byId(id), "");
  onWatched(watch.name);
  tellPresence();
  const shown = watch.name ? watch.run?.scene : scene;
  if (shown && JSON.stringify(shown) === JSON.stringify(stage?.ground.scene)) stage.marks.wipe();
  else if (shown) stage?.use(shown);
  showSide();
}

function showSide() {
  const side = watch.name ? "B" : state?.side ?? "B";
  document.body.classList.toggle("on-a", side === "A");
  stage?.car.materials.paint.color.set(PAINT[side]);
  stage?.touch();
}

function act(name) {
  if (["undo", "redo", "save"].includes(name)) return send(name);
  if (name === "camera") return stage?.camera.next();
  if (name === "leave") return watch.name && watch.open("");
  if (watch.name || !state) return;
  if (name === "restart") return send(name);
  if (name === "side") return send(name, { side: (state.side = state.side === "A" ? "B" : "A") });
  const selector = { reverse: "R", neutral: "N" }[name];
  if (selector) return send("select", { selector: (state.selector = state.selector === selector ? "D" : selector) });
  if (name === "shift_mode") modeAt = performance.now();
  else if (name !== "unflip" && !feed.now()?.manual && performance.now() - modeAt > 2 * PATIENCE_MS) {
    notify("The gearbox is automatic. M makes it manual.");
  }
  send("press", { request: name });
}

function hintFor(pose) {
  const isSlow = pose.speed_m_per_s < CRAWL_M_PER_S;
  hasDriven ||= pose.throttle > 0;
  if (isSlow && Math.abs(pose.roll_deg) > 60) return "F sets the car back on its wheels";
  if (!hasDriven) return "Drive with W A S D, the arrow keys or a gamepad";
  if (isSlow && pose.brake && !looks.two_key) return state.selector === "D" ? "X selects reverse" : "";
  if (state.selector !== "D") return `${state.selector === "R" ? "X" : "N"} selects drive again`;
  return state.side === "A" ? "Driving car A. The panels still show B." : "";
}

function ghostHint({ pose, ghost }) {
  if (!ghost) return "Car A drives just the same, so there is no ghost";
  const gap = ghost.pose.position.clone().sub(pose.position).applyQuaternion(pose.orientation.clone().invert());
  return gap.length() < IN_SIGHT_M ? "" : `The ghost is ${gap.length().toFixed(0)} m ${gap.x > 0 ? "ahead" : "behind"}`;
}

function status() {
  if (!isConnected()) return "";
  if (watch.name) return watch.run ? "" : `Driving ${watch.name}… The first time, this compiles.`;
  if (state?.ready) readyAt = performance.now();
  return feed.poses.length && performance.now() - readyAt < PATIENCE_MS ? "" : "Getting the car ready…";
}

let last = performance.now();
function animate(now) {
  requestAnimationFrame(animate);
  const elapsed = Math.min(Math.max(now - last, 0) / 1000, LONGEST_FRAME_S);
  last = now;
  setText(byId("status"), status());
  const live = { pose: feed.now(), looks, played: elapsed };
  const shown = watch.name ? watch.run && watch.advance(elapsed, stage) : live;
  if (!shown?.pose || !shown.looks || !state) return;
  showHud(shown.pose, shown.looks);
  setText(byId("hint"), watch.name ? ghostHint(shown) : hintFor(shown.pose));
  stage?.show(shown.pose, shown.looks, shown.ghost, elapsed, shown.played);
}

/** Of the server's messages. Each comes after the panels have had it. */
export const viewHandlers = {
  hello: () => (starts = null),
  scene(message) {
    scene = message;
    if (!watch.name) showMode();
  },
  car(message) {
    looks = message.looks;
    readyAt = performance.now();
  },
  state(message) {
    const [before, cars] = [state, (one) => JSON.stringify([one?.dials, one?.other])];
    state = message;
    showSide();
    if (cars(before) !== cars(state)) watch.refresh();
  },
  frame({ start, row }) {
    const pose = poseOf(hello.columns, row);
    if (starts !== (starts = start)) {
      feed.clear();
      if (!watch.name) stage?.restart();
    }
    feed.add(pose);
    if (!watch.name && looks) stage?.marks.lay(pose, looks, stage.ground);
  },
};
