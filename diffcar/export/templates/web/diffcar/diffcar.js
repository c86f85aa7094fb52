// The vehicle, for any engine that has a rigid body and casts. diffcar.d.ts describes each call.

import { Heap, addressOf, bytesOf, struct } from "./memory.js";
import { CAN_TOW, SIGNATURE, STRUCTS, TICK_RANGE_HZ, WHEELS, WORLD } from "./structs.js";
import { dot, moved, turned, vec } from "./vectors.js";

export { WHEELS, WORLD };

// As in glTF, so that a model of a car needs no turn.
const AXES = { units_per_m: 1, forward: { x: 0, y: 0, z: 1 }, left: { x: 1, y: 0, z: 0 }, up: { x: 0, y: 1, z: 0 } };
const REQUESTS = STRUCTS.Presses.fields.map(([name]) => name);
const SHOWN = ["dials", "world", "mass", "state", "body", "inputs", "casts", "probes", "hits", "forces", "reactions", "poses", "hitch", "orders", "timing"];
// A trailer's block lies after its car's.
const BYTES = (CAN_TOW ? 2 : 1) * STRUCTS.Block.size;
const DRIVER_BYTES = STRUCTS.Driver.size + STRUCTS.World.size + STRUCTS.Section.size;
const TOWED = Symbol("towed");

let c, heap, starting;
// Arguments that C takes by address.
let vectors, lineAt;

export function init(source = new URL("./diffcar.wasm", import.meta.url)) {
  return (starting ??= start(source).catch((error) => {
    starting = undefined;
    throw error;
  }));
}

async function start(source) {
  const code = typeof source === "string" || source instanceof URL ? await download(source) : source;
  const module = code instanceof WebAssembly.Module ? code : await WebAssembly.compile(code);
  const { exports } = await WebAssembly.instantiate(module);
  heap = new Heap(exports.memory);
  vectors = struct({ heap }, heap.take(3 * STRUCTS.Vec3.size), "Vec3", 3);
  lineAt = heap.take(4);
  c = exports;
}

async function download(url) {
  // Node cannot fetch a file, and an import of node:fs would upset a bundler.
  const fs = globalThis.process?.getBuiltinModule?.("node:fs");
  if (fs && !/^(https?|data):/.test(url)) return fs.readFileSync(/^file:/.test(url) ? new URL(url) : url);
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${url} gave status ${response.status}. Serve diffcar.wasm there, or tell init() where it is.`);
  return response.arrayBuffer();
}

function vector(index, value) {
  vectors[index] = value;
  return addressOf(vectors[index]);
}

function check(fault, line = 0) {
  if (fault) throw new Error((line ? `line ${line}: ` : "") + heap.text(fault).replace("diffcar.h", "structs.d.ts"));
}

/** Calls `read` with the address of a file's text. */
function withText(file, read) {
  const text = new TextEncoder().encode(typeof file === "string" ? file : JSON.stringify(file));
  const at = heap.take(text.length + 1);
  try {
    heap.bytes(at).set(text);
    read(at);
  } finally {
    heap.give(at, text.length + 1);
  }
}

function release(owner, at, size, name) {
  heap.give(at, size);
  delete Object.setPrototypeOf(owner, { get heap() { throw new Error(`This ${name} was freed. Make a new one.`); } }).heap;
}

// Throws once the driver is freed.
let driverAt;

export class Driver {
  #owner = { heap };
  #data;
  #world;
  #section;

  static {
    driverAt = (driver) => driver.#owner.heap && addressOf(driver.#data);
  }

  constructor(file, { origin = vec(), turn_rad = 0, world = {} } = {}) {
    if (!c) throw new Error("diffcar is not loaded yet. Await init() first.");
    const { Driver, World } = STRUCTS, at = heap.take(DRIVER_BYTES);
    this.#data = struct(this.#owner, at, "Driver");
    this.#world = Object.assign(struct(this.#owner, at + Driver.size, "World"), WORLD, AXES, world);
    this.#section = struct(this.#owner, at + Driver.size + World.size, "Section");
    try {
      withText(file, (text) => check(c.diffcar_load_driver(text, at, lineAt), heap.view.getInt32(lineAt, true)));
    } catch (error) {
      this.free();
      throw error;
    }
    this.place(origin, turn_rad);
  }

  get lap_s() { return this.#data.lap_s; }
  get optimum_s() { return this.#data.optimum_s; }
  get length_m() { return this.#data.length_m; }

  place(origin, turn_rad = 0) {
    Object.assign(this.#data, { origin, turn_rad });
  }

  section(along_m) {
    c.diffcar_get_section(addressOf(this.#world), driverAt(this), along_m, addressOf(this.#section));
    const { left, right, heading } = this.#section;
    return { left: { ...left }, right: { ...right }, heading: { ...heading } };
  }

  free() {
    if (Object.hasOwn(this.#owner, "heap")) release(this.#owner, driverAt(this), DRIVER_BYTES, "driver");
  }
}

export class Vehicle {
  #owner = { heap, onWrite: null };
  #block;
  #addresses = {};
  #trailer = null;
  // Of a trailer: its car.
  #tower = null;

  constructor(car, world = {}) {
    if (!c) throw new Error("diffcar is not loaded yet. Await init() first.");
    if (world === TOWED) [this.#tower, this.#owner] = [car, car.#owner];
    const start = this.#tower ? addressOf(car.#block) + STRUCTS.Block.size : heap.take(BYTES);
    const block = (this.#block = struct(this.#owner, start, "Block"));
    for (const name of [...SHOWN, "rig", "racer", "other"]) this.#addresses[name] = addressOf(block[name]);
    for (const name of SHOWN) Object.defineProperty(this, name, { value: block[name], enumerable: true });
    block.signature = SIGNATURE;
    c.diffcar_default_inputs(this.#at.inputs);
    c.diffcar_default_orders(this.#at.orders);
    if (this.#tower) return;
    if (CAN_TOW) this.#trailer = new Vehicle(this, TOWED);
    try {
      this.load(car, () => Object.assign(this.world, WORLD, AXES, world));
    } catch (error) {
      this.free();
      throw error;
    }
    this.spawn({ x: 0, y: 0, z: 0 });
  }

  /** Throws once the vehicle is freed, since its memory may then be another's. */
  get #at() {
    return this.#owner.heap && this.#addresses;
  }

  get #bytes() {
    if (this.#tower) throw new Error("A trailer is loaded, tuned, saved and freed with its car. Make this call on the car.");
    return this.#owner.heap.bytes(addressOf(this.#block), BYTES);
  }

  get trailer() {
    return this.mass.has_trailer ? this.#trailer : null;
  }

  get ticks() {
    return this.#block.ticks;
  }

  load(car, edit) {
    withText(car, (textAt) => {
      this.#change((dials, world) => {
        const bytes = bytesOf(dials, "Dials"), before = bytes.slice();
        check(c.diffcar_load_dials(textAt, this.#at.dials, lineAt), heap.view.getInt32(lineAt, true));
        bytesOf(this.#block.tuned, "Dials").forEach((tuned, i) => tuned && (bytes[i] = before[i]));
        edit?.(dials, world);
      });
    });
  }

  tune(edit) {
    const start = this.#at.dials;
    // Each write counts, also one of the value that the dial already has.
    this.#owner.onWrite = (at, size) => at >= start && bytesOf(this.#block.tuned, "Dials").fill(1, at - start, at - start + size);
    try {
      this.#change(edit);
    } finally {
      this.#owner.onWrite = null;
    }
  }

  forgetTuning() {
    bytesOf(this.#block.tuned, "Dials").fill(0);
  }

  #change(edit) {
    const at = this.#at, before = this.save();
    try {
      edit(this.dials, this.world);
      check(c.diffcar_prepare(at.dials, at.world, at.rig));
    } catch (error) {
      this.restore(before);
      throw error;
    }
    const towed = this.trailer;
    this.#describe();
    if (!this.trailer) return void (this.#block.trailer_is_due = false);
    const trailer = this.#trailer;
    for (const [name, type] of [["dials", "Dials"], ["world", "World"]]) bytesOf(trailer[name], type).set(bytesOf(this[name], type));
    check(c.diffcar_prepare_trailer(at.dials, at.world, trailer.#at.rig));
    trailer.#describe();
    // So that it has a state, though only the game knows the ground.
    if (!towed) trailer.spawn(moved(vec(), this.body.position, this.world.up, -this.mass.height));
  }

  #describe() {
    const at = this.#at;
    c.diffcar_get_mass(at.rig, at.mass);
    c.diffcar_get_hitch(at.rig, at.hitch);
  }

  spawn(ground, normal = this.world.up, heading = this.world.forward, speed_m_per_s = 0) {
    const at = this.#at, car = this.#tower?.#at;
    if (car) c.diffcar_spawn_trailer(car.rig, at.rig, car.body, vector(0, ground), vector(1, normal), this.#tower.#speedAhead(), at.state, at.body);
    else c.diffcar_spawn(at.rig, vector(0, ground), vector(1, normal), vector(2, heading), speed_m_per_s, at.state, at.body);
    c.diffcar_default_hits(at.hits);
    for (const name of ["Forces", "Racer", "Timing"]) bytesOf(this.#block[name.toLowerCase()], name).fill(0);
    this.#block.ticks = this.#block.lead_s = 0;
    c.diffcar_get_poses(at.rig, at.state, at.poses);
    this.#block.trailer_is_due = false;
    this.trailer?.spawn(ground, normal);
  }

  #speedAhead() {
    const { body, hits, world } = this;
    return dot(moved(vec(), body.velocity, hits.wheel[0].velocity, -1), turned(vec(), world.forward, body.rotation)) / world.units_per_m;
  }

  press(request) {
    if (!REQUESTS.includes(request)) throw new Error(`"${request}" is no request. Use one of ${REQUESTS.join(", ")}.`);
    // One tick down, and one tick up.
    this.#block.presses[request] += 2;
  }

  watch(driver, other) {
    const at = this.#at, seen = this.#block.other;
    if (other instanceof Vehicle) {
      const { body, mass, world } = other;
      moved(seen.center, body.position, turned(seen.center, mass.box_center, body.rotation), 1);
      turned(seen.heading, world.forward, body.rotation);
      seen.velocity = body.velocity;
      seen.length = Math.abs(dot(mass.box_size, world.forward));
      seen.width = Math.abs(dot(mass.box_size, world.left));
    } else this.#block.other = other;
    c.diffcar_watch(at.rig, driverAt(driver), at.body, at.other, at.racer);
  }

  drive(driver) {
    const at = this.#at;
    c.diffcar_drive(at.rig, driverAt(driver), at.orders, at.body, at.hits, at.state, at.racer, at.inputs);
  }

  timeLap(driver) {
    const at = this.#at;
    c.diffcar_time_lap(at.rig, driverAt(driver), at.body, at.timing);
  }

  isDue(step_s) {
    const block = this.#block, due = block.lead_s < step_s;
    block.lead_s += (due ? Math.max(step_s, 1 / TICK_RANGE_HZ[1]) : 0) - step_s;
    return due;
  }

  getCasts() {
    const at = this.#at;
    c.diffcar_get_casts(at.rig, at.body, at.casts);
  }

  nextCasts() {
    const at = this.#at;
    c.diffcar_next_casts(at.rig, at.body, at.state, at.casts, at.hits);
    return this.casts.further > 0;
  }

  getProbes() {
    const at = this.#at;
    c.diffcar_get_probes(at.rig, at.body, at.hits, at.probes);
  }

  step() {
    const at = this.#at, { presses } = this.#block, tower = this.#tower;
    if (this.#block.trailer_is_due) throw new Error("This car has a trailer, which missed the last tick. Give vehicle.trailer a body, and step it after the car.");
    (tower ?? this).#block.trailer_is_due = Boolean(this.trailer);
    if (tower) c.diffcar_get_trailer_inputs(tower.#at.rig, tower.#at.state, at.inputs);
    for (const name of REQUESTS) if (presses[name]) this.inputs[name] = presses[name]-- % 2 === 0;
    c.diffcar_step(at.rig, at.inputs, at.body, at.hits, at.state, at.forces);
    c.diffcar_get_poses(at.rig, at.state, at.poses);
    this.#block.ticks++;
  }

  getReactions() {
    const at = this.#at;
    c.diffcar_get_reactions(at.rig, at.body, at.state, at.hits, at.reactions);
  }

  unflip(ground, normal) {
    const at = this.#at, car = this.#tower?.#at;
    if (car) c.diffcar_unflip_trailer(car.rig, at.rig, car.body, vector(0, ground), vector(1, normal), at.body);
    else c.diffcar_unflip(at.rig, vector(0, ground), vector(1, normal), at.body);
  }

  precess() {
    const at = this.#at;
    c.diffcar_precess(at.rig, at.body);
  }

  capSpin() {
    const at = this.#at;
    c.diffcar_cap_spin(at.rig, at.state, at.body);
  }

  glance(wall) {
    const at = this.#at;
    c.diffcar_glance(at.rig, vector(0, wall), at.state, at.body);
  }

  setDamage(damage) {
    const at = this.#at;
    c.diffcar_set_damage(at.rig, damage, at.state);
  }

  save(into) {
    const bytes = this.#bytes;
    if (!into) return bytes.slice();
    if (into.length !== bytes.length) throw new Error("This array is of another size. Give one that save() returned.");
    into.set(bytes);
    return into;
  }

  restore(saved) {
    const bytes = this.#bytes;
    const fits = saved instanceof Uint8Array && saved.length === bytes.length;
    if (!fits || new DataView(saved.buffer, saved.byteOffset).getInt32(0, true) !== SIGNATURE) {
      throw new Error("This is not a state that this version of diffcar saved. Give what save() returned.");
    }
    bytes.set(saved);
  }

  free() {
    if (Object.hasOwn(this.#owner, "heap")) release(this.#owner, this.#bytes.byteOffset, BYTES, "vehicle");
  }
}
