import type Rapier from "@dimforge/rapier3d-compat";
import type { CarFile, Driver, Edit, Hit, Request, Trailer, Vec3, Vehicle, World } from "./diffcar.js";

export interface Place {
  /** The car stands on the first ground under this point, or up to 1 m over it. */
  position?: Vec3;
  /** Any vector along the nose. */
  heading?: Vec3;
  /** Over the ground, which may itself move. */
  speed_m_per_s?: number;
}

export type Surface = Partial<Pick<Hit, "friction" | "drag" | "sinkage_m">>;

export interface Options extends Place {
  /** What a wheel rolls on at this point. The default is asphalt, whatever the collider's own friction. */
  surface?(collider: Rapier.Collider, point: Vec3): Surface | null | undefined;
  /** False for what the wheels should pass through. They never feel sensors, walls or their own car. */
  isGround?(collider: Rapier.Collider): boolean;
  /** Lets the wheels climb on other cars, as a monster truck's do. */
  carsAreGround?: boolean;
  driver?: Driver;
  /** Other axes, units or air. The tick rate and gravity always follow Rapier's world. */
  world?: Partial<Omit<World, "tick_hz" | "gravity_m_per_s2">>;
}

/** Its car steps, spawns, unflips, saves and frees it. The two do not collide, nor feel each other with their wheels. */
export interface RapierTrailer extends Pick<RapierCar, "world" | "body" | "collider" | "dials" | "mass" | "forces" | "poses" | "wheels" | "speed_m_per_s"> {
  readonly vehicle: Trailer;
  /** Sets it straight behind its car, at the car's speed. */
  spawn(): void;
}

/** A car in a Rapier world. Call `beforeStep` and `afterStep` around each `world.step()`. */
export class RapierCar {
  constructor(RAPIER: typeof Rapier, world: Rapier.World, car: CarFile, options?: Options);

  readonly vehicle: Vehicle;
  readonly world: Rapier.World;
  /** Its origin is the center of mass. Leave its gravity scale at 0: `beforeStep` adds gravity. It also sets the soft CCD. */
  readonly body: Rapier.RigidBody;
  /** The car's box. The wheels feel what both its collision groups and its solver groups meet. */
  readonly collider: Rapier.Collider;
  readonly inputs: Vehicle["inputs"];
  /** While it has one, that sets `inputs` in each tick, keeps clear of the world's other cars, and fills `timing`. */
  driver: Driver | null;
  /** Turn it off for a player's car: its `driver` then only times the laps. */
  drivesItself: boolean;
  /** The driver's skill, and any lane or speed limit. */
  readonly orders: Vehicle["orders"];
  readonly timing: Vehicle["timing"];
  readonly dials: Vehicle["dials"];
  readonly mass: Vehicle["mass"];
  /** Gear, rpm, steering torque, and each tire's load and slip, as of the last tick. */
  readonly forces: Vehicle["forces"];
  /** Where to draw the wheels, in the body's frame. */
  readonly poses: Vehicle["poses"];
  /** The slots of `poses.wheel` and `forces.wheel` that are in use. */
  readonly wheels: readonly number[];
  /** While the dials have one. It is enabled and frozen with the car's body, and follows when that is moved far. */
  readonly trailer: RapierTrailer | null;
  /** Over the ground. */
  readonly speed_m_per_s: number;
  /** Turn it off for a distant car: each wheel then casts once a tick, and may miss a ridge. */
  furtherCasts: boolean;

  /** It does nothing while the body is disabled or not dynamic, or the timestep is 0. It throws for one over 1/20 s. */
  beforeStep(): void;
  afterStep(): void;
  /** Acts once in the coming ticks, however many or few of them this frame has. */
  press(request: Request): void;
  spawn(place?: Place): void;
  /**
   * Takes another car's dials, also while it drives, but keeps those that `tune` has set. Then it makes
   * the `edit`, which lasts until the next load. For a bad file it throws, and changes nothing.
   */
  load(car: CarFile, edit?: Edit): void;
  /** Changes dials. For a value out of range it throws, and changes nothing. */
  tune(edit: Edit): void;
  /** Lets the next load replace the dials that `tune` has set. */
  forgetTuning(): void;
  /** Between ticks: all of the car, with its dials. Give it an earlier result to reuse that array. */
  save(into?: Uint8Array): Uint8Array;
  /** Puts the car back. With the world from a snapshot of the same tick, it moves into that world. */
  restore(saved: Uint8Array, world?: Rapier.World): void;
  /** Moves Rapier's body to `vehicle.body`. */
  writeBody(): void;
  /** Removes the body, and gives the vehicle's memory back. No rewind brings the car back. */
  free(): void;
}
