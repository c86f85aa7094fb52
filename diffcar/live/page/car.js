// A car's picture, made from its dimensions. As in the physics, x is forward, y left and z up.

import * as THREE from "./vendor/three.min.js";
import { WHEELS } from "./motion.js";

export const PAINT = { A: 0x2fa8e8, B: 0xff9a1a };
const OUTLINE = { A: 0x5ce0ff, B: 0xffc45e };
const CREASE_DEG = 25;
const BEHIND_LINES = { polygonOffset: true, polygonOffsetFactor: 1, polygonOffsetUnits: 1 };
const BESIDE_CAR = { stencilWrite: true, stencilRef: 1, stencilFunc: THREE.NotEqualStencilFunc };
const TIRE_WIDTH = 0.74; // of the radius

function materials() {
  // The car marks its pixels, and the ghost's mist never covers those.
  const own = { stencilWrite: true, stencilRef: 1, stencilZPass: THREE.ReplaceStencilOp };
  const shiny = (color, shininess) => new THREE.MeshPhongMaterial({ color, shininess, specular: 0x444444, ...own });
  return {
    paint: shiny(PAINT.B, 70), glass: shiny(0x1b2a3c, 110), metal: shiny(0xd5dae2, 40),
    trim: new THREE.MeshLambertMaterial({ color: 0x1d2027, ...own }),
    rubber: new THREE.MeshLambertMaterial({ color: 0x202126, ...own }),
    lamp: new THREE.MeshBasicMaterial({ color: 0xfff6da, ...own }),
    tail: new THREE.MeshBasicMaterial({ color: 0x8c1016, ...own }),
  };
}

const box = (size, at) => new THREE.BoxGeometry(...size).translate(...at);

/** A side view in (x, z), made as wide as this, and narrower by `taper(x, z)`. */
function slab(shape, width, bevel, taper = () => 1) {
  const geometry = new THREE.ExtrudeGeometry(shape, {
    depth: width - 2 * bevel, bevelSize: bevel, bevelThickness: bevel, bevelOffset: -bevel,
    bevelSegments: 2, curveSegments: 6,
  }).rotateX(Math.PI / 2).translate(0, width / 2 - bevel, 0);
  const points = geometry.attributes.position;
  for (let i = 0; i < points.count; i++) {
    points.setY(i, points.getY(i) * taper(points.getX(i), points.getZ(i)));
  }
  return geometry;
}

const outline = (points) => new THREE.Shape(points.map((point) => new THREE.Vector2(...point)));

function* closedBody(looks, narrowing) {
  const { center_x_m: middle, half_x_m: half, half_y_m: side, radius_m: radius } = looks;
  const [floor, height] = [looks.center_z_m - looks.half_z_m, 2 * looks.half_z_m];
  const axle = looks.ground_z_m + radius, arch = 1.2 * radius;
  const belt = Math.max(floor + 0.55 * height, axle + 1.3 * arch);
  const roof = Math.max(floor + 0.94 * height, belt + 0.2 * height), deep = belt - floor;
  const x = (share) => middle + share * half;

  const shape = new THREE.Shape().moveTo(x(-0.98), floor + 0.2 * deep);
  const low = Math.asin(THREE.MathUtils.clamp((floor - axle) / arch, -0.9, 0.9));
  for (const at of [looks.x_rl_m, looks.x_fl_m]) shape.absarc(at, axle, arch, Math.PI - low, low, true);
  shape.lineTo(x(0.98), floor + 0.08 * deep).lineTo(x(1), floor + 0.3 * deep).lineTo(x(1), floor + 0.66 * deep)
    .quadraticCurveTo(x(0.95), belt - 0.05 * deep, x(0.42), belt)
    .lineTo(x(-0.97), belt).lineTo(x(-1), floor + 0.75 * deep).lineTo(x(-1), floor + 0.35 * deep);
  const rounding = (at) => 1 - narrowing * ((at - middle) / half) ** 4;
  yield ["paint", slab(shape, 1.94 * side, 0.07 * Math.min(side, deep), rounding)];
  yield ["trim", box([1.66 * half, 1.15 * side, 0.75 * deep], [middle, 0, floor + 0.4 * deep])];

  // Where the cabin's foot and roof begin and end: a truck, a hatchback, or a coupe.
  const isTruck = half > 2.5 && height > 1.45;
  const [tail, back, front, cowl] = isTruck ? [-0.22, -0.19, 0.2, 0.42]
    : height > 0.65 * half ? [-0.95, -0.76, 0.08, 0.44] : [-0.74, -0.4, 0.06, 0.42];
  const taper = (_, z) => 1 - (0.17 * (z - belt)) / (roof - belt);
  const cabin = (points, width) => slab(outline(points.map(([at, z]) => [x(at), z])), width, 0.008, taper);
  const eaves = roof - 0.1 * (roof - belt), wide = 1.78 * side;
  yield ["glass", cabin([[tail, belt], [cowl, belt], [front, eaves], [back, eaves]], wide)];
  yield ["paint", cabin([[back - 0.015, eaves], [front + 0.015, eaves], [front - 0.05, roof], [back + 0.03, roof]], 1.02 * wide)];
  const post = (back + front) / 2;
  for (const [foot, top, thick] of [[tail, back, 0.09], [post, post, 0.04], [cowl - 0.035, front - 0.035, 0.04]]) {
    for (const sign of [-1, 1]) {
      const points = [[foot - 0.005, belt], [foot + thick, belt], [top + thick, eaves], [top - 0.005, eaves]];
      const pillar = cabin(points, 0.08 * side), lean = (0.17 * wide) / 2 / (roof - belt);
      yield ["paint", pillar.applyMatrix4(new THREE.Matrix4().makeShear(0, 0, 0, 0, 0, -sign * lean))
        .translate(0, sign * (0.485 * wide + lean * belt), 0)];
    }
  }
  if (isTruck) yield ["trim", box([0.66 * half, 1.65 * side, 0.02], [x(-0.59), 0, belt])];
  for (const sign of [-1, 1]) {
    yield ["tail", box([0.04, 0.42 * side, 0.14 * deep], [x(-1), sign * 0.62 * side, floor + 0.68 * deep])];
    yield ["lamp", box([0.04, 0.38 * side, 0.12 * deep], [x(1), sign * 0.62 * side, floor + 0.56 * deep])];
    yield ["trim", box([0.1, 1.74 * side, 0.2 * deep], [x(sign * 0.985), 0, floor + (0.24 - 0.04 * sign) * deep])];
  }
  yield ["metal", box([0.03, 0.5 * side, 0.13 * deep], [x(-1), 0, floor + 0.53 * deep])];
}

function* openBody(looks) {
  const { center_x_m: middle, half_x_m: half, half_y_m: side } = looks;
  const floor = looks.center_z_m - looks.half_z_m, size = 0.6 * side, seat = middle - 0.3 * half;
  const wedge = [[0.35, 0], [1, 0], [1, 0.25], [0.42, 0.75]];
  yield ["trim", box([1.9 * half, 1.3 * side, 0.04], [middle, 0, floor + 0.02])];
  yield ["paint", slab(outline(wedge.map(([at, z]) => [middle + at * half, floor + z * size])), 1.2 * side, 0.015)];
  for (const sign of [-1, 1]) {
    yield ["paint", box([0.85 * half, 0.35 * side, 0.4 * size], [middle, sign * 0.8 * side, floor + 0.2 * size])];
  }
  yield ["trim", new THREE.SphereGeometry(0.62 * size, 14, 10).scale(0.8, 1, 1.35).translate(seat, 0, floor + 0.8 * size)];
  yield ["paint", new THREE.SphereGeometry(0.38 * size, 16, 12).translate(seat + 0.1 * size, 0, floor + 1.9 * size)];
  yield ["metal", box([0.3 * half, 0.6 * side, 0.55 * size], [middle - 0.72 * half, 0, floor + 0.35 * size])];
  yield ["tail", box([0.04, 1.2 * side, 0.15 * size], [middle - half, 0, floor + 0.2 * size])];
}

function* wheel(radius) {
  const width = TIRE_WIDTH * radius;
  const profile = [[0.66, -0.5], [0.9, -0.5], [1, -0.36], [1, 0.36], [0.9, 0.5], [0.66, 0.5]];
  yield ["rubber", new THREE.LatheGeometry(profile.map(([r, y]) => new THREE.Vector2(r * radius, y * width)), 20)];
  yield ["trim", new THREE.CylinderGeometry(0.68 * radius, 0.68 * radius, 0.8 * width, 14)];
  for (let spoke = 0; spoke < 5; spoke++) {
    yield ["metal", box([0.2 * radius, 0.96 * width, 0.68 * radius], [0, 0, 0.34 * radius]).rotateY(spoke * 0.4 * Math.PI)];
  }
}

/** Where a wheel's center is, in the body frame. */
export const hubOf = (pose, looks, name) => new THREE.Vector3(
  looks[`x_${name}_m`], looks[`y_${name}_m`], looks[`droop_${name}_m`] + pose[`compression_${name}_m`],
);

export const tireWidth = (looks) => TIRE_WIDTH * looks.radius_m;

/** A body on four wheels. Each kind says what its parts are made of, in `meshes`. */
class Shape extends THREE.Group {
  visible = false;

  #build(looks) {
    this.traverse((part) => part.geometry?.dispose());
    this.looks = looks;
    this.wheels = WHEELS.map(() => new THREE.Group().add(...this.meshes([...wheel(looks.radius_m)])));
    const isOpen = looks.half_z_m < 0.55 * looks.half_y_m;
    this.clear().add(...this.wheels, ...this.meshes([...(isOpen ? openBody : closedBody)(looks, this.narrowing)]));
  }

  /** `elapsed` is the simulated time since it was last shown. */
  show(pose, looks, elapsed) {
    if (looks !== this.looks) this.#build(looks);
    this.visible = true;
    this.position.copy(pose.position);
    this.quaternion.copy(pose.orientation);
    WHEELS.forEach((name, i) => {
      const { position, rotation } = this.wheels[i];
      const steer = THREE.MathUtils.degToRad(pose[`steer_${name}_deg`]);
      position.copy(hubOf(pose, looks, name));
      rotation.set(0, rotation.y + pose[`spin_${name}_rad_per_s`] * elapsed, steer, "ZYX");
    });
  }
}

export class Car extends Shape {
  materials = materials();
  narrowing = 0.08; // of the nose and the tail

  meshes(parts) {
    return parts.map(([name, geometry]) => Object.assign(new THREE.Mesh(geometry, this.materials[name]), { castShadow: true }));
  }

  show(pose, looks, elapsed) {
    super.show(pose, looks, elapsed);
    this.materials.tail.color.set(pose.brake > 0.05 ? 0xff3b30 : 0x8c1016);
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
    return parts.filter(([name]) => ["paint", "glass", "rubber"].includes(name)).flatMap(([, geometry]) => [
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
