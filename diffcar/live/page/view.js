// The middle of the page: the car as it is driven, or a maneuver as it is watched.

import { PAINT } from "./car.js";
import { byId, clamp, notify, setPressed, setText } from "./dom.js";
import { buildSwitch, showHud } from "./hud.js";
import { listen } from "./input.js";
import { isConnected, send } from "./link.js";
import { CRAWL_M_PER_S, Feed, KEPT_S, poseAt, poseOf } from "./motion.js";
import { Sound } from "./sound.js";
import { Stage } from "./stage.js";
import { showStrips } from "./strips.js";
import { buildTrial, drawMap, showLaps, showOnMap, showSpeedKey, showTrial } from "./trial.js";
import { SCRIPT, Watch } from "./watch.js";

// A wait that is shorter than this is not worth a word.
const PATIENCE_MS = 500;
const REFUSAL_MS = 3000;
const IN_SIGHT_M = 6;
// A solid rival is plain to see for this far ahead.
const PLAIN_M = 40;
// Beside the driven car, the ghost fades in as the two part by this much.
const [PARTING_M, PARTED_M] = [0.1, 0.8];
const LONGEST_FRAME_S = 0.5;
const OTHER = { A: "B", B: "A" };
const SAME = "A is the same car as B. Change a dial to see them part.";

let hello, stage, watch, feed, sound, onWatched;
let state, scene, looks, rivalLooks, rival, starts, showsGhost, trial, driver = { line: [] };
let driven = "B", hasDriven = false, readyAt = 0, refusal = { until: 0 };

/** `watched` gets the name of the maneuver that is watched, or "". */
export function buildView(message, watched) {
  [hello, onWatched] = [message, watched];
  feed = new Feed(1 / hello.tick_hz);
  watch = new Watch(hello, showMode);
  try {
    stage = new Stage(byId("stage"), byId("clear"), hello.tile_points);
  } catch {
    notify("This browser has no WebGL, so there is no 3D view. All else works.", true);
  }
  listen(act, isDriving, () => looks?.has ?? {});
  byId("solid").onclick = () => state && send("solid", { on: !state.solid });
  buildTrial();
  sound = new Sound();
  buildSwitch("sound", true, (on) => (sound.on = on));
  buildSwitch("ghost", true, (on) => (showsGhost = on));
  buildSwitch("keys", false, (on) => (byId("key-table").hidden = !on));
  document.addEventListener("visibilitychange", tellPresence);
  tellPresence();
  requestAnimationFrame(animate);
}

export const watchManeuver = (name) => name === watch.name || watch.open(name);
const isDriving = () => !watch.name && !document.hidden;

function tellPresence() {
  // A hidden tab gets no more frames in which to fall silent.
  if (document.hidden) sound.hush();
  send("presence", { driving: isDriving() });
}

function showMode() {
  byId("player").hidden = !watch.name;
  for (const id of ["hint", "clock"]) setText(byId(id), "");
  onWatched(watch.name);
  tellPresence();
  const shown = watch.name ? watch.run?.scene : scene;
  if (shown && JSON.stringify(shown) === JSON.stringify(stage?.ground.scene)) stage.marks.wipe();
  else if (shown) stage?.use(shown);
  if (shown) stage?.camera.sideOn(Boolean(watch.run?.sideOn));
  stage?.tilt.rotation.set(0, 0, 0);
  if (shown) drawMap(shown);
  showRacing();
  showSide();
}

function showRacing() {
  stage?.useRacingLine(watch.name || !scene ? [] : driver.line);
  showSpeedKey(driver.line);
  showTrial(watch.name ? null : state?.trial);
}

function showSide() {
  const side = watch.name ? "B" : driven;
  document.body.classList.toggle("on-a", side === "A");
  stage?.car.materials.paint.color.set(PAINT[side]);
  stage?.touch();
}

function act(name) {
  if (["undo", "redo", "save"].includes(name)) return send(name);
  if (["sound", "ghost", "solid", "driver"].includes(name)) return byId(name).click();
  if (name === "camera") return stage?.camera.next();
  if (name === "leave") return watch.name && watch.open("");
  if (!isDriving() || !state) return;
  if (name === "restart") return send(name);
  if (name === "side") return send(name, { side: OTHER[state.side] });
  const selector = { reverse: "R", neutral: "N" }[name];
  if (selector) return send("select", { selector });
  send("press", { request: name });
}

function hintFor({ pose, rival }) {
  const isSlow = pose.speed_m_per_s < CRAWL_M_PER_S;
  hasDriven ||= pose.throttle > 0;
  if (isSlow && Math.abs(pose.roll_deg) > 60) return "F sets the car back on its wheels";
  if (!hasDriven) return "Drive with W A S D, the arrow keys or a gamepad";
  if (isSlow && pose.brake && !pose.looks.two_key) return state.selector === "D" ? "X selects reverse" : "";
  if (state.selector !== "D") return `${state.selector === "R" ? "X" : "N"} selects drive again`;
  if (state.solid && !rival) return `Getting car ${OTHER[driven]} ready to be hit…`;
  return (rival && whereHint(pose, rival, PLAIN_M)) || (driven === "A" ? "Driving car A. The panels still show B." : "");
}

function whereHint(pose, other, plainAhead = IN_SIGHT_M) {
  const gap = other.pose.position.clone().sub(pose.position).applyQuaternion(pose.orientation.clone().invert());
  const way = Math.abs(gap.y) > Math.abs(gap.x) ? `to the ${gap.y > 0 ? "left" : "right"}` : gap.x > 0 ? "ahead" : "behind";
  const plain = way === "ahead" ? plainAhead : Math.max(IN_SIGHT_M, plainAhead / 2);
  return gap.length() < plain ? "" : `Car ${other.side} is ${gap.length().toFixed(0)} m ${way}`;
}

function showHint(shown) {
  const refused = isConnected() && !watch.name && performance.now() < refusal.until;
  const usual = watch.name ? (shown.ghost ? whereHint(shown.pose, shown.ghost) : "") : isConnected() ? hintFor(shown) : "";
  setText(byId("hint"), refused ? refusal.text : usual);
  byId("hint").classList.toggle("refused", refused);
}

function legend() {
  if (watch.name && !watch.run.other) return "A lacks the part that this maneuver is about, so only B is shown.";
  const both = watch.name === SCRIPT ? "Both get the script's inputs." : "Both are driven as the battery drives them.";
  if (watch.name) return watch.run.isSame ? SAME : `A is the blue ghost. ${both}`;
  if (state.solid) return `${OTHER[driven]} is solid, and drives itself. If it is lost or wrecked, it comes back ahead of you.`;
  return state.alike ? SAME : `${OTHER[driven]} gets your inputs too. If it strays or crashes, it rejoins you at a gray line.`;
}

function status() {
  if (!isConnected()) return watch.name ? "" : "The car is shown as it was last seen.";
  if (watch.name) return watch.run ? "" : `Driving the ${watch.name === SCRIPT ? "script" : "maneuver"}… The first time, this compiles.`;
  if (state?.ready) readyAt = performance.now();
  return feed.poses.length && performance.now() - readyAt < PATIENCE_MS ? "" : "Getting the car ready…";
}

/** As `Watch.advance`, for the live cars. */
function live(elapsed) {
  if (!feed.poses.length) return null;
  const time = feed.time(), pose = poseAt(feed.poses, time), side = OTHER[driven];
  const other = rival && poseAt(feed.cars[side], time);
  const apart = (car, side) => car && {
    pose: car, side, paint: PAINT[side], strength: clamp((car.position.distanceTo(pose.position) - PARTING_M) / (PARTED_M - PARTING_M)),
  };
  const beside = { [rival?.solid ? "rival" : "ghost"]: apart(other, side), driver: apart(poseAt(feed.driver, time), "driver") };
  return { pose, ...beside, played: feed.isRunning() ? elapsed : 0, time, cars: feed.cars, span: KEPT_S };
}

let last = performance.now();
function animate(now) {
  requestAnimationFrame(animate);
  const elapsed = clamp((now - last) / 1000, 0, LONGEST_FRAME_S);
  last = now;
  setText(byId("status"), status());
  byId("view").classList.toggle("offline", !isConnected() && !watch.name);
  const shown = state && (watch.name ? watch.run && watch.advance(elapsed, stage) : live(elapsed));
  if (shown?.played && !watch.paused && isConnected() && !document.hidden) sound.play(shown.pose);
  else sound.hush();
  if (!shown) return;
  showHud(shown.pose);
  showHint(shown);
  showOnMap(shown.pose, shown.driver?.pose);
  if (trial) showLaps(trial);
  showStrips(shown);
  setText(byId("legend"), legend());
  stage?.show(showsGhost ? shown : { ...shown, ghost: null }, elapsed);
}

/** Of the server's messages. Each comes after the panels have had it. */
export const viewHandlers = {
  hello() {
    // A server that was started again has no driver yet.
    [starts, driver] = [null, { line: [] }];
  },
  scene(message) {
    scene = message;
    if (!watch.name) showMode();
  },
  car(message) {
    looks = message.looks;
    readyAt = performance.now();
  },
  rival: (message) => (rivalLooks = message.looks),
  driver(message) {
    driver = message;
    showRacing();
  },
  refusal: ({ text }) => (refusal = { text, until: performance.now() + REFUSAL_MS }),
  state(message) {
    const [before, cars] = [state, (one) => JSON.stringify([one?.dials, one?.other])];
    state = message;
    // Until then, the frames are still of the car before.
    if (state.ready) driven = state.side;
    showSide();
    setPressed(byId("solid"), state.solid);
    showTrial(watch.name ? null : state.trial);
    if (!before && hello.script) watch.open(SCRIPT);
    else if (cars(before) !== cars(state)) watch.refresh();
  },
  frame(message) {
    const pose = poseOf(looks, message.row), cars = { [driven]: pose };
    if (starts !== (starts = message.start)) {
      feed.clear();
      if (!watch.name) stage?.restart();
    }
    const before = rival;
    rival = message.rival;
    if (rival || (state?.alike && !state.solid)) cars[OTHER[driven]] = rival ? poseOf(rivalLooks, rival.row) : pose;
    if (rival) cars[OTHER[driven]].joined = feed.poses.length > 0 && rival.joined_s !== before?.joined_s;
    const ghost = message.trial?.ghost, racing = ghost && poseOf(driver.looks, ghost.row);
    if (racing) racing.joined = ghost.joined_s !== trial?.ghost?.joined_s;
    trial = message.trial;
    feed.add(pose, cars, racing);
    if (watch.name) return;
    stage?.marks.lay(pose, stage.ground);
    if (rival?.solid) stage?.marks.lay(cars[OTHER[driven]], stage.ground, "rival");
  },
};
