import type {
  Body, Casts, Dials, Forces, Hitch, Hits, Inputs, Mass, Orders, Other, Poses, Probes, Reactions, Request, Section, Timing, Vec3, World,
} from "./structs.js";

export type * from "./structs.js";

/** The text of a car's JSON, or that text parsed. */
export type CarFile = string | object;
export type Edit = (dials: Dials, world: World) => void;

/** The world of the export, which a vehicle starts from. */
export const WORLD: Readonly<Omit<World, "units_per_m" | "forward" | "left" | "up">>;

/**
 * The slots in each array of wheels, of which `mass.has_wheel` tells those in use. An export of a vehicle with
 * more axles or a trailer has more slots, and runs every vehicle. Any other runs only four-wheelers.
 */
export const WHEELS: number;

/**
 * A second body, on the same calls as its car and after the car's. Its `step` takes the brakes from the car. Its
 * `spawn` and `unflip` set it straight behind the car's `body`, with its wheels on the given ground.
 */
export type Trailer = Omit<Vehicle, "trailer" | "orders" | "timing" | "watch" | "drive" | "timeLap" | "load" | "tune" | "forgetTuning" | "press" | "save" | "restore" | "free">;

/** Loads the WebAssembly once, by default from beside this file. Await it before making a vehicle. */
export function init(source?: string | URL | ArrayBuffer | ArrayBufferView | WebAssembly.Module): Promise<void>;

/** A driver that is tuned for one car on one track. Cars of that kind can share it. */
export class Driver {
  /**
   * From a .driver.json, as text or parsed. For a bad file it throws. The place is as for `place`, and
   * `world` has any other axes or units that the vehicles have.
   */
  constructor(file: CarFile, options?: { origin?: Vec3; turn_rad?: number; world?: Partial<World> });

  /** Its flying lap at full skill, and the car's fastest lap, both in diffcar. */
  readonly lap_s: number;
  readonly optimum_s: number;
  /** Of the track's center line. */
  readonly length_m: number;

  /** Puts the track's origin here, with its x axis turned so far to the left of the world's forward. */
  place(origin: Vec3, turn_rad?: number): void;
  /** The track this far past its start line, or before it: for laying a road, or a grid. */
  section(along_m: number): Section;
  /** Gives its memory back. Any later use throws. */
  free(): void;
}

/**
 * One car, for any engine. Each structure is a live view of the WebAssembly's memory: assigning to a
 * field copies the value in, and `{ ...body.position }` copies one out.
 *
 * In each tick, fill `body`, call `getCasts`, and fill the `hits` of the wheels in use until `nextCasts` is false. Call `step`,
 * apply `forces`, and let the engine step. Then fill `body` again, call `capSpin` and `glance`, and
 * give its velocities back to the engine.
 */
export class Vehicle {
  /** By default it is in meters, with y up and the nose along +z. It starts at rest over the origin. */
  constructor(car: CarFile, world?: Partial<World>);

  /** Change these two only inside `tune`. */
  readonly dials: Dials;
  readonly world: World;
  readonly mass: Readonly<Mass>;
  readonly body: Body;
  readonly inputs: Inputs;
  readonly casts: Readonly<Casts>;
  readonly probes: Readonly<Probes>;
  readonly hits: Hits;
  readonly forces: Readonly<Forces>;
  readonly reactions: Readonly<Reactions>;
  readonly poses: Readonly<Poses>;
  /** This body's end of the joint that the engine must make for a trailer. It changes with the dials. */
  readonly hitch: Readonly<Hitch>;
  /** While the dials have one. It is spawned and saved with the car, whose `step` throws if it is left behind. */
  readonly trailer: Trailer | null;
  /** For `drive`. */
  readonly orders: Orders;
  /** From `timeLap`, since the last spawn. */
  readonly timing: Readonly<Timing>;
  /** Steps since the last spawn. */
  readonly ticks: number;

  /**
   * Takes another car's dials, also while it drives, but keeps those that `tune` has set. Then it makes
   * the `edit`, which lasts until the next load. For a bad file it throws, and changes nothing.
   */
  load(car: CarFile, edit?: Edit): void;
  /** Changes dials or the world. For a value out of range it throws, and changes nothing. */
  tune(edit: Edit): void;
  /** Lets the next load replace the dials that `tune` has set. */
  forgetTuning(): void;
  /** Sets `body` over a point of the ground, with the springs settled and the gear to match. */
  spawn(ground: Vec3, normal?: Vec3, heading?: Vec3, speed_m_per_s?: number): void;
  /** Acts once in the coming ticks, however many or few of them this frame has. */
  press(request: Request): void;

  /** Before each `drive`, for each other car, trailer or obstacle: the driver follows it, or passes it. */
  watch(driver: Driver, other: Vehicle | Trailer | Other): void;
  /** Before `step`: fills `inputs` from `body` and `orders`. The driver finds its line by itself. */
  drive(driver: Driver): void;
  /** Once in a tick, whoever drives: fills `timing`. */
  timeLap(driver: Driver): void;

  /** For slow motion, where the engine's step is under the shortest tick: counts the step, and says whether to tick. */
  isDue(step_s: number): boolean;
  /** Fills `casts` from `body`. */
  getCasts(): void;
  /** After each sweep. While it is true, sweep the new `casts` into `hits` and call it again. */
  nextCasts(): boolean;
  /** Fills `probes`, which find a ramp's lip for a game that does not call `nextCasts`. */
  getProbes(): void;
  /** One tick. It fills `forces` and `poses`. */
  step(): void;
  /** After `step`: fills `reactions`, for ground that can be pushed. */
  getReactions(): void;
  /** If `forces.unflip` is set: sets `body` on its wheels over this point. */
  unflip(ground: Vec3, normal: Vec3): void;
  /** First after the engine's step, if the engine has no gyroscopic term. */
  precess(): void;
  /** After the engine's step: limits the spin of `body` in the air. */
  capSpin(): void;
  /** After each step of the engine, with the normal of a wall that the box hit, or else zeros. */
  glance(wall: Vec3): void;
  /** From 0, which is a full repair, to 1. */
  setDamage(damage: number): void;

  /** All of the vehicle, with its dials. Give it an earlier result to reuse that array. */
  save(into?: Uint8Array): Uint8Array;
  restore(saved: Uint8Array): void;
  /** Gives its memory back. Any later use throws. */
  free(): void;
}
