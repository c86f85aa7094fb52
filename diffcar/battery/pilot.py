"""Driving skills that the maneuvers share."""

import dataclasses

import jax.numpy as jnp
from jax import Array

from diffcar.base.fusion import once
from diffcar.base.safe import Real, at_least, at_most, clip, lerp
from diffcar.base.units import RAD_PER_DEG, RAD_PER_S_PER_RPM
from diffcar.physics.gearbox import in_gear
from diffcar.physics.inputs import Inputs
from diffcar.physics.observe import Observation
from diffcar.physics.rig import Rig
from diffcar.physics.wheels import total
from diffcar.world.model import World

_HANDS_PER_S = 15.0
_FOOT_PER_S = 2.5
# Road wheel angle per unit of yaw rate error.
YAW_GAIN_S = 0.1
_TAP_S = 0.2


def steer_to(rig: Rig, seen: Observation, angle_rad: Array) -> Array:
    """The input that brings the wheels to an angle at the pilot's pace, whatever the car's lag."""
    lock = at_least(rig.steering.lock_at(seen["speed_m_per_s"]), 1e-3)
    rack = seen["steer_angle_deg"] * RAD_PER_DEG / lock
    move = (angle_rad / lock - rack) * -jnp.expm1(-_HANDS_PER_S * rig.tick_s)
    return clip(rig.steering.input_for(rack, move, seen["speed_m_per_s"]), -1.0)


def hold_lane(rig: Rig, seen: Observation) -> Array:
    """Countersteer, so that rounding error cannot grow into a spin on a straight."""
    return steer_to(rig, seen, -YAW_GAIN_S * RAD_PER_DEG * seen["yaw_rate_deg_per_s"])


def normal_load_n(rig: Rig, world: World, speed: Array) -> Array:
    weight = rig.chassis.mass_kg * world.gravity_m_per_s2 / jnp.hypot(1, world.grade_pct / 100)
    pressure = 0.5 * world.air_density_kg_per_m3 * speed**2
    return weight + pressure * total(rig.chassis.downforce_area_m2)


def road_load_n(rig: Rig, world: World, speed: Array) -> Array:
    """The force that holding a speed takes."""
    air = 0.5 * world.air_density_kg_per_m3 * rig.chassis.drag_area_m2 * speed**2
    climb = normal_load_n(rig, world, jnp.zeros_like(speed)) * world.grade_pct / 100
    return air + climb + rig.tire.rolling_resistance * normal_load_n(rig, world, speed)


def hold_speed(rig: Rig, world: World, seen: Observation, target: Array) -> Array:
    """The throttle that closes on a speed at the same pace in any car and gear."""
    speed, revs = seen["speed_m_per_s"], seen["rpm"] * RAD_PER_S_PER_RPM
    wanted = road_load_n(rig, world, speed) + _FOOT_PER_S * rig.chassis.mass_kg * (target - speed)
    gearing = in_gear(rig.gearbox.ratios, seen["gear"]) / rig.tire.radius_m
    closed = -rig.engine.braking_nms * revs * gearing
    opened = rig.engine.torque_nm(revs) * gearing * rig.arcade.boost_at(speed)
    return clip((wanted - closed) / at_least(opened - closed, 1.0))


def side_grip(rig: Rig, world: World) -> Array:
    """Each wheel's most side force over load, at its static load."""
    tire = rig.tire
    load = 4 * rig.chassis.weight_share * tire.quarter_weight_n
    return once(at_least(tire.most_grip(tire.lateral, load) * world.friction, 0.01))


def tapped(inputs: Inputs, binary: Real, time_s: Array, dt: float) -> Inputs:
    """Each input as taps that are full or nothing, with the same mean.

    The tick in which a tap ends gets the share that it was held, as any event inside a tick does.
    """
    start = time_s / _TAP_S % 1
    end = start + dt / _TAP_S

    def tap(value: Array) -> Array:
        duty = at_most(jnp.abs(value), 1.0)
        held = at_most(end, duty) - at_most(start, duty) + clip(end - 1, 0.0, duty)
        return lerp(value, jnp.sign(value) * held * (_TAP_S / dt), jnp.asarray(binary))

    analog = ("throttle", "brake", "steer", "handbrake")
    return dataclasses.replace(inputs, **{name: tap(getattr(inputs, name)) for name in analog})
