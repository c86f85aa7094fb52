// The picture of a car, a truck or a trailer, sized from its dials. The nose is along +z, and the origin is the center of mass.

import * as THREE from "three";
import { Ticked } from "./ticked.js";

const shiny = (color, shininess) => new THREE.MeshPhongMaterial({ color, shininess, specular: 0x333333 });
const PAINT = shiny(0xff6a1f, 60), GLASS = shiny(0x16263a, 120), METAL = shiny(0xd8dde5, 40), TRIM = shiny(0x191b20, 5), CANVAS = shiny(0xdcd9cc, 5);
const LAMP = new THREE.MeshBasicMaterial({ color: 0xfff5d6 }), TAIL = new THREE.MeshBasicMaterial();
// A four-wheeler whose box is taller than this is a truck too.
const TRUCK_M = 2.2;
export const TIRE_WIDTH = 0.75; // of the radius

const mesh = (geometry, material) => Object.assign(new THREE.Mesh(geometry, material), { castShadow: true });
const box = (material, size, at) => mesh(new THREE.BoxGeometry(...size).translate(...at), material);
const outline = (points) => new THREE.Shape(points.map((point) => new THREE.Vector2(...point)));

/** A side view in (z, y), made this wide. */
function slab(material, shape, width, bevel) {
  const options = { depth: width - 2 * bevel, bevelSize: bevel, bevelThickness: bevel, bevelOffset: -bevel, bevelSegments: 2, curveSegments: 6 };
  return mesh(new THREE.ExtrudeGeometry(shape, options).translate(0, 0, bevel - width / 2).rotateY(-Math.PI / 2), material);
}

/** These build around the middle of the box's floor. */
function* saloon({ x: width, y: height, z: length }, radius, axleHeight, axles) {
  const end = length / 2, arch = 1.2 * radius;
  const belt = Math.max(0.55 * height, axleHeight + 1.3 * arch), roof = Math.max(0.95 * height, belt + 0.2 * height);
  const side = new THREE.Shape().moveTo(-end, 0.3 * belt), dip = Math.asin(THREE.MathUtils.clamp(-axleHeight / arch, -0.9, 0.9));
  for (const z of axles) side.absarc(z, axleHeight, arch, Math.PI - dip, dip, true);
  side.lineTo(end, 0.05 * belt).lineTo(end, 0.7 * belt).quadraticCurveTo(0.92 * end, 0.95 * belt, 0.4 * end, belt).lineTo(-0.98 * end, belt).lineTo(-end, 0.8 * belt);
  yield slab(PAINT, side, 0.92 * width, 0.06 * belt);
  yield box(TRIM, [0.6 * width, 0.8 * belt, 0.8 * length], [0, 0.42 * belt, 0]);

  // Where the cabin's foot and its roof begin, as shares of half the length: a pickup, a hatchback or a coupe.
  const isPickup = length > 5 && height > 1.45;
  const [foot, back, front] = (isPickup ? [-0.2, -0.17, 0.2] : height > 0.33 * length ? [-0.95, -0.75, 0.08] : [-0.75, -0.38, 0.05]).map((z) => z * end);
  const cowl = 0.42 * end, eaves = roof - 0.1 * (roof - belt), wide = 0.8 * width, post = 0.025 * length;
  yield slab(GLASS, outline([[foot, belt], [cowl, belt], [front, eaves], [back, eaves]]), wide, 0.005);
  yield slab(PAINT, outline([[back - 0.02, eaves], [front + 0.02, eaves], [front - post, roof], [back + post, roof]]), 1.03 * wide, 0.01);
  if (isPickup) yield box(TRIM, [wide, 0.02, 0.34 * length], [0, belt, -0.58 * end]);
  for (const hand of [-1, 1]) {
    for (const [low, high] of [[foot - 0.01, back - 0.01], [(back + front) / 2, (back + front) / 2], [cowl - post + 0.01, front - post + 0.01]]) {
      yield slab(PAINT, outline([[low, belt], [low + post, belt], [high + post, eaves], [high, eaves]]), 0.05 * width, 0.005).translateX(hand * 0.485 * wide);
    }
    yield box(TAIL, [0.22 * width, 0.15 * belt, 0.04], [hand * 0.31 * width, 0.7 * belt, -end]);
    yield box(LAMP, [0.2 * width, 0.13 * belt, 0.04], [hand * 0.31 * width, 0.56 * belt, end]);
    yield box(TRIM, [0.88 * width, 0.18 * belt, 0.1], [0, (0.27 - 0.1 * hand) * belt, hand * (end - 0.02)]);
  }
  yield box(METAL, [0.24 * width, 0.13 * belt, 0.03], [0, 0.58 * belt, -end]);
}

function* kart({ x: width, z: length }) {
  const size = 0.3 * width, end = length / 2;
  yield box(TRIM, [0.65 * width, 0.04, 0.95 * length], [0, 0.02, 0]);
  yield slab(PAINT, outline([[0.35 * end, 0], [end, 0], [end, 0.25 * size], [0.42 * end, 0.8 * size]]), 0.6 * width, 0.015);
  for (const hand of [-1, 1]) yield box(PAINT, [0.18 * width, 0.4 * size, 0.42 * length], [hand * 0.4 * width, 0.2 * size, 0]);
  yield mesh(new THREE.CapsuleGeometry(0.55 * size, 0.5 * size).translate(0, 0.85 * size, -0.3 * end), GLASS);
  yield mesh(new THREE.SphereGeometry(0.38 * size).translate(0, 1.95 * size, -0.27 * end), PAINT);
  yield box(METAL, [0.3 * width, 0.55 * size, 0.15 * length], [0, 0.35 * size, -0.72 * end]);
  yield box(TAIL, [0.6 * width, 0.15 * size, 0.04], [0, 0.2 * size, -end]);
}

/** Between two heights, and two places along the body. */
const block = (material, width, [low, high], [back, front]) => box(material, [width, Math.abs(high - low), Math.abs(front - back)], [0, (low + high) / 2, (back + front) / 2]);
/** Over the tops of the wheels, with room to bounce. */
const deckOf = ({ y: height }, radius, axleHeight) => THREE.MathUtils.clamp(axleHeight + 1.15 * radius, 0, 0.8 * height);

function* cargo(width, [bed, top], [back, front]) {
  const side = THREE.MathUtils.lerp(bed, top, 0.25), bows = Math.ceil((2 * (front - back)) / width);
  yield block(PAINT, width, [bed, side], [back, front]);
  yield block(CANVAS, 0.98 * width, [side, top], [back + 0.02, front - 0.02]);
  for (let bow = 0; bow <= bows; bow++) {
    const z = THREE.MathUtils.lerp(back + 0.06, front - 0.06, bow / bows);
    yield block(METAL, width, [side, top + 0.02], [z - 0.03, z + 0.03]);
  }
}

function* tailLamps(width, y, z) {
  for (const hand of [-1, 1]) yield box(TAIL, [0.18 * width, 0.07 * width, 0.08], [hand * 0.38 * width, y, z]);
}

function* truck(size, radius, axleHeight, fifthWheel) {
  const { x: width, y: height, z: length } = size, end = length / 2, deck = deckOf(size, radius, axleHeight);
  const long = Math.min(0.9 * width, 0.4 * length), back = end - long;
  const cab = (...shares) => outline(shares.map(([z, y]) => [back + z * long, deck + y * (height - deck)]));
  yield block(TRIM, 0.4 * width, [axleHeight, deck], [-end, end]);
  yield block(TRIM, width, [axleHeight, deck], [end - 0.1 * width, end + 0.04]);
  yield slab(PAINT, cab([0, 0], [1, 0], [1, 0.45], [0.88, 0.92], [0.8, 1], [0, 1]), 0.96 * width, 0.04);
  yield slab(GLASS, cab([0.4, 0.5], [0.92, 0.5], [0.83, 0.85], [0.4, 0.85]), 0.97 * width, 0.005);
  yield slab(GLASS, cab([0.8, 0.5], [1, 0.5], [0.91, 0.85], [0.8, 0.85]), 0.85 * width, 0.005);
  yield block(METAL, 0.5 * width, [deck + 0.05, deck + 0.33 * (height - deck)], [end - 0.1, end + 0.02]);
  for (const hand of [-1, 1]) yield box(LAMP, [0.14 * width, 0.07 * width, 0.04], [hand * 0.37 * width, deck + 0.08 * width, end]);
  if (fifthWheel) yield mesh(new THREE.CylinderGeometry(0.2 * width, 0.2 * width, 0.1).translate(0, fifthWheel.y - 0.05, fifthWheel.z), METAL);
  else yield* cargo(width, [deck, height], [-end, back - 0.08 * width]);
  yield* tailLamps(width, deck - 0.04 * width, -end);
}

function* trailer(size, radius, axleHeight, hitch, track) {
  const end = size.z / 2, bed = THREE.MathUtils.clamp(hitch.y, 0, deckOf(size, radius, axleHeight)), bar = 0.06 * size.x;
  // A low box lies between its wheels.
  const width = bed < axleHeight + 0.8 * radius ? Math.min(size.x, track - 1.1 * TIRE_WIDTH * radius) : size.x;
  yield block(TRIM, bar, [hitch.y - bar / 2, hitch.y + bar / 2], [0, hitch.z]);
  yield block(TRIM, 0.5 * track, [Math.min(axleHeight, bed - bar), bed], [bar - end, 0]);
  yield* cargo(width, [bed, size.y], [-end, end]);
  yield* tailLamps(width, bed + bar, -end);
}

/** The parts that suit this body, over a floor that is this high. */
function bodywork({ mass, dials, vehicle, wheels }, floor, isTrailer) {
  const { box_size, box_center, wheel_radius, height } = mass, { wheelbase_m, front_weight_share } = dials.chassis;
  const given = [box_size, wheel_radius, wheel_radius - height - floor], front = wheelbase_m * (1 - front_weight_share) - box_center.z;
  const axles = [front - wheelbase_m, front], { point, holds_roll } = vehicle.hitch, hitch = { y: point.y - floor, z: point.z - box_center.z };
  const fifthWheel = mass.has_trailer && holds_roll ? hitch : null;
  if (isTrailer) return trailer(...given, hitch, dials.trailer.track_m);
  if (fifthWheel || wheels.length > 2 * axles.length || box_size.y > TRUCK_M) return truck(...given, fifthWheel);
  return (box_size.y < 0.55 * box_size.x ? kart : saloon)(...given, axles);
}

function* wheel(radius) {
  const width = TIRE_WIDTH * radius;
  yield mesh(new THREE.CylinderGeometry(radius, radius, width, 20).rotateZ(Math.PI / 2), TRIM);
  for (let spoke = 0; spoke < 5; spoke++) {
    yield box(METAL, [1.04 * width, 0.68 * radius, 0.2 * radius], [0, 0.34 * radius, 0]).rotateX(spoke * 0.4 * Math.PI);
  }
}

export class CarModel extends Ticked {
  #wheels = [];
  // Its own copy of each material that differs between cars.
  #own = new Map([PAINT, TAIL].map((material) => [material, material.clone()]));

  constructor(color = PAINT.color) {
    super();
    this.#own.get(PAINT).color.set(color);
  }

  fit(car, isTrailer = false) {
    const { box_size, box_center, wheel_radius } = car.mass, floor = box_center.y - box_size.y / 2;
    const shell = new THREE.Group().add(...bodywork(car, floor, isTrailer));
    for (const part of shell.children) part.material = this.#own.get(part.material) ?? part.material;
    shell.position.set(0, floor, box_center.z);
    this.traverse((part) => part.geometry?.dispose());
    this.#wheels = car.wheels.map(() => new Ticked().add(...wheel(wheel_radius)));
    this.clear().add(shell, ...this.#wheels);
    this.jump(car);
  }

  record(car, jump = false) {
    this.moveTo(car.vehicle.body.position, car.vehicle.body.rotation, jump);
    this.#moveWheels(car, jump);
    this.#own.get(TAIL).color.set(car.forces.brake > 0.05 ? 0xff3020 : 0x7a0d12);
  }

  jump(car) {
    this.record(car, true);
  }

  show(share) {
    super.show(share);
    for (const wheel of this.#wheels) wheel.show(share);
  }

  #moveWheels(car, jump) {
    // Dials that are tuned from the console may add wheels before the next fit.
    car.wheels.forEach((slot, i) => this.#wheels[i]?.moveTo(car.poses.wheel[slot].position, car.poses.wheel[slot].rotation, jump));
  }
}
