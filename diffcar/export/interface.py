"""What a game gives and gets. The text here becomes the comments of the generated code."""

from typing import Any

import equinox as eqx
from jax import Array

from diffcar.base.dial import Dial, declared
from diffcar.base.vectors import Vec3
from diffcar.export.records import Flag, Whole, told
from diffcar.world import model

UNITS_PER_M = Dial(1, "", (0.001, 10_000), "The engine's units of length in a meter")


def _wheels(doc: str = "Front left, front right, rear left, rear right", default: float = 0) -> Any:
    return told(doc, default, count=4)


def _as_in_a_file(name: str) -> Any:
    spec = declared(model.World)[name]
    return told(spec.meaning, dial=spec)


class Quat(eqx.Module):
    x: Array
    y: Array
    z: Array
    w: Array = told(default=1)


class World(eqx.Module):
    """The game's tick, gravity, unit and axes. The body has the same axes as the world."""

    tick_hz: Array = _as_in_a_file("tick_hz")
    substeps: Whole = _as_in_a_file("substeps")
    gravity_m_per_s2: Array = _as_in_a_file("gravity_m_per_s2")
    air_density_kg_per_m3: Array = _as_in_a_file("air_density_kg_per_m3")
    friction: Array = _as_in_a_file("friction")
    units_per_m: Array = told(UNITS_PER_M.meaning, dial=UNITS_PER_M)
    forward: Vec3 = told("Where the nose of a car with no rotation points; a unit vector")
    left: Vec3 = told("The driver's left. With the other two, it gives the handedness")
    up: Vec3 = told("Against gravity")


class Mass(eqx.Module):
    """How to set up the rigid body. Its origin is its center of mass."""

    mass_kg: Array = told()
    inertia: Vec3 = told("About the body's x, y and z, in kg units^2")
    box_center: Vec3 = told("Of the box that collides, in the body's frame")
    box_size: Vec3 = told("Its whole length along each axis")
    restitution: Array = told("Of that box")
    friction: Array = told("Of that box")
    height: Array = told("Of the center of mass above level ground, at rest")
    wheel_radius: Array = told()
    gravity: Vec3 = told("What the engine must apply. No force from here includes it")


class Body(eqx.Module):
    """The rigid body, in the world's frame."""

    position: Vec3 = told("Of the center of mass")
    rotation: Quat = told()
    velocity: Vec3 = told()
    spin_rad_per_s: Vec3 = told("Angular velocity")


class Inputs(eqx.Module):
    """What the driver asks for. A request acts once, as it turns true."""

    throttle: Array = told("0 to 1")
    brake: Array = told("0 to 1")
    steer: Array = told("From -1 (right) to 1 (LEFT), in every engine")
    handbrake: Array = told("0 to 1")
    selector: Whole = told(
        "1 drive, 0 neutral, -1 reverse. Two-key pedals reverse by themselves", 1
    )
    shift_up: Flag = told("In manual mode, like the next")
    shift_down: Flag = told()
    shift_mode: Flag = told("Between automatic and manual")
    unflip: Flag = told()
    grip: Array = _wheels("Multiplies each tire's grip", 1)
    park: Array = _wheels("Multiplies each wheel's handbrake and static hold", 1)


class Cast(eqx.Module):
    origin: Vec3 = told("Of the sphere's center")
    direction: Vec3 = told("A unit vector")
    radius: Array = told()
    length: Array = told()


class Casts(eqx.Module):
    """The spheres to sweep, in the world's frame."""

    wheel: Cast = _wheels()
    further: Whole = told("From next_casts: counts the further casts, and is 0 once none is left")


_FRICTION = "Multiplies tire grip: 1 on asphalt, and by default. At 0 the car cannot drive"
_DRAG = "Adds to the tire's rolling resistance"
_SINKAGE = "How deep the wheel sits in the surface"
_DROP = "Share of this tick after the ground ends, as at a ramp's lip; 0 if unknown"


class Hit(eqx.Module):
    hit: Flag = told("If false, the rest is not read")
    distance: Array = told("How far the sphere's center went")
    normal: Vec3 = told("From the touch toward the sphere's center")
    velocity: Vec3 = told("Of the ground there")
    friction: Array = told(_FRICTION, 1)
    drag: Array = told(_DRAG)
    sinkage_m: Array = told(_SINKAGE)
    drop_share: Array = told(_DROP)


class Hits(eqx.Module):
    """What the casts found, in the world's frame."""

    wheel: Hit = _wheels()
    impulse: Array = told("Size of what collisions gave the body in the last tick, in kg units/s")


class Probe(eqx.Module):
    above: Vec3 = told("Over the place where the wheel will be as the tick ends")
    end: Vec3 = told("Just under that place")
    start: Vec3 = told("Just under the wheel now")


class Probes(eqx.Module):
    """The ends of rays that find a ramp's lip, in the world's frame."""

    wheel: Probe = _wheels()


class Contact(eqx.Module):
    hit: Flag = told("False also for ground that the strut all but runs along")
    distance_m: Array = told("How far the sphere's center went")
    point_m: Vec3 = told("Of the touch, from the center of mass")
    normal: Vec3 = told("A unit vector. For a miss, use (0, 0, 1)")
    ground_m_per_s: Vec3 = told()
    friction: Array = told(_FRICTION, 1)
    drag: Array = told(_DRAG)
    sinkage_m: Array = told(_SINKAGE)
    drop_share: Array = told(_DROP)


class Motion(eqx.Module):
    """The body and its contacts as the model takes them, whatever the engine.

    All is in SI, and in the body's frame: x forward, y left and z up.
    """

    velocity_m_per_s: Vec3 = told()
    spin_rad_per_s: Vec3 = told()
    gravity_m_per_s2: Vec3 = told()
    impulse_n_s: Array = told("Size of what collisions gave the body in the last tick")
    wheel: Contact = _wheels()


class Tire(eqx.Module):
    load_n: Array = told()
    slip_work_j: Array = told("Rubbed away in this tick: for smoke, sound and ruts")
    slip_ratio: Array = told()
    slip_angle_deg: Array = told("Positive while sliding to the left")


class Forces(eqx.Module):
    """What a tick gives."""

    force: Vec3 = told("At the center of mass, in kg units/s^2. Apply it for the whole tick")
    torque: Vec3 = told("About the center of mass, in kg units^2/s^2")
    unflip: Flag = told("The driver has asked for it: set the body on its wheels, in this tick")
    throttle: Array = told("After the pedal mapping")
    brake: Array = told("After the pedal mapping")
    gear: Whole = told("-1 reverse, 0 neutral, or a forward gear from 1")
    manual: Flag = told("Whether the driver shifts")
    rpm: Array = told()
    damage: Array = told("0 to 1")
    wheel: Tire = _wheels()
    steering_torque_nm: Array = told("On the steering wheel, to the left: for force feedback")


class Pose(eqx.Module):
    position: Vec3 = told("Of the wheel's center")
    rotation: Quat = told("Steering and rolling. With none, the axle lies across the car")


class Poses(eqx.Module):
    """Where to draw the wheels, in the body's frame."""

    wheel: Pose = _wheels()
