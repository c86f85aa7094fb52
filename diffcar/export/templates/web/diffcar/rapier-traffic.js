// The cars of each Rapier world, and what keeps them from passing through each other.
//
// Rapier's CCD does not stop one fast car at another. Its soft CCD does, but it stops a body short
// of a wall, on one corner, and so spins it. So that is on only while two boxes are about to meet.

import { meets } from "./rapier-ground.js";
import { length, moved, vec } from "./vectors.js";

// Rapier pairs up colliders by the bounds that the step before gave them.
const STEPS_AHEAD = 2;

const traffics = new WeakMap();
const offset = vec(), closing = vec();

export class Traffic {
  // For each car's body, where its box is bound in this step.
  #courses = new Map();

  static of(world) {
    if (!traffics.has(world)) traffics.set(world, new Traffic());
    return traffics.get(world);
  }

  add({ body, collider, vehicle }) {
    this.#courses.set(body, { vehicle, body, collider, isSet: false, position: vec(), velocity: vec(), radius: 0 });
  }

  remove(body) {
    this.#courses.delete(body);
  }

  has(body) {
    return this.#courses.has(body);
  }

  /** Shows a car's driver every other car and trailer. */
  watch({ vehicle }, driver) {
    for (const { vehicle: other, body } of this.#courses.values()) {
      if (other !== vehicle && other !== vehicle.trailer && body.isEnabled()) vehicle.watch(driver, other);
    }
  }

  /** Once the car has its velocity for the step. Each pair is looked at by the later of its two cars, unless one tows the other. */
  setCourse({ body, mass }, step_s, tower) {
    if (this.#courses.size < 2) return;
    const ours = this.#courses.get(body), ahead_s = STEPS_AHEAD * step_s;
    ours.position = body.translation(ours.position);
    ours.velocity = body.linvel(ours.velocity);
    ours.radius = length(mass.box_size) / 2 + length(mass.box_center);
    for (const theirs of this.#courses.values()) {
      if (!theirs.isSet || theirs === ours || theirs.body === tower?.body) continue;
      moved(offset, ours.position, theirs.position, -1);
      const travel = length(moved(closing, ours.velocity, theirs.velocity, -1)) * ahead_s;
      if (length(offset) > ours.radius + theirs.radius + travel || !meets(ours.collider, theirs.collider)) continue;
      if (!ours.collider.castCollider(ours.velocity, theirs.collider, theirs.velocity, 0, ahead_s, false)) continue;
      for (const { body, velocity } of [ours, theirs]) body.setSoftCcdPrediction(length(velocity) * step_s);
    }
    ours.isSet = true;
  }

  endCourse(body) {
    this.#courses.get(body).isSet = false;
    body.setSoftCcdPrediction(0);
  }
}
