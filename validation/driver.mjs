// As driver.gd, in Rapier. It runs in the folder of an export for the web.

import RAPIER from "@dimforge/rapier3d-compat";
import { readFileSync } from "node:fs";
import { Driver, WORLD, init } from "./diffcar/diffcar.js";
import { RapierCar } from "./diffcar/rapier.js";
import { moved, turned, turnedBack, vec } from "./diffcar/vectors.js";

await Promise.all([RAPIER.init(), init()]);
const given = JSON.parse(process.argv[2]), origin = { x: given.origin[0], y: 0, z: given.origin[1] };
const yawed = (angle) => ({ x: 0, y: Math.sin(angle / 2), z: 0, w: Math.cos(angle / 2) });
const world = new RAPIER.World({ x: 0, y: -WORLD.gravity_m_per_s2, z: 0 });
world.timestep = 1 / WORLD.tick_hz;
world.createCollider(RAPIER.ColliderDesc.cuboid(2000, 1, 2000).setTranslation(0, -1, 0));

const driver = new Driver(readFileSync(given.driver, "utf8"), { origin, turn_rad: given.turn_rad });
const cars = given.cars.map(({ along_m, across, turn_rad, skill, drives }) => {
  const { left, right, heading } = driver.section(along_m), position = moved(vec(), right, moved(vec(), left, right, -1), (across + 1) / 2);
  const options = { position, heading: turned(heading, heading, yawed(turn_rad)), driver, surface: () => ({ friction: given.friction }) };
  const car = new RapierCar(RAPIER, world, readFileSync(given.car, "utf8"), options);
  [car.orders.skill, car.drivesItself] = [skill, drives];
  return car;
});

const logs = cars.map(() => ({ x: [], y: [], laps_s: [] }));
for (let tick = 0; tick < given.seconds * WORLD.tick_hz && cars[0].timing.laps !== given.laps; tick++) {
  for (const car of cars) car.beforeStep();
  world.step();
  for (const car of cars) car.afterStep();
  cars.forEach(({ vehicle: { body }, timing }, i) => {
    const log = logs[i], place = turnedBack(vec(), moved(vec(), body.position, origin, -1), yawed(given.turn_rad));
    log.x.push(place.z);
    log.y.push(place.x);
    if (timing.laps > log.laps_s.length) log.laps_s.push(timing.last_s);
  });
  for (const { left_m_per_s, yaw_rad_per_s } of given.upsets.filter(({ at_s }) => tick === Math.round(at_s * WORLD.tick_hz))) {
    const { body } = cars[0];
    body.setLinvel(moved(vec(), body.linvel(), turned(vec(), { x: 1, y: 0, z: 0 }, body.rotation()), left_m_per_s), true);
    body.setAngvel(moved(vec(), body.angvel(), { x: 0, y: 1, z: 0 }, yaw_rad_per_s), true);
  }
}
console.log(JSON.stringify(logs));
