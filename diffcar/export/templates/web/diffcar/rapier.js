// A vehicle on a Rapier rigid body. rapier.d.ts describes each call.

import { Vehicle, WHEELS } from "./diffcar.js";
import { GroundFinder, bodyOf } from "./rapier-ground.js";
import { aimKingpin, gapOf, join, part } from "./rapier-hitch.js";
import { Traffic } from "./rapier-traffic.js";
import { TICK_RANGE_HZ } from "./structs.js";
import { NO_TURN, ZERO, copy, cross, dot, length, moved, scaled, turned, turnedBack, vec } from "./vectors.js";

const [SLOWEST_HZ, FASTEST_HZ] = TICK_RANGE_HZ;
const ASPHALT = { friction: 1, drag: 0, sinkage_m: 0 };
// A spawn looks for the ground from this far above its point, and an unflip this far under the car.
const [HEADROOM_M, SPAWN_REACH_M, UNFLIP_REACH_M] = [1, 1000, 5];
// A loose body is a wall only if it is this many times as heavy as the car, as a ferry is.
const WALL_MASSES = 10;
// A wall that moves over the ground faster than this gives no glance.
const WALL_DRIFT_M_PER_S = 1;
// Pushes are those of one upright, flat wall if this share of their sum is level and in one direction.
const SHEER = 0.97;
// A corner bears on a wall if it is this near, and would have reached it within the step.
const FLUSH_M = 0.2;
// If new dials or the game part the hitch by more than this, the trailer is set behind the car afresh.
const MOST_GAP_M = 0.5;
const TOWED = Symbol("towed");

// Kept between ticks, so that a tick makes no garbage of its own.
const [a, b, c, turn] = [vec(), vec(), vec(), { ...NO_TURN }];
const cast = { origin: vec(), direction: vec(), radius: 0, length: 0 };
const lastGround = Array.from({ length: WHEELS }, vec), axles = new Float64Array(WHEELS);

export class RapierCar {
  furtherCasts = true;
  wheels = [];
  driver = null;
  drivesItself = true;
  #RAPIER;
  #options;
  // Once made it stays, disabled while the dials have none, so that a rewind can bring it back.
  #trailer = null;
  // A snapshot from before the first has none, so there can be more, and a later snapshot may hold any one.
  #trailersMade = [];
  // Of a trailer: its car.
  #tower = null;
  #ground;
  #traffic;
  #surface;
  #lacksGyroscopics;
  // The body that each wheel stands on.
  #under = Array(WHEELS).fill(null);
  // What the body ends the step with, if it hits nothing.
  #free = vec();
  #freeSpin = vec();
  // What Rapier made of the rotation that it was last given. It rounds one anew, so a restored car
  // has the same bits only if each tick ends by giving it, and a save holds the one that was given.
  #rounded = { ...NO_TURN };
  #driven = false;
  #ticked = false;
  #struck = false;
  #wall = vec();
  // Whether a wall has pushed on the left of the center of mass, and on its right, and the sum of all pushes.
  #pushed = { left: false, right: false, total: 0 };
  #isWall = false;

  constructor(RAPIER, world, car, { isGround, carsAreGround = false, driver = null, surface, world: settings, [TOWED]: tower = null, ...place } = {}) {
    const up = settings?.up ?? { x: 0, y: 1, z: 0 };
    [this.#RAPIER, this.#options, this.#tower] = [RAPIER, { isGround, carsAreGround, surface }, tower];
    this.vehicle = tower?.vehicle.trailer ?? new Vehicle(car, { ...settings, ...follow(world, up, settings?.units_per_m ?? 1) });
    this.world = world;
    // The tick adds gravity itself.
    this.body = world.createRigidBody(RAPIER.RigidBodyDesc.dynamic().setCanSleep(false).setCcdEnabled(true).setGravityScale(0));
    // Rapier would average the box's friction and bounce with those of what it hits.
    const { Min, Max } = RAPIER.CoefficientCombineRule;
    const box = RAPIER.ColliderDesc.cuboid(1, 1, 1).setDensity(0).setFrictionCombineRule(Min).setRestitutionCombineRule(Max);
    this.collider = world.createCollider(box, this.body);
    (this.#traffic = Traffic.of(world)).add(this);
    const isCar = (body) => (carsAreGround ? body === this.#partner?.body : this.#traffic.has(body));
    this.#ground = new GroundFinder(RAPIER, this, (collider) => !isCar(bodyOf(collider)) && (isGround?.(collider) ?? true));
    this.#surface = surface;
    this.driver = driver;
    this.#lacksGyroscopics = RAPIER.version().startsWith("0.19.");
    if (tower) return;
    this.#fitBodies();
    try {
      this.spawn(place);
    } catch (error) {
      this.free();
      throw error;
    }
  }

  get inputs() { return this.vehicle.inputs; }
  get orders() { return this.vehicle.orders; }
  get timing() { return this.vehicle.timing; }
  get dials() { return this.vehicle.dials; }
  get mass() { return this.vehicle.mass; }
  get forces() { return this.vehicle.forces; }
  get poses() { return this.vehicle.poses; }
  get trailer() { return this.vehicle.trailer && this.#trailer; }
  get #partner() { return this.#tower ?? this.#trailer; }
  get #groundVelocity() { return this.vehicle.hits.wheel[this.wheels[0]].velocity; }

  get speed_m_per_s() {
    const { body, hits, world } = this.vehicle;
    copy(a, body.velocity);
    for (const i of this.wheels) moved(a, a, hits.wheel[i].velocity, -1 / this.wheels.length);
    return length(a) / world.units_per_m;
  }

  press(request) {
    this.vehicle.press(request);
  }

  load(car, edit) {
    this.#change(() => this.vehicle.load(car, edit));
  }

  tune(edit) {
    this.#change(() => this.vehicle.tune(edit));
  }

  #change(change) {
    const towed = this.trailer;
    this.#readBodies();
    change();
    this.#fitBodies();
    const { trailer } = this;
    if (!trailer) return;
    if (!towed || trailer.#isAstray()) return trailer.spawn();
    const { position } = trailer.vehicle.body;
    moved(position, position, gapOf(a, this.vehicle, trailer.vehicle), 1);
    trailer.writeBody();
  }

  forgetTuning() {
    this.vehicle.forgetTuning();
  }

  spawn({ position = ZERO, heading, speed_m_per_s = 0 } = {}) {
    if (this.#tower) return this.#spawnBehind();
    const { vehicle } = this, { up, units_per_m } = vehicle.world, ground = this.#ground;
    const numbers = [position, heading ?? ZERO].flatMap(({ x, y, z }) => [x, y, z]);
    if (![...numbers, speed_m_per_s].every(Number.isFinite)) {
      throw new Error("A spawn needs numbers. Give its position and its heading as {x, y, z}.");
    }
    // As it stays if there is no ground.
    vehicle.spawn(position, up, heading, speed_m_per_s);
    const from = moved(a, position, up, HEADROOM_M * units_per_m);
    if (ground.ray(from, scaled(b, up, -1), SPAWN_REACH_M * units_per_m, true)) {
      vehicle.spawn(ground.point, ground.normal, heading, speed_m_per_s);
      const carrier = bodyOf(ground.collider), { body } = vehicle;
      if (carrier) {
        const carried = carrier.velocityAtPoint(ground.point, a);
        moved(body.velocity, body.velocity, carried, 1);
        for (const hit of vehicle.hits.wheel) hit.velocity = carried;
        body.spin_rad_per_s = carrier.angvel(a);
      }
    }
    this.writeBody();
    this.trailer?.spawn();
  }

  #spawnBehind() {
    const tower = this.#tower;
    tower.#readBody();
    this.#standBehind((point, normal) => this.vehicle.spawn(point, normal));
    for (const hit of this.vehicle.hits.wheel) hit.velocity = tower.#groundVelocity;
  }

  /** On the car's plane, and then on the ground under the wheels that this gives. */
  #standBehind(stand) {
    const { vehicle } = this, { up, units_per_m } = vehicle.world, { body, mass } = this.#tower.vehicle, ground = this.#ground;
    stand(moved(a, body.position, turned(b, up, body.rotation), -mass.height), b);
    vehicle.getCasts();
    scaled(a, up, HEADROOM_M * units_per_m);
    for (const i of this.wheels) moved(a, a, vehicle.casts.wheel[i].origin, 1 / this.wheels.length);
    if (ground.ray(a, scaled(b, up, -1), UNFLIP_REACH_M * units_per_m, true)) stand(ground.point, ground.normal);
    this.writeBody();
  }

  #isAstray() {
    return length(gapOf(a, this.#tower.vehicle, this.vehicle)) > MOST_GAP_M * this.vehicle.world.units_per_m;
  }

  beforeStep() {
    const { vehicle, body, world, trailer } = this, step_s = world.timestep;
    if (trailer && trailer.body.isEnabled() !== body.isEnabled()) trailer.body.setEnabled(body.isEnabled());
    if (trailer && trailer.body.bodyType() !== body.bodyType()) trailer.body.setBodyType(body.bodyType(), true);
    // A frozen car's springs would wind up.
    if (!(this.#driven = step_s !== 0 && body.isDynamic() && body.isEnabled())) return;
    this.#followWorld();
    this.#readBodies();
    if (trailer?.#isAstray()) trailer.spawn();
    // In deep slow motion a tick lasts for several steps, and the body coasts through the rest of them.
    const isDue = vehicle.isDue(step_s);
    this.#drive(isDue, step_s);
    if (!trailer) return;
    trailer.#drive(isDue, step_s);
    aimKingpin(this, trailer);
  }

  #drive(isDue, step_s) {
    const { body } = this;
    this.#driven = true;
    if ((this.#ticked = isDue)) this.#tick(Math.max(step_s, 1 / FASTEST_HZ));
    copy(this.#free, body.linvel(a));
    copy(this.#freeSpin, body.angvel(a));
    this.#traffic.setCourse(this, step_s, this.#tower);
  }

  #tick(tick_s) {
    const { vehicle, body, world } = this, { forces } = vehicle;
    this.#feelGround();
    if (this.driver) this.#race();
    vehicle.step();
    vehicle.hits.impulse = 0;
    if (forces.unflip) this.#unflip();
    else this.#pushGround(tick_s);
    // Rapier would spread a force over its substeps, and the body would lag behind the model's by
    // a share of each tick. An impulse moves it alike for any number of them.
    body.applyImpulse(moved(a, scaled(a, forces.force, tick_s), gravityOf(world, b), body.mass() * tick_s), true);
    body.applyTorqueImpulse(scaled(a, forces.torque, tick_s), true);
  }

  #race() {
    const { vehicle, driver } = this;
    vehicle.timeLap(driver);
    if (!this.drivesItself) return;
    this.#traffic.watch(this, driver);
    vehicle.drive(driver);
  }

  afterStep() {
    if (!this.#driven) return;
    const { vehicle, body } = this, pushed = this.#pushed;
    this.#driven = this.#struck = pushed.left = pushed.right = false;
    pushed.total = 0;
    this.#traffic.endCourse(body);
    this.#readBody();
    copy(this.#wall, ZERO);
    this.world.contactPairsWith(this.collider, this.#onPair);
    if (this.#struck) this.#squareUp();
    if (this.#struck) vehicle.hits.impulse += body.mass() * length(moved(a, vehicle.body.velocity, this.#free, -1));
    if (this.#ticked && this.#lacksGyroscopics) vehicle.precess();
    vehicle.capSpin();
    if (this.#ticked || this.#struck) vehicle.glance(this.#wall);
    this.writeBody();
    this.#trailer?.afterStep();
  }

  save(into) {
    this.#readBodies();
    return this.vehicle.save(into);
  }

  restore(saved, world) {
    if (!world) {
      this.vehicle.restore(saved);
      this.#fitBodies();
      this.trailer?.writeBody();
      return this.writeBody();
    }
    if (!this.#isIn(world)) throw new Error("This world does not hold the car. Take its snapshot when you save the car.");
    this.vehicle.restore(saved);
    this.#moveInto(world);
    this.#trailer = this.#trailersMade.findLast((trailer) => trailer.#isIn(world)) ?? null;
    this.#trailer?.#moveInto(world);
  }

  #isIn(world) {
    const body = world.getRigidBody(this.body.handle);
    return body?.handle === this.body.handle && bodyOf(world.getCollider(this.collider.handle)) === body;
  }

  #moveInto(world) {
    const body = world.getRigidBody(this.body.handle), collider = world.getCollider(this.collider.handle);
    this.#traffic.remove(this.body);
    Object.assign(this, { world, body, collider, wheels: wheelsOf(this.mass) });
    (this.#traffic = Traffic.of(world)).add(this);
    this.#rounded = body.rotation(this.#rounded);
  }

  writeBody() {
    const { body } = this, ours = this.vehicle.body;
    body.setTranslation(ours.position, true);
    body.setRotation(ours.rotation, true);
    body.setLinvel(ours.velocity, true);
    body.setAngvel(ours.spin_rad_per_s, true);
    this.#rounded = body.rotation(this.#rounded);
  }

  free() {
    this.vehicle.free();
    this.#trailer?.#remove();
    this.#remove();
  }

  #remove() {
    this.#traffic.remove(this.body);
    // The game may have freed the world first.
    if (this.world.bodies?.get(this.body.handle) === this.body) this.world.removeRigidBody(this.body);
  }

  #fitBodies() {
    this.#fitBody();
    if (this.vehicle.trailer && !this.#trailer) {
      this.#trailersMade.push((this.#trailer = new RapierCar(this.#RAPIER, this.world, null, { ...this.#options, [TOWED]: this })));
    }
    if (!this.#trailer) return;
    part(this, this.#trailer);
    this.#trailer.body.setEnabled(Boolean(this.trailer));
    if (!this.trailer) return;
    this.#trailer.#fitBody();
    join(this.#RAPIER, this, this.#trailer);
  }

  #fitBody() {
    const { body, collider, mass } = this;
    this.wheels = wheelsOf(mass);
    collider.setHalfExtents(scaled(a, mass.box_size, 0.5));
    collider.clearShapeCache?.();
    collider.setTranslationWrtParent(mass.box_center);
    collider.setFriction(mass.friction);
    collider.setRestitution(mass.restitution);
    body.setAdditionalMassProperties(mass.mass_kg, ZERO, mass.inertia, NO_TURN, true);
    body.recomputeMassPropertiesFromColliders();
  }

  #followWorld() {
    const ours = this.vehicle.world, { tick_hz, gravity_m_per_s2 } = follow(this.world, ours.up, ours.units_per_m);
    if (tick_hz === ours.tick_hz && gravity_m_per_s2 === ours.gravity_m_per_s2) return;
    this.vehicle.tune(() => Object.assign(ours, { tick_hz, gravity_m_per_s2 }));
  }

  #readBodies() {
    this.#readBody();
    this.trailer?.#readBody();
  }

  #readBody() {
    const { body } = this, ours = this.vehicle.body;
    copy(ours.position, body.translation(a));
    const now = body.rotation(turn), last = this.#rounded;
    if (now.x !== last.x || now.y !== last.y || now.z !== last.z || now.w !== last.w) ours.rotation = now;
    copy(ours.velocity, body.linvel(a));
    copy(ours.spin_rad_per_s, body.angvel(a));
  }

  #feelGround() {
    const { vehicle } = this, { casts, hits, poses, body, world } = vehicle;
    vehicle.getCasts();
    for (const i of this.wheels) {
      const { origin, direction } = casts.wheel[i];
      axles[i] = dot(moved(a, body.position, origin, -1), direction) - dot(poses.wheel[i].position, world.up);
      copy(lastGround[i], hits.wheel[i].velocity);
    }
    this.#under.fill(null);
    do for (const i of this.wheels) this.#sweep(i);
    while ((this.#tower ?? this).furtherCasts && vehicle.nextCasts());
  }

  #sweep(i) {
    const ground = this.#ground, asked = this.vehicle.casts.wheel[i], hit = this.vehicle.hits.wheel[i];
    copy(cast.origin, asked.origin);
    copy(cast.direction, asked.direction);
    cast.radius = asked.radius;
    cast.length = asked.length;
    if (!(hit.hit = ground.sphere(cast, axles[i]))) return;
    const { collider, point, normal } = ground, carrier = bodyOf(collider);
    const surface = this.#surface?.(collider, point) ?? ASPHALT;
    this.#under[i] ??= carrier;
    hit.distance = ground.distance;
    copy(hit.normal, normal);
    hit.friction = surface.friction ?? ASPHALT.friction;
    hit.drag = surface.drag ?? ASPHALT.drag;
    hit.sinkage_m = surface.sinkage_m ?? ASPHALT.sinkage_m;
    if (!carrier || carrier.isFixed()) return void copy(hit.velocity, ZERO);

    copy(c, carrier.velocityAtPoint(point, c));
    // Along the last tick's chord, as the car moves. Along the tangent, it would creep on a turntable.
    moved(a, c, carrier.linvel(a), -1);
    moved(c, c, cross(a, carrier.angvel(b), a), -0.5 / this.vehicle.world.tick_hz);
    // A light body jumps at each push. A wheel that felt all of that would shake it ever harder.
    const share = carrier.isDynamic() ? this.#heft(carrier, point, normal, this.wheels.length) : 1;
    moved(hit.velocity, lastGround[i], moved(c, c, lastGround[i], -1), share);
  }

  #pushGround(tick_s) {
    let known = false;
    for (const i of this.wheels) {
      const carrier = this.#under[i];
      if (!carrier?.isDynamic()) continue;
      if (!known) this.vehicle.getReactions();
      known = true;
      const { point, force } = this.vehicle.reactions.wheel[i], size = length(force);
      if (!(size > 0)) continue;
      let wheels = 0;
      for (const each of this.#under) wheels += each === carrier;
      const share = this.#heft(carrier, point, scaled(c, force, 1 / size), wheels);
      carrier.applyImpulseAtPoint(scaled(c, force, share * tick_s), point, true);
    }
  }

  /** From 0 to 1: the share of a wheel's push that moves this body no faster than it moves the car. */
  #heft(carrier, point, direction, wheels) {
    const { x, y, z } = cross(a, moved(a, point, carrier.worldCom(a), -1), direction), m = carrier.effectiveWorldInvInertia();
    const turning = m.m11 * x * x + m.m22 * y * y + m.m33 * z * z + 2 * (m.m12 * x * y + m.m13 * x * z + m.m23 * y * z);
    return Math.min(1, this.wheels.length / (this.mass.mass_kg * (wheels * carrier.invMass() + turning)));
  }

  #unflip() {
    if (this.#tower) return this.#standBehind((point, normal) => this.vehicle.unflip(point, normal));
    const { vehicle } = this, ground = this.#ground, { up, units_per_m } = vehicle.world;
    if (!ground.ray(vehicle.body.position, scaled(b, up, -1), UNFLIP_REACH_M * units_per_m, true)) {
      // In the air, or lodged over a gap: it turns over where it is.
      vehicle.unflip(moved(a, vehicle.body.position, up, -this.mass.height), up);
    } else vehicle.unflip(ground.point, ground.normal);
    this.writeBody();
  }

  /**
   * Rapier answers a hit one corner at a time, and stops before they agree. But a flat wall that bears
   * on both sides of the car can only slow its turn, and its slide along the wall.
   */
  #squareUp() {
    const { body, world: { up } } = this.vehicle, { left, right, total } = this.#pushed;
    const squarely = length(cross(b, up, this.#wall));
    if (!(left && right && squarely > SHEER * total)) return;
    scaled(b, b, 1 / squarely);
    onlySlow(body.velocity, this.#free, b, dot(this.#groundVelocity, b));
    onlySlow(body.spin_rad_per_s, this.#freeSpin, up, 0);
  }

  #onPair = (other) => {
    const carrier = bodyOf(other), { body, world } = this.vehicle;
    if (carrier === this.#partner?.body) return;
    const drift = moved(a, carrier?.velocityAtPoint(body.position, a) ?? ZERO, this.#groundVelocity, -1);
    const loose = carrier?.isDynamic() && carrier.mass() < WALL_MASSES * this.mass.mass_kg;
    this.#isWall = !loose && length(drift) < WALL_DRIFT_M_PER_S * world.units_per_m;
    this.world.contactPair(this.collider, other, this.#onManifold);
  };

  // Rapier's own impulses are 0 on a mesh, and may be those of an earlier step. The change of velocity tells the push.
  #onManifold = (manifold, flipped) => {
    const contacts = manifold.numContacts(), { body, world: { up, units_per_m } } = this.vehicle;
    const normal = scaled(c, manifold.normal(c), flipped ? 1 : -1), push = dot(moved(a, body.velocity, this.#free, -1), normal);
    if (!(contacts && push > 0)) return;
    this.#struck = true;
    if (!this.#isWall) return;
    moved(this.#wall, this.#wall, normal, push);
    this.#pushed.total += push;
    const reach = Math.min(push * this.world.timestep, FLUSH_M * units_per_m);
    const left = turnedBack(c, cross(c, normal, up), body.rotation);
    for (let i = 0; i < contacts; i++) {
      if (manifold.contactDist(i) > reach) continue;
      const point = flipped ? manifold.localContactPoint2(i, a) : manifold.localContactPoint1(i, a);
      this.#pushed[dot(moved(a, point, this.mass.box_center, 1), left) > 0 ? "left" : "right"] = true;
    }
  };
}

const wheelsOf = (mass) => mass.has_wheel.flatMap((has, i) => (has ? [i] : []));

/** Keeps the part of `now` along an axis between what it was `before` and `rest`. */
function onlySlow(now, before, axis, rest) {
  const is = dot(now, axis), was = dot(before, axis);
  moved(now, now, axis, Math.min(Math.max(is, Math.min(was, rest)), Math.max(was, rest)) - is);
}

/** Rounded as in a snapshot, or a restored world would pull a little otherwise. */
function gravityOf({ gravity }, out) {
  out.x = Math.fround(gravity.x);
  out.y = Math.fround(gravity.y);
  out.z = Math.fround(gravity.z);
  return out;
}

const followed = { tick_hz: 0, gravity_m_per_s2: 0 };

/** Rounded as the vehicle holds them. */
function follow(world, up, units_per_m) {
  followed.tick_hz = Math.min(Math.fround(1 / world.timestep), FASTEST_HZ);
  if (!(followed.tick_hz >= SLOWEST_HZ)) {
    const given = Number(world.timestep.toPrecision(3));
    throw new Error(`world.timestep is ${given} s. Keep it from 0 to ${1 / SLOWEST_HZ} s, and take several steps in a long frame.`);
  }
  followed.gravity_m_per_s2 = Math.fround(-dot(gravityOf(world, b), up) / units_per_m);
  return followed;
}
