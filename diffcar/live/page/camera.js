// The chase camera. Dragging swings it around the car, and scrolling brings it nearer.

import { MathUtils, PerspectiveCamera, Vector3 } from "./vendor/three.min.js";
import { clamp } from "./dom.js";
import { SIGHT_M } from "./ground.js";

// Its angle around from behind the car, its angle up, and its distance in car lengths.
const VIEWS = [[0, 0.25, 1.9], [1.35, 0.1, 1.7], [0.5, 0.75, 4.5]];
const TURN_PER_S = 4;
const RISE_PER_S = 6;

export class Chase extends PerspectiveCamera {
  constructor(canvas) {
    super(55, 1, 0.3, 1.3 * SIGHT_M);
    this.up.set(0, 0, 1);
    this.view = -1;
    this.next();
    canvas.onpointerdown = (event) => canvas.setPointerCapture(event.pointerId);
    canvas.onpointermove = (event) => {
      if (!event.buttons) return;
      this.around -= event.movementX / 150;
      this.above = clamp(this.above + event.movementY / 250, 0, 1.5);
    };
    canvas.addEventListener("wheel", (event) => {
      this.lengths = clamp(this.lengths * 1.1 ** Math.sign(event.deltaY), 1, 20);
    }, { passive: true });
  }

  next() {
    [this.around, this.above, this.lengths] = VIEWS[++this.view % VIEWS.length];
  }

  cut() {
    this.heading = null;
  }

  follow(pose, looks, ground, elapsed) {
    // Partly along the way that the car goes, so that a slide shows as one.
    const slide = Math.sin(MathUtils.degToRad(pose.sideslip_deg)) * clamp(pose.speed_m_per_s / 8);
    const heading = MathUtils.degToRad(pose.yaw_deg) + 0.5 * slide;
    const eased = (from, to, rate) => (this.heading == null ? to : MathUtils.damp(from, to, rate, elapsed));
    this.level = clamp(eased(this.level, pose.z_m, RISE_PER_S), pose.z_m - 1, pose.z_m + 1);
    this.heading = eased(this.heading, heading, TURN_PER_S);

    const distance = this.lengths * (2 * looks.half_x_m + 0.5) * Math.max(1, 1 / this.aspect);
    const angle = this.heading + this.around, aim = new Vector3(pose.x_m, pose.y_m, this.level + looks.half_z_m);
    const back = new Vector3(-Math.cos(angle), -Math.sin(angle), Math.tan(this.above)).setLength(distance);
    this.position.addVectors(aim, back);
    this.position.z = Math.max(this.position.z, ground.heightAt(this.position.x, this.position.y) + 0.6);
    this.lookAt(aim);
  }
}
