// Rows of a trace as poses, at any moment between them.

import { Euler, MathUtils, Quaternion, Vector3 } from "./vendor/three.min.js";
import { clamp } from "./dom.js";

export const WHEELS = ["fl", "fr", "rl", "rr"];
const STEPPED = new Set(["gear", "manual"]);
const KEPT_S = 2;
// Farther than this in one frame, the car was put there.
const JUMP_M = 10;

export function poseOf(columns, row) {
  const pose = Object.fromEntries(columns.map((name, i) => [name, row[i]]));
  const angles = [pose.roll_deg, pose.pitch_deg, pose.yaw_deg].map(MathUtils.degToRad);
  pose.position = new Vector3(pose.x_m, pose.y_m, pose.z_m);
  pose.orientation = new Quaternion().setFromEuler(new Euler(...angles, "ZYX"));
  return pose;
}

export function poseAt(poses, time) {
  const next = poses.findIndex((pose) => pose.time_s > time);
  if (next <= 0) return poses.at(next);
  const [one, other] = [poses[next - 1], poses[next]];
  if (one.position.distanceTo(other.position) > JUMP_M) return other;
  const share = (time - one.time_s) / (other.time_s - one.time_s);
  const pose = {
    position: one.position.clone().lerp(other.position, share),
    orientation: one.orientation.clone().slerp(other.orientation, share),
  };
  for (const name in one) {
    pose[name] ??= STEPPED.has(name) ? other[name] : MathUtils.lerp(one[name], other[name], share);
  }
  return pose;
}

/** The live car. It is shown a little over a tick late, so that uneven frames do not show. */
export class Feed {
  constructor(tickS) {
    this.delay = Math.max(1.2 * tickS, 0.012);
    this.clear();
  }

  clear() {
    this.poses = [];
  }

  add(pose) {
    const ahead = pose.time_s - performance.now() / 1000;
    const isSteady = this.poses.length && Math.abs(ahead - this.ahead) < 0.5;
    this.ahead = isSteady ? MathUtils.lerp(this.ahead, ahead, ahead > this.ahead ? 0.3 : 0.03) : ahead;
    this.poses.push(pose);
    while (this.poses[0].time_s < pose.time_s - KEPT_S) this.poses.shift();
  }

  now() {
    if (!this.poses.length) return null;
    const time = performance.now() / 1000 + this.ahead - this.delay;
    return poseAt(this.poses, clamp(time, 0, Infinity));
  }
}
