// Rows of a trace as poses, at any moment between them.

import { Euler, MathUtils, Quaternion, Vector3 } from "./vendor/three.min.js";
import { clamp } from "./dom.js";

const TOWED = "trailer_";
const STEPPED = new Set(["gear", "manual"]);
export const KEPT_S = 10;
// Farther than this in one frame, the car was put there.
const JUMP_M = 10;
export const CRAWL_M_PER_S = 0.5;
const STALL_S = 0.5;

/** A pose has its car's `looks`, and a pose of any `trailer`, which has the same names. */
export function poseOf(looks, row) {
  const [own, towed] = [{ looks }, { looks: looks.trailer }];
  looks.columns.forEach((name, i) => (name.startsWith(TOWED) ? (towed[name.slice(TOWED.length)] = row[i]) : (own[name] = row[i])));
  if (looks.trailer) own.trailer = placed(towed);
  return placed(own);
}

export const bodiesOf = (pose) => (pose.trailer ? [pose, pose.trailer] : [pose]);

function placed(pose) {
  const angles = [pose.roll_deg, pose.pitch_deg, pose.yaw_deg].map(MathUtils.degToRad);
  pose.position = new Vector3(pose.x_m, pose.y_m, pose.z_m);
  pose.orientation = new Quaternion().setFromEuler(new Euler(...angles, "ZYX"));
  return pose;
}

/** The angle between the way that a car points and the way that it goes, forward or back. */
export function slideOf(pose) {
  const angle = MathUtils.radToDeg(Math.asin(Math.sin(MathUtils.degToRad(pose.sideslip_deg))));
  return angle * clamp(pose.speed_m_per_s - CRAWL_M_PER_S);
}

export function poseAt(poses, time) {
  const last = poses.findLastIndex((pose) => pose.time_s <= time);
  const [one, other] = [poses[last], poses[last + 1]];
  if (!one || !other) return one ?? other;
  const isRebuilt = one.looks !== other.looks && String(one.looks.columns) !== String(other.looks.columns);
  if (other.joined || isRebuilt || one.position.distanceTo(other.position) > JUMP_M) return other;
  return between(one, other, (time - one.time_s) / (other.time_s - one.time_s));
}

function between(one, other, share) {
  const pose = {
    looks: other.looks,
    position: one.position.clone().lerp(other.position, share),
    orientation: one.orientation.clone().slerp(other.orientation, share),
  };
  if (one.trailer) pose.trailer = between(one.trailer, other.trailer, share);
  for (const name in one) {
    pose[name] ??= STEPPED.has(name) ? other[name] : MathUtils.lerp(one[name], other[name], share);
  }
  return pose;
}

/** The live cars. They are shown a little over a tick late, so that uneven frames do not show. */
export class Feed {
  constructor(tickS) {
    this.delay = Math.max(1.2 * tickS, 0.012);
    this.clear();
  }

  clear() {
    // The driven car's, and each car's, whichever is driven.
    Object.assign(this, { poses: [], cars: { A: [], B: [] }, driver: [], heardAt: -Infinity });
  }

  /** `cars` has a pose for the driven car's side, and may have one for the other. `driver` is any racing ghost's. */
  add(pose, cars, driver) {
    this.heardAt = performance.now() / 1000;
    const ahead = pose.time_s - this.heardAt;
    const isSteady = this.poses.length && Math.abs(ahead - this.ahead) < 0.5;
    this.ahead = isSteady ? MathUtils.lerp(this.ahead, ahead, ahead > this.ahead ? 0.3 : 0.03) : ahead;
    this.poses.push(pose);
    for (const side in cars) this.cars[side].push(cars[side]);
    if (driver) this.driver.push(driver);
    else this.driver.length = 0;
    for (const poses of [this.poses, this.cars.A, this.cars.B, this.driver]) {
      while (poses[0]?.time_s < pose.time_s - KEPT_S) poses.shift();
    }
  }

  /** The simulated time to show. */
  time() {
    return clamp(performance.now() / 1000 + this.ahead - this.delay, 0, this.poses.at(-1).time_s);
  }

  isRunning() {
    return performance.now() / 1000 - this.heardAt < STALL_S;
  }
}
