// A maneuver or a script played back: car B as it was driven, with any rival of its run, and car A as a ghost.

import { PAINT } from "./car.js";
import { byId, notify, setPressed, setText } from "./dom.js";
import { get } from "./link.js";
import { KEPT_S, poseAt, poseOf } from "./motion.js";

const SLOW = 0.25;
const END_PAUSE_S = 1.2;
// A straight run that goes up or down is best seen from the side.
const [RISE_M, STRAIGHT_DEG] = [0.08, 5];

export const SCRIPT = "--script";

/** What can be watched, by name: any script, and the maneuvers. */
export const watchable = ({ script, maneuvers }) => ({
  ...(script && { [SCRIPT]: { title: script, purpose: "Its inputs, as diffcar run plays them. Change a dial to see what that does." } }),
  ...maneuvers,
});

export class Watch {
  /** `changed` is called when the name or the run is another. */
  constructor(hello, changed) {
    Object.assign(this, { maneuvers: watchable(hello), changed, name: "", run: null });
    byId("pause").onclick = () => this.#pause(!this.paused);
    byId("slow").onclick = () => setPressed(byId("slow"), (this.slow = !this.slow));
    byId("leave").onclick = () => this.open("");
    byId("moment").oninput = (event) => {
      this.#pause(true);
      this.time = event.target.valueAsNumber;
    };
  }

  open(name) {
    Object.assign(this, { name, run: null, time: 0 });
    const [title, purpose] = byId("purpose").children, about = this.maneuvers[name];
    setText(title, about ? `${about.title}.` : "");
    setText(purpose, about?.purpose ?? "");
    this.#pause(false);
    this.changed();
    this.refresh();
  }

  /** Drives it again, as after a change of dials. Only one request is out at a time. */
  async refresh() {
    this.stale = true;
    if (this.loading) return;
    this.loading = true;
    while (this.stale && this.name) {
      const { name } = this;
      this.stale = false;
      try {
        const { scene, runs } = await (await get("run", { maneuver: name })).json();
        if (name === this.name) this.#take(scene, runs);
      } catch (error) {
        notify(error.message, true);
        if (name === this.name) this.open("");
      }
    }
    this.loading = false;
  }

  #take(scene, runs) {
    const posesOf = ({ rows, looks }) => rows.map((row) => poseOf(looks, row));
    // Car A has no run if it lacks the part that the maneuver is about.
    const [own, other] = runs.map((run) => ({
      slope: Math.atan(run.grade_pct / 100), poses: posesOf(run), rival: run.rival && posesOf(run.rival),
    }));
    const isSame = JSON.stringify(runs[0]) === JSON.stringify(runs[1]);
    const end = Math.max(own.poses.at(-1).time_s, other?.poses.at(-1).time_s ?? 0);
    const [first, last] = [own.poses[0], own.poses.at(-1)];
    const rises = own.slope || own.poses.some((pose) => Math.abs(pose.z_m - first.z_m) > RISE_M);
    const isStraight = !scene.line.length && !own.rival && Math.abs(last.yaw_deg - first.yaw_deg) < STRAIGHT_DEG;
    this.run = { scene, own, other, end, isSame, sideOn: Boolean(isStraight && (rises || !scene.plain)) };
    this.marked = 0;
    byId("moment").max = end;
    this.changed();
  }

  #pause(paused) {
    this.paused = paused;
    setText(byId("pause"), paused ? "Play" : "Pause");
  }

  /** What to show now. It lays the skid marks up to here. */
  advance(elapsed, stage) {
    const { own, other, end } = this.run, before = Math.min(this.shown ?? 0, end);
    if (!this.paused) this.time += elapsed * (this.slow ? SLOW : 1);
    if (this.time > end + END_PAUSE_S) this.time = 0;
    const time = (this.shown = Math.min(this.time, end));
    if (time < before) {
      this.marked = 0;
      stage?.restart();
    }
    for (; own.poses[this.marked]?.time_s <= time; this.marked++) {
      stage?.marks.lay(own.poses[this.marked], stage.ground);
      if (own.rival) stage?.marks.lay(own.rival[this.marked], stage.ground, "rival");
    }
    byId("moment").value = time;
    byId("moment").style.setProperty("--share", time / end);
    setText(byId("clock"), `${time.toFixed(1)} of ${end.toFixed(1)} s`);
    stage?.tilt.rotation.set(0, (other ?? own).slope - own.slope, 0);
    const rival = own.rival && { pose: poseAt(own.rival, time), paint: PAINT.rival };
    const ghost = other && { pose: poseAt(other.poses, time), side: "A", strength: 1, overCar: true };
    const cars = { A: other?.poses ?? [], B: own.poses };
    const played = time > own.poses.at(-1).time_s ? 0 : Math.max(time - before, 0);
    return { pose: poseAt(own.poses, time), ghost, rival, played, time, cars, span: Math.min(end, KEPT_S) };
  }
}
