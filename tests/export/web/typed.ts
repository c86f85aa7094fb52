// Uses every declared call, so that the types and the code must agree.
// The test puts the README's examples before it, which make `json`, `car`, `driver` and `rival`.

import { Vehicle, WHEELS, type Request, type Vec3 } from "./diffcar/diffcar.js";
import { watchCar } from "./diffcar/watch.js";

const request: Request = "unflip", up: Vec3 = { x: 0, y: 1, z: 0 };
car.press(request);
car.furtherCasts = false;
car.spawn({ position: up, heading: { x: 1, y: 0, z: 0 }, speed_m_per_s: 3 });
car.load(json, (dials) => (dials.gearbox.ratios[dials.gearbox.ratios_count - 1] *= 0.9));
car.restore(car.save(car.save()));
car.writeBody();
car.forgetTuning();
const sizes: number[] = [car.mass.box_size.x, car.dials.tire.grip_scale.rear, car.poses.wheel[3].rotation.w, car.collider.friction()];
car.inputs.boost = 1;
car.inputs.hop = true;
car.trailer?.spawn();
sizes.push(WHEELS, car.wheels.length, car.trailer?.vehicle.hitch.max_angle_rad ?? 1);
car.free();

// Another engine: a plane, and a body that only moves along.
const vehicle = new Vehicle(json, { tick_hz: 100 }), { body, casts, hits, forces, mass } = vehicle;
vehicle.spawn({ x: 0, y: 0, z: 0 }, up);
vehicle.setDamage(0);
vehicle.forgetTuning();
vehicle.inputs.throttle = 1;
while (vehicle.ticks < 300 && vehicle.isDue(0.01)) {
  vehicle.getCasts();
  do casts.wheel.forEach(({ origin, radius }, i) => Object.assign(hits.wheel[i], { hit: true, distance: origin.y - radius, normal: up }));
  while (vehicle.nextCasts());
  vehicle.getProbes();
  vehicle.step();
  vehicle.trailer?.step();
  vehicle.getReactions();
  for (const axis of ["x", "y", "z"] as const) {
    body.velocity[axis] += (forces.force[axis] / mass.mass_kg + mass.gravity[axis]) / vehicle.world.tick_hz;
    body.position[axis] += body.velocity[axis] / vehicle.world.tick_hz;
  }
  vehicle.precess();
  vehicle.capSpin();
  vehicle.glance({ x: 0, y: 0, z: 0 });
}
sizes.push(vehicle.probes.wheel[0].end.z, -vehicle.reactions.wheel[0].force.y);
vehicle.orders.aside_m = 1;
vehicle.watch(driver, rival.vehicle);
vehicle.watch(driver, { center: left, heading, velocity: up, length: 4, width: 2 });
vehicle.drive(driver);
vehicle.timeLap(driver);
driver.place(up, 1);
sizes.push(driver.lap_s - driver.optimum_s, driver.length_m, -vehicle.timing.along_m);
driver.free();
const speed = body.velocity.z;
vehicle.unflip({ x: 0, y: 0, z: 0 }, up);
watchCar("car.json", (text) => vehicle.load(text), (fault) => fault?.length)();

function mistakes() {
  // @ts-expect-error
  vehicle.inputs.throtle = 1;
  // @ts-expect-error
  vehicle.inputs.shift_up = 1;
  // @ts-expect-error
  vehicle.press("boost");
  // @ts-expect-error
  vehicle.forces.wheel[4];
}

console.log(JSON.stringify({ sizes, speed }));
