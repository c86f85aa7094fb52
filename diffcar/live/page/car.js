// A car's picture, made from its dimensions. As in the physics, x is forward, y left and z up.

import * as THREE from "./vendor/three.min.js";
import { bodyOf, wheel } from "./bodies.js";
import { bodiesOf } from "./motion.js";

export const PAINT = { A: 0x2fa8e8, B: 0xff9a1a, rival: 0x4fbf6a, driver: 0xe6d9ff };
const OUTLINE = { A: 0x5ce0ff, B: 0xffc45e, driver: 0xffffff };
const CREASE_DEG = 25;
const BEHIND_LINES = { polygonOffset: true, polygonOffsetFactor: 1, polygonOffsetUnits: 1 };
const BESIDE_CAR = { stencilWrite: true, stencilRef: 1, stencilFunc: THREE.NotEqualStencilFunc };
const FLAME_M = 0.5; // for each meter of the car's width

function materials() {
  // The car marks its pixels, and the ghost's mist never covers those.
  const own = { stencilWrite: true, stencilRef: 1, stencilZPass: THREE.ReplaceStencilOp };
  const shiny = (color, shininess) => new THREE.MeshPhongMaterial({ color, shininess, specular: 0x444444, ...own });
  return {
    paint: shiny(PAINT.B, 70), glass: shiny(0x1b2a3c, 110), metal: shiny(0xd5dae2, 40), panel: shiny(0xe9ebee, 10),
    trim: new THREE.MeshLambertMaterial({ color: 0x1d2027, ...own }),
    rubber: new THREE.MeshLambertMaterial({ color: 0x202126, ...own }),
    lamp: new THREE.MeshBasicMaterial({ color: 0xfff6da, ...own }),
    flame: new THREE.MeshBasicMaterial({ color: 0xffe9a8, ...own }),
    tail: new THREE.MeshBasicMaterial({ color: 0x8c1016, ...own }),
  };
}

/** Where a wheel's center is, in the body frame. */
export function hubOf(pose, name) {
  const { looks } = pose;
  return new THREE.Vector3(looks[`x_${name}_m`], looks[`y_${name}_m`], looks[`droop_${name}_m`] + pose[`compression_${name}_m`]);
}

/** A car or a trailer, on its wheels. */
class Body extends THREE.Group {
  constructor(looks, shape) {
    super();
    this.wheels = looks.wheels.map(() => new THREE.Group().add(...shape.meshes([...wheel(looks.radius_m)])));
    this.add(...this.wheels, ...shape.meshes([...bodyOf(looks, shape.narrowing)]));
  }

  show(pose, elapsed) {
    this.position.copy(pose.position);
    this.quaternion.copy(pose.orientation);
    pose.looks.wheels.forEach((name, i) => {
      const { position, rotation } = this.wheels[i];
      const steer = THREE.MathUtils.degToRad(pose[`steer_${name}_deg`] ?? 0);
      position.copy(hubOf(pose, name));
      rotation.set(0, rotation.y + pose[`spin_${name}_rad_per_s`] * elapsed, steer, "ZYX");
    });
  }
}

/** A car with any trailer. Each kind says what its parts are made of, in `meshes`. */
class Shape extends THREE.Group {
  visible = false;

  build(pose) {
    this.traverse((part) => part.geometry?.dispose());
    this.looks = pose.looks;
    this.clear().add(...bodiesOf(pose).map(({ looks }) => new Body(looks, this)));
  }

  /** With no pose it is hidden. `elapsed` is the simulated time since it was last shown. */
  show(pose, elapsed) {
    if (!(this.visible = Boolean(pose))) return;
    if (pose.looks !== this.looks) this.build(pose);
    bodiesOf(pose).forEach((body, i) => this.children[i].show(body, elapsed));
  }

  /** Numbers that change whenever its picture does. */
  sight() {
    const moving = ({ position, quaternion, wheels }) =>
      [...position, ...quaternion, ...wheels.flatMap(({ rotation, position }) => [rotation.y, rotation.z, position.z])];
    return this.visible ? this.children.flatMap(moving) : [];
  }
}

export class Car extends Shape {
  materials = materials();
  narrowing = 0.08; // of the nose and the tail

  meshes(parts) {
    return parts.map(([name, geometry]) => Object.assign(new THREE.Mesh(geometry, this.materials[name]), { castShadow: true }));
  }

  build(pose) {
    super.build(pose);
    const { center_x_m, center_z_m, half_x_m, half_y_m, half_z_m } = pose.looks, length = 2 * FLAME_M * half_y_m;
    const cone = new THREE.ConeGeometry(0.2 * length, length, 10).rotateZ(Math.PI / 2).translate(-length / 2, 0, 0);
    this.children[0].add((this.flame = new THREE.Mesh(cone, this.materials.flame)));
    this.flame.position.set(center_x_m - half_x_m, 0, center_z_m - 0.6 * half_z_m);
  }

  show(pose, elapsed) {
    super.show(pose, elapsed);
    if (!pose) return;
    this.materials.tail.color.set(pose.brake > 0.05 ? 0xff3b30 : 0x8c1016);
    this.flame.visible = Boolean(pose.looks.has.boost && pose.boost > 0 && pose.boost_left > 0);
  }
}

/** A mist with an outline. It is drawn last, so that it can show even from inside the car. */
export class Ghost extends Shape {
  // Flat sides, or the outline would show their triangles.
  narrowing = 0;
  // This hides its own far side.
  #depth = new THREE.MeshBasicMaterial({ colorWrite: false, ...BEHIND_LINES });
  #mist = new THREE.MeshBasicMaterial({ transparent: true, ...BEHIND_LINES, ...BESIDE_CAR });
  #line = new THREE.LineBasicMaterial({ transparent: true, ...BESIDE_CAR });

  meshes(parts) {
    return parts.filter(([name]) => ["paint", "panel", "glass", "rubber"].includes(name)).flatMap(([, geometry]) => [
      new THREE.Mesh(geometry, this.#depth), new THREE.Mesh(geometry, this.#mist),
      Object.assign(new THREE.LineSegments(new THREE.EdgesGeometry(geometry, CREASE_DEG), this.#line), { renderOrder: 1 }),
    ]);
  }

  /** With `overCar`, its outline is drawn over the car too. */
  paint({ side, strength, overCar }) {
    this.#line.stencilWrite = !overCar;
    this.#mist.color.set(PAINT[side]);
    this.#line.color.set(OUTLINE[side]);
    [this.#mist.opacity, this.#line.opacity] = [0.35 * strength, strength];
  }
}
