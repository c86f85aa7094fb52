"""What a game calls, in JAX. The docstrings become the comments of the generated code.

No physics is here: each function only carries values to the model's own, and back.
"""

import dataclasses

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from diffcar.base.safe_math import angle, at_least, at_most, clip, floats, pick, root
from diffcar.base.units import RAD_PER_DEG
from diffcar.base.vectors import Quaternion, Vec3
from diffcar.car import Car, Structure, assemble
from diffcar.car.paths import STATIC
from diffcar.car.towed import trailer_car
from diffcar.export import interface as game
from diffcar.export.boundary import Axes
from diffcar.export.dials import Dials
from diffcar.export.game_state import DynamicRig, Rig, State
from diffcar.export.records import Flag
from diffcar.export.sizes import SMALL
from diffcar.physics import REQUESTS, WHEELS, Inputs
from diffcar.physics.controls.input_mapping import held_share
from diffcar.physics.forces import Motion, vehicle_forces
from diffcar.physics.observe import read_vehicle
from diffcar.physics.spawn import settled_vehicle
from diffcar.physics.suspension.equilibrium import RestPose, rest_pose_on
from diffcar.physics.tires.contact import Contacts
from diffcar.world.cast import MIN_FACING

PEDALS = "throttle", "brake", "steer", "handbrake", "boost"
BUTTONS = "selector", "hop", *REQUESTS

_TURN = 2 * jnp.pi
# Ground this far below a contact's tangent has fallen away.
_DROP_M = 0.05
_GAUGES = (
    "gear", "manual", "rpm", "damage", "steering_torque_nm", "boost_left", "drift", "turbo",
    "regained_kj",
)  # fmt: skip


def car_of(dials: Dials) -> Car:
    """With stand-ins for what a car has compiled in. A `Structure` has the real ones."""
    return assemble({**dials, **dict.fromkeys(STATIC, (1.0, 1.0))})


def make_rig(dials: Dials, world: game.World, towed: Flag, wheels: int) -> Rig:
    car, shared = car_of(dials), (dials["tire.curve"], dials["engine.motors"])
    structure = Structure(*shared, 1, 1, 0, room=wheels // 2)
    if wheels > SMALL:
        front, rear = dials["chassis.axle_count"]
        own = Structure(*shared, front, rear, dials["trailer.axle_count"], structure.room)
        both = (trailer_car(car, own), vars(own.towed())), (car, vars(own))
        car, fields = jax.tree.map(lambda x, y: y if x is y else jnp.where(towed, x, y), *both)
        structure = Structure(**fields)
    gravity, density = world.gravity_m_per_s2, world.air_density_kg_per_m3
    steps = 1 / world.tick_hz, world.substeps
    parts = DynamicRig(car, gravity, density, *steps, structure)  # pyright: ignore[reportArgumentType, reportCallIssue]
    return Rig(parts, Axes.of(world), gravity, density, world.friction)


def get_mass(rig: Rig) -> game.Mass:
    """The body's mass properties and its box. Ask again after a change of dials."""
    chassis, hull, axes, units = rig.car.chassis, rig.car.hull, rig.axes, rig.axes.units_per_m
    return game.Mass(
        mass_kg=chassis.mass_kg,
        inertia=axes.sizes_out(chassis.inertia_kg_m2) * units**2,
        box_center=axes.length_out(hull.center_m),
        box_size=axes.sizes_out(hull.half_m) * (2 * units),
        restitution=hull.dials.restitution,
        friction=hull.dials.friction,
        height=chassis.com_height_m * units,
        wheel_radius=rig.car.tire.radius_m * units,
        gravity=axes.length_out(rig.gravity()),
        wheel_count=rig.car.axles.count,
        has_wheel=rig.has_wheel(),
        has_trailer=rig.tows(),
    )


def spawn(
    rig: Rig, ground: Vec3, normal: Vec3, heading: Vec3, speed_m_per_s: Array
) -> tuple[State, game.Body]:
    """A car over a point of the ground, with its springs settled and its wheels and gear to match.

    The normal is the ground's there, and the heading any vector along the nose. It needs no freeze.
    The speed is over the ground: if that moves, add its velocity to the body's.
    """
    stand, body = _standing(rig, ground, normal, rig.axes.direction_in(heading), speed_m_per_s)
    return settled(rig, stand, speed_m_per_s), body


def settled(rig: Rig, stand: RestPose, speed: Array) -> State:
    vehicle = settled_vehicle(rig.car, stand, rig.car.gearbox.settled(speed, speed), floats(0))
    return State.of(vehicle, stand.ahead * speed)


def unflip(rig: Rig, ground: Vec3, normal: Vec3, body: game.Body) -> game.Body:
    """Sets the body at rest on its wheels over a point of the ground, with the heading it had."""
    forward = rig.axes.body_in(body).orientation.frame().forward
    return _standing(rig, ground, normal, forward, floats(0))[1]


def _standing(
    rig: Rig, ground: Vec3, normal: Vec3, forward: Vec3, speed: Array
) -> tuple[RestPose, game.Body]:
    axes, zero, normal = rig.axes, floats(0), facing(rig, normal)
    stand = rest_pose_on(rig.car, rig.world(), zero, normal, angle(forward.y, forward.x), speed)
    return stand, game.Body(
        position=ground + axes.length_out(up() * stand.height_m),
        rotation=axes.rotation_out(stand.orientation),
        velocity=axes.length_out(stand.ahead * speed),
        spin_rad_per_s=Vec3(zero, zero, zero),
    )


def facing(rig: Rig, normal: Vec3) -> Vec3:
    """A game's normal in the model's axes, or straight up if nothing could stand on it."""
    normal = rig.axes.direction_in(normal).unit()
    return pick(normal.z > MIN_FACING, normal, up())


def up() -> Vec3:
    return Vec3(floats(0), floats(0), floats(1))


def get_casts(rig: Rig, body: game.Body) -> game.Casts:
    """The sphere that each wheel feels the ground with."""
    axes, struts = rig.axes, rig.car.suspension
    frame = axes.body_in(body).orientation.frame()
    return game.Casts(
        game.Cast(
            origin=body.position + axes.length_out(frame.to_world(rig.car.mounts_m())),
            direction=axes.direction_out(-frame.up),
            radius=struts.cast_radius_m * axes.units_per_m,
            length=_cast_length_m(rig) * axes.units_per_m,
        ),
        further=jnp.zeros((), int),
    )


def _cast_length_m(rig: Rig) -> Array:
    # Past full droop, so that a wheel knows the ground in the tick before it lands.
    return rig.car.suspension.reach_m + rig.car.tire.radius_m


def get_probes(rig: Rig, body: game.Body, hits: game.Hits) -> game.Probes:
    """In place of next_casts, for jumps alone: finds where in a tick the ground ends.

    For a wheel that has hit: if a ray from `above` to `end` finds no ground, its drop_share is the
    share of a ray from `end` to `start` that passes before it does. Else that is 0.
    """
    axes, hit, cast = rig.axes, hits.wheel, get_casts(rig, body).wheel
    normal, upward = hit.normal.unit(), axes.length_out(up())
    touch = cast.origin + cast.direction * hit.distance - normal * cast.radius
    path = (body.velocity - hit.velocity) * rig.car.tick_s
    ahead = touch + path - normal * path.dot(normal)
    above, depth = ahead + upward * rig.car.tire.radius_m, upward * _DROP_M
    return game.Probes(game.Probe(above, ahead - depth, touch - depth))


def to_model(rig: Rig, body: game.Body, hits: game.Hits) -> game.Motion:
    axes, hit, ours = rig.axes, hits.wheel, rig.axes.body_in(body)
    frame, zero = ours.orientation.frame(), floats(0)
    found = (
        hit.distance / axes.units_per_m,
        frame.to_body(axes.direction_in(hit.normal)).unit(),
        frame.to_body(axes.length_in(hit.velocity)),
        (hit.friction, hit.drag, hit.sinkage_m, hit.drop_share),
    )
    missed = _cast_length_m(rig), up(), Vec3(zero, zero, zero), (zero,) * 4
    # One NaN would stay in the state for good.
    sound = rig.car.axles.only_present(hit.hit & jnp.isfinite(sum(jax.tree.leaves(found)[:-1])))
    distance, normal, ground, surface = pick(sound, found, missed)
    point = rig.car.touch_m(distance, surface[2], normal)
    touches = sound & (normal.z > MIN_FACING)
    return game.Motion(
        velocity_m_per_s=frame.to_body(ours.velocity_m_per_s),
        spin_rad_per_s=ours.spin_rad_per_s,
        gravity_m_per_s2=frame.to_body(rig.gravity()),
        impulse_n_s=hits.impulse / axes.units_per_m,
        wheel=game.Contact(touches, distance, point, normal, ground, *surface),
    )


def compute_forces(
    rig: Rig, inputs: game.Inputs, motion: game.Motion, state: State
) -> tuple[State, game.Forces]:
    """The tick without the boundary, for a game that converts by itself.

    The force and the torque are then in SI and in the body's frame, like the motion. It does not
    ready the state for a glance.
    """
    car, wheel, dt = rig.car, motion.wheel, rig.car.tick_s
    velocity, spin = motion.velocity_m_per_s, motion.spin_rad_per_s
    gravity, density = motion.gravity_m_per_s2, rig.air_density_kg_per_m3
    contacts = Contacts(
        wheel.hit, wheel.distance_m, wheel.point_m, wheel.normal, wheel.ground_m_per_s,
        wheel.friction * rig.friction, wheel.drag, wheel.sinkage_m,
        clip(unless_nan(wheel.drop_share)),
    )  # fmt: skip
    impulse = at_least(unless_nan(motion.impulse_n_s), state.glance_n_s)
    deck = state.deck.after(car, contacts, state.vehicle.struts.load_n, spin)
    moving = Motion(velocity, spin, gravity, density, impulse, deck)
    velocity, spin = velocity - deck.velocity_m_per_s, spin - deck.spin_rad_per_s()
    # The dials may have lost the gear that the car was in.
    gear = at_most(state.vehicle.gears.gear, car.gearbox.shiftable)
    vehicle = eqx.tree_at(lambda vehicle: vehicle.gears.gear, state.vehicle, gear)
    found = vehicle_forces(car, vehicle, _inputs(inputs), moving, deck.under(contacts))

    # The hold after an unflip comes as a force, so that the game has no body to freeze.
    held = jnp.where(found.unflip, 1.0, held_share(found.state.driver, dt))
    # In the tick of the unflip itself, the game sets the body at rest in the world.
    sliding, spin = pick(found.unflip, (-deck.velocity_m_per_s, spin * 0.0), (velocity, spin))
    stop = held / dt
    stopping = (sliding * stop + gravity * held) * car.chassis.mass_kg
    force = found.wrench.force_n * (1 - held) - stopping
    torque = found.wrench.torque_nm * (1 - held) - spin.times(car.chassis.inertia_kg_m2) * stop

    seen = read_vehicle(car, found.state, velocity.x, root(velocity.x**2 + velocity.y**2))
    pedals = car.input_mapping.controls(found.state.driver, dt)
    slip_deg = jnp.stack([seen[f"slip_angle_{name}_deg"] for name in car.axles.names])
    tire = game.Tire(found.state.struts.load_n, found.slip_work_j, found.state.slip_ratio, slip_deg)
    turns = (state.roll_rad + found.state.wheels.rim_m_per_s * (dt / car.tire.radius_m)) / _TURN
    state = dataclasses.replace(
        state,
        vehicle=found.state,
        deck=deck,
        glance_n_s=floats(0),
        airborne=found.airborne,
        steer_rad=seen["steer_angle_deg"] * RAD_PER_DEG,
        roll_rad=(turns - jnp.floor(turns)) * _TURN,
    )
    gauges = {name: seen[name] for name in _GAUGES}
    return state, game.Forces(
        force, torque, found.unflip, pedals.throttle, pedals.brake, **gauges, wheel=tire
    )


def _inputs(given: game.Inputs) -> Inputs:
    return Inputs(
        **{name: unless_nan(getattr(given, name)) for name in PEDALS},
        **{name: getattr(given, name) for name in BUTTONS},
        **{f"grip_{wheel}": unless_nan(given.grip[i], 1) for i, wheel in enumerate(WHEELS)},
        **{f"park_{wheel}": unless_nan(given.park[i], 1) for i, wheel in enumerate(WHEELS)},
    )


def unless_nan(x: Array, usual: float = 0) -> Array:
    return jnp.where(jnp.isnan(x), usual, x)


def to_engine(
    rig: Rig, body: game.Body, state: State, forces: game.Forces
) -> tuple[State, game.Forces]:
    axes, ours = rig.axes, rig.axes.body_in(body)
    frame = ours.orientation.frame()
    force, torque = frame.to_world(forces.force), frame.to_world(forces.torque)
    gained = (force * (1 / rig.car.chassis.mass_kg) + rig.gravity()) * rig.car.tick_s
    free = ours.velocity_m_per_s * floats(~forces.unflip) + gained
    deck = frame.to_world(state.deck.velocity_m_per_s)
    twist = forces.torque.times(rig.car.chassis.inertia_kg_m2.map(jnp.reciprocal)) * rig.car.tick_s
    spin = ours.spin_rad_per_s * floats(~forces.unflip) + twist
    state = dataclasses.replace(state, free_m_per_s=free, free_rad_per_s=spin, deck_m_per_s=deck)
    return state, dataclasses.replace(
        forces, force=axes.length_out(force), torque=axes.turn_out(torque) * axes.units_per_m**2
    )


def set_damage(rig: Rig, damage: Array, state: State) -> State:
    """From 0, which is a full repair, to 1."""
    return eqx.tree_at(lambda state: state.vehicle.damage, state, clip(unless_nan(damage)))


def get_poses(rig: Rig, state: State) -> game.Poses:
    """Each wheel as of the last tick."""
    car = rig.car
    height = car.droop_m() + state.vehicle.struts.compression_m
    center = Vec3(car.chassis.wheel_x_m, car.chassis.wheel_y_m, height)
    steer = car.steering.wheel_angles_rad(state.steer_rad)
    turned = Quaternion.from_angles(steer, state.roll_rad, jnp.zeros_like(steer))
    return game.Poses(game.Pose(rig.axes.length_out(center), rig.axes.rotation_out(turned)))
