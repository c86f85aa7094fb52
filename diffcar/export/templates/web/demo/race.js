// Rivals of several skills on the driver's circuit, with the player last on the grid.

import RAPIER from "@dimforge/rapier3d-compat";
import * as THREE from "three";
import { RapierCar } from "../diffcar/rapier.js";
import { Board } from "./board.js";
import { CarModel } from "./car-model.js";
import { LAWN_M, Road, edgesOf } from "./road.js";

// From the front of the grid, so that each is harder to catch than the last.
const RIVALS = [
  { name: "Ace", skill: 1, color: "#b05ce6" },
  { name: "Expert", skill: 0.8, color: "#3a86f0" },
  { name: "Amateur", skill: 0.5, color: "#f2c01a" },
  { name: "Novice", skill: 0.2, color: "#35b055" },
];
const PLAYER = { name: "You", color: "#ff6a1f" };
const COUNTDOWN_S = 3;
// The second is a share of the track's width, from its middle.
const [GRID_GAP_M, GRID_ACROSS] = [4, 0.2];
// The playground ends before this, along z.
const PLAYGROUND_M = 450;
const NO_LIMIT_M_PER_S = 1000;

export class Race extends THREE.Group {
  /** Each has a name, a color and a car. The player's is the last. */
  entries;
  #driver;
  #road;
  #board;
  #player;
  #pictures = [];
  #wait_s = 0;

  /** The rivals keep these dials, since the driver suits the car as it was exported. */
  constructor(world, driver, json, player) {
    super();
    [this.#driver, this.#player] = [driver, player];
    this.#placeTrack();
    this.add((this.#road = new Road(world, driver)));
    const rivals = RIVALS.map(({ name, skill, color }, index) => {
      const car = new RapierCar(RAPIER, world, json, { ...this.#slot(index), driver, surface: (collider) => this.surfaceAt(collider) });
      car.orders.skill = skill;
      for (const body of [car, car.trailer].filter(Boolean)) {
        const picture = new CarModel(color);
        picture.fit(body, body !== car);
        this.#pictures.push([body, picture]);
        this.add(picture);
      }
      return { name, color, car };
    });
    Object.assign(player, { driver, drivesItself: false });
    this.entries = [...rivals, { ...PLAYER, car: player }];
    this.#board = new Board(driver, this.entries);
  }

  surfaceAt(collider) {
    return this.#road.surfaceAt(collider);
  }

  /** Puts the rivals on the grid, and gives the player's place on it. */
  restart() {
    this.#wait_s = COUNTDOWN_S;
    RIVALS.forEach((_, index) => this.entries[index].car.spawn(this.#slot(index)));
    for (const [body, picture] of this.#pictures) picture.jump(body);
    return this.#slot(RIVALS.length);
  }

  /** While it is hidden, its cars wait. */
  beforeStep(tick_s) {
    // A player who is ready need not wait.
    this.#wait_s = (this.#player.inputs.throttle > 0 ? Math.min(this.#wait_s, 0) : this.#wait_s) - tick_s;
    for (const { car } of this.entries.slice(0, -1)) {
      car.orders.most_m_per_s = this.#wait_s > 0 || !this.visible ? 0 : NO_LIMIT_M_PER_S;
      car.beforeStep();
    }
  }

  afterStep() {
    for (const { car } of this.entries.slice(0, -1)) car.afterStep();
    for (const [body, picture] of this.#pictures) picture.record(body, body.forces.unflip);
  }

  show(share) {
    for (const [, picture] of this.#pictures) picture.show(share);
    this.#board.show(this.visible, this.#wait_s);
  }

  /** Beyond the playground, with the player's place on the z axis and facing along it. */
  #placeTrack() {
    const { heading } = this.#slot(RIVALS.length), turn_rad = -Math.atan2(heading.x, heading.z);
    this.#driver.place({ x: 0, y: 0, z: 0 }, turn_rad);
    const nearest = new THREE.Box3().setFromPoints(edgesOf(this.#driver).flat()).min.z;
    this.#driver.place({ x: -this.#slot(RIVALS.length).position.x, y: 0, z: PLAYGROUND_M + LAWN_M - nearest }, turn_rad);
  }

  #slot(index) {
    const { mass, trailer } = this.#player, length = mass.box_size.z + (trailer?.mass.box_size.z ?? 0);
    const { left, right, heading } = this.#driver.section(-(index + 1) * (length + GRID_GAP_M));
    return { position: new THREE.Vector3().lerpVectors(left, right, 0.5 + (index % 2 ? 1 : -1) * GRID_ACROSS), heading };
  }
}
