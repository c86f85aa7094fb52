// The demo's loop: fixed ticks of physics, and frames drawn between the last two of them.

import RAPIER from "@dimforge/rapier3d-compat";
import { Driver, WORLD, init } from "../diffcar/diffcar.js";
import { RapierCar } from "../diffcar/rapier.js";
import { watchCar } from "../diffcar/watch.js";
import { CarModel } from "./car-model.js";
import { Controls } from "./controls.js";
import { say, showExtras, showFault, showGauges, showName } from "./hud.js";
import { Race } from "./race.js";
import { SkidMarks } from "./skid-marks.js";
import { Stage } from "./stage.js";
import { START, Track } from "./track.js";

// After a longer frame the game slows down, or catching up would make the next one longer still.
const LONGEST_FRAME_S = 0.25;
const LOST_BELOW_M = -20;
// With these pedals, the brake key reverses once the car has stopped.
const TWO_KEY = 1;

await Promise.all([RAPIER.init(), init()]);
const world = new RAPIER.World({ x: 0, y: -WORLD.gravity_m_per_s2, z: 0 });
world.timestep = 1 / WORLD.tick_hz;

const stage = new Stage(document.querySelector("canvas"));
const track = new Track(world), model = new CarModel(), trailerModel = new CarModel(), marks = new SkidMarks();
stage.scene.add(track, model, trailerModel, marks);
let car, race, driver, driverFault = null;
try {
  driver = await loadDriver(document.querySelector("meta[name=driver]")?.content);
} catch (error) {
  driverFault = `${error.message} There are no rivals.`;
}
/** The car and any trailer, each with its picture. */
const bodies = () => [[car, model], [car.trailer, trailerModel]].filter(([body]) => body);

const controls = new Controls((action) => {
  if (!car) return;
  if (action === "restart") restart();
  else if (action === "playground") race && ((race.visible = !race.visible), restart());
  else if (action === "camera") stage.nextView();
  else if (/^shift_(up|down)/.test(action) && !car.forces.manual) say("The gearbox is automatic. M makes it manual.");
  else car.press(action);
});

watchCar("car.json", (json) => {
  const running = Boolean(car);
  car ??= new RapierCar(RAPIER, world, json, { ...START, surface: (collider, point) => race?.surfaceAt(collider) ?? track.surfaceAt(collider, point) });
  car.load(json, (dials) => {
    dials.pedals.mapping = TWO_KEY;
    showName(JSON.parse(json).name);
  });
  for (const [body, picture] of bodies()) picture.fit(body, body !== car);
  const { boost, hop } = car.dials;
  showExtras((controls.has = { boost: boost.thrust_m_per_s2 > 0, hop: hop.speed_m_per_s > 0 || hop.drift_deg > 0 }));
  if (running) say("Loaded car.json.");
  if (driver && !race) {
    stage.scene.add((race = new Race(world, driver, json, car)));
    restart();
  }
  // For the browser's console.
  Object.assign(globalThis, { car, race });
}, (fault) => showFault(fault ? `${fault} ${car ? "The car drives on as it was." : "The demo waits for it."}` : driverFault));

async function loadDriver(file) {
  if (!file) return null;
  const response = await fetch(file);
  if (!response.ok) throw new Error(`${file}: the file is missing. Export the car again.`);
  try {
    return new Driver(await response.text());
  } catch (error) {
    throw new Error(`${file}: ${error.message}`);
  }
}

function restart() {
  track.reset();
  marks.wipe();
  track.visible = !race?.visible;
  car.spawn(track.visible ? START : race.restart());
  for (const [body, picture] of bodies()) picture.jump(body);
  stage.cut();
}

function tick() {
  controls.read(car.inputs);
  track.move(world.timestep);
  car.beforeStep();
  race?.beforeStep(world.timestep);
  world.step();
  car.afterStep();
  race?.afterStep();
  track.record();
  for (const [body, picture] of bodies()) {
    picture.record(body, body.forces.unflip);
    marks.record(body);
  }
  if (car.vehicle.body.position.y < LOST_BELOW_M) restart();
}

let last, owed = 0;
stage.renderer.setAnimationLoop((now) => {
  const elapsed = Math.min((now - (last ?? now)) / 1000, LONGEST_FRAME_S);
  last = now;
  if (car) {
    for (owed += elapsed; owed >= world.timestep; owed -= world.timestep) tick();
    track.show(owed / world.timestep);
    race?.show(owed / world.timestep);
    trailerModel.visible = Boolean(car.trailer);
    for (const [, picture] of bodies()) picture.show(owed / world.timestep);
    stage.follow(model, car, elapsed);
    showGauges(car);
  }
  stage.draw(elapsed);
});
