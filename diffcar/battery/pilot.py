"""Driving skills that the maneuvers share."""

import dataclasses

import jax.numpy as jnp
from jax import Array

from diffcar.base.fusion import materialize
from diffcar.base.safe_math import Real, angle, at_least, at_most, clip, floats, lerp, smoothstep
from diffcar.base.units import RAD_PER_DEG, RAD_PER_S_PER_RPM, STANDARD_GRAVITY_M_PER_S2
from diffcar.battery.maneuver import CORNER_HEADROOM, Memory
from diffcar.battery.signals import per_wheel, share_above, shortfall_to
from diffcar.physics.controls.inputs import Inputs
from diffcar.physics.observe import Observation
from diffcar.physics.powertrain.gearbox import in_gear
from diffcar.physics.rig import Rig
from diffcar.physics.wheels import least, most, total
from diffcar.world.model import World
from diffcar.world.track import Spot

HANDS_PER_S = 15.0
_FOOT_PER_S = 2.5
# Road wheel angle per unit of yaw rate error.
YAW_GAIN_S = 0.1
_TAP_S = 0.2
_RELEASE_S = 0.1
# Following a line: a spring and damper toward it, and how far ahead its bend is read.
SPRING_PER_S2 = 3.0
DAMPER_PER_S = 3.0
PREVIEW_S = 0.25
_CRAWL_M_PER_S = 3.0
# An oversteering car gets at least this share of a neutral one's steering.
_LEAST_STEER_SHARE = 0.2
_MOST_USED = 0.98
# On a slippery road, a turn or a stop that should be gentle takes this share of the grip.
_GENTLE_SHARE = 0.62
# The rear axle slides from this slip angle: about twice that of a tire's most grip.
SLIDING_DEG = 15.0


def control_response(rig: Rig, world: World, seen: Observation) -> Observation:
    """How the car would answer its controls now. Worked out here, it is compiled once for all."""
    speed, revs = seen["speed_m_per_s"], seen["rpm"] * RAD_PER_S_PER_RPM
    lock = at_least(rig.steering.lock_at(speed), 1e-3)
    rack = seen["steer_angle_deg"] * RAD_PER_DEG / lock
    hands = -jnp.expm1(-HANDS_PER_S * rig.tick_s)
    gearing = in_gear(rig.gearbox.ratios, seen["gear"]) / rig.tire.radius_m
    closed = -rig.engine.braking_nms * revs * gearing
    opened = rig.engine.torque_nm(revs) * gearing * rig.arcade.boost_at(speed)
    limits = side_limits(rig, world, speed)
    return {
        "lock_rad": lock,
        "rack": rack,
        "left_gain": hands / rig.steering.gain_toward(1.0, rack, speed),
        "right_gain": hands / rig.steering.gain_toward(-1.0, rack, speed),
        "coasting_n": road_load_n(rig, world, speed) - closed,
        "throttle_n": at_least(opened - closed, 1.0),
        "front_limit": limits[0],
        "rear_limit": limits[2],
    }


def steer_to(seen: Observation, angle_rad: Array) -> Array:
    """The input that brings the wheels to an angle at the pilot's pace, whatever the car's lag."""
    move = angle_rad / seen["lock_rad"] - seen["rack"]
    gain = jnp.where(move < 0, seen["right_gain"], seen["left_gain"])
    return clip(seen["rack"] + move * gain, -1.0)


def hold_lane(seen: Observation) -> Array:
    """Countersteer, so that rounding error cannot grow into a spin on a straight."""
    return steer_to(seen, -YAW_GAIN_S * RAD_PER_DEG * seen["yaw_rate_deg_per_s"])


def normal_load_n(rig: Rig, world: World, speed: Array) -> Array:
    weight = rig.chassis.mass_kg * world.gravity_m_per_s2 / jnp.hypot(1, world.grade_pct / 100)
    pressure = 0.5 * world.air_density_kg_per_m3 * speed**2
    return weight + pressure * total(rig.chassis.downforce_area_m2)


def road_load_n(rig: Rig, world: World, speed: Array) -> Array:
    """The force that holding a speed takes."""
    air = 0.5 * world.air_density_kg_per_m3 * rig.chassis.drag_area_m2 * speed**2
    climb = normal_load_n(rig, world, jnp.zeros_like(speed)) * world.grade_pct / 100
    return air + climb + rig.tire.rolling_resistance * normal_load_n(rig, world, speed)


def hold_speed(rig: Rig, seen: Observation, target: Real) -> Array:
    """The throttle that closes on a speed at the same pace in any car and gear."""
    return clip(_wanted_n(rig, seen, target) / seen["throttle_n"])


def brake_to(rig: Rig, seen: Observation, target: Real) -> Array:
    """The brake that does the same."""
    return clip(-_wanted_n(rig, seen, target) / pedal_n(rig))


def pedal_n(rig: Rig) -> Array:
    return at_least(total(rig.brakes.pedal_nm), 1.0) / rig.tire.radius_m


def tires_forward_g(rig: Rig, seen: Observation) -> Array:
    return total(per_wheel(seen, "tire_forward_{}_n")) / (4 * rig.tire.quarter_weight_n)


def _wanted_n(rig: Rig, seen: Observation, target: Real) -> Array:
    lacking = target - seen["speed_m_per_s"]
    return seen["coasting_n"] + _FOOT_PER_S * rig.chassis.mass_kg * lacking


def side_grip(rig: Rig, world: World) -> Array:
    """Each wheel's most side force over load, at its static load."""
    grip = rig.tire.most_grip(rig.tire.lateral, _static_load_n(rig))
    return materialize(at_least(grip * world.friction, 0.01))


def axle_peaks(rig: Rig) -> Array:
    """The tangent of the slip angle of the most grip, at the front and at the rear."""
    peaks = rig.tire.peak_tangent(_static_load_n(rig))
    return jnp.stack([peaks[0], peaks[-1]])


def peak_slips_deg(rig: Rig) -> Array:
    return jnp.arctan(axle_peaks(rig)) / RAD_PER_DEG


def _static_load_n(rig: Rig) -> Array:
    return 4 * rig.chassis.weight_share * rig.tire.quarter_weight_n


def tap_begins(time_s: Array, dt: float) -> Array:
    """Whether the next tick is the first of a tap."""
    return (time_s + dt / 2) % _TAP_S < dt


def as_taps(inputs: Inputs, binary: Real, time_s: Array, dt: float) -> Inputs:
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


def side_limits(rig: Rig, world: World, speed: Array) -> Array:
    """The most side acceleration that each wheel's axle holds."""
    load = at_least(normal_load_n(rig, world, speed) / rig.chassis.mass_kg, 0.1)
    return side_grip(rig, world) * load


def slip_per_turning(rig: Rig, limits: Array, turning: Array) -> Array:
    """Each axle's slip angle over this side acceleration, read backward from its parabola."""
    limits = jnp.stack([limits[0], limits[-1]])
    used = at_most(jnp.abs(turning) / limits, _MOST_USED)
    return materialize(axle_peaks(rig) / (limits * (1 + jnp.sqrt(1 - used))))


def axle_limits(seen: Observation) -> Array:
    return jnp.stack([seen["front_limit"], seen["rear_limit"]])


def turn_angle_rad(rig: Rig, limits: Array, speed: Array, turning: Array) -> Array:
    """The front wheels' angle for a steady side acceleration, by the bicycle model."""
    slips = slip_per_turning(rig, limits, turning)
    neutral = rig.chassis.wheelbase_m() / speed**2
    steer = turning * at_least(neutral + slips[0] - slips[1], _LEAST_STEER_SHARE * neutral)
    return steer / (1 - rig.steering.wheel_share[2])


def hold_turn(rig: Rig, seen: Observation, speed: Array, turning: Array) -> tuple[Array, Array]:
    """The wheels' angle that holds a side acceleration, and the angle that it still lacks."""
    steady = turn_angle_rad(rig, axle_limits(seen), speed, turning)
    error = turning / speed - seen["yaw_rate_deg_per_s"] * RAD_PER_DEG
    return steady + YAW_GAIN_S * error, steady * error * speed / turning


def geared_speed(rig: Rig) -> Array:
    """Where the limiter or the governor ends the drive."""
    return at_most(rig.gearbox.redline_m_per_s[-1], rig.governor.top_m_per_s)


def cornering_speed(rig: Rig, wanted: Real) -> Array:
    """That speed, or the most that leaves the outer wheels clear of the limiter and governor."""
    return at_most(wanted, geared_speed(rig) / CORNER_HEADROOM)


def within_grip(rig: Rig, world: World, speed: Array, wanted_g: Real) -> Array:
    """That acceleration, in m/s², or less where the weaker axle would have little to spare."""
    most = _GENTLE_SHARE * least(side_limits(rig, world, speed))
    return at_most(wanted_g * STANDARD_GRAVITY_M_PER_S2, most)


def side_speed_m_per_s(seen: Observation, ahead_m: Array) -> Array:
    """To the left, of a point of the car this far ahead of its center of mass."""
    aside = seen["speed_m_per_s"] * jnp.sin(seen["sideslip_deg"] * RAD_PER_DEG)
    return aside + seen["yaw_rate_deg_per_s"] * RAD_PER_DEG * ahead_m


def rear_slip_deg(rig: Rig, seen: Observation) -> Array:
    """The size of the rear axle's slip angle. Past 90° the car goes backward."""
    aside = side_speed_m_per_s(seen, rig.chassis.wheel_x_m[2])
    return angle(jnp.abs(aside), seen["forward_m_per_s"]) / RAD_PER_DEG


def drift_m_per_s(seen: Observation, heading_rad: Real) -> Array:
    """Speed to the left of a heading."""
    course = (seen["yaw_deg"] + seen["sideslip_deg"]) * RAD_PER_DEG
    return seen["speed_m_per_s"] * jnp.sin(course - heading_rad)


def follow_line(
    rig: Rig, seen: Observation, here: Spot, curvature: Array
) -> tuple[Array, Array, Array]:
    """The steering that keeps to a line, and how far the car is along it from `here`, and off it.

    The `curvature` is the line's a moment ahead.
    """
    speed = at_least(seen["speed_m_per_s"], _CRAWL_M_PER_S)
    sin, cos = jnp.sin(here.heading_rad), jnp.cos(here.heading_rad)
    x, y = seen["x_m"] - here.x_m, seen["y_m"] - here.y_m
    along, off = materialize((x * cos + y * sin, y * cos - x * sin))
    pull = SPRING_PER_S2 * off + DAMPER_PER_S * drift_m_per_s(seen, here.heading_rad)
    turning = materialize(speed**2 * curvature - pull)
    error = turning / speed - seen["yaw_rate_deg_per_s"] * RAD_PER_DEG
    steer = turn_angle_rad(rig, axle_limits(seen), speed, turning) + YAW_GAIN_S * error
    return steer_to(seen, steer), along, off


def until(time_s: Real, rig: Rig, seen: Observation) -> Array:
    """The share of the next tick that lies before a time."""
    return clip((time_s - seen["time_s"]) / rig.tick_s)


def swing_memory() -> Memory:
    return dict.fromkeys(("most_deg", "past_s", "slid_deg"), floats(0))


def swing(rig: Rig, memory: Memory, seen: Observation, turn_deg: Real) -> Memory:
    """The most that the car has turned and slid, and the time since the turn passed an angle."""
    most = at_least(memory["most_deg"], seen["yaw_deg"])
    past = memory["past_s"] + rig.tick_s * share_above(memory["most_deg"], most, turn_deg, 0.01)
    # At a crawl, the direction of travel is only noise.
    slip = rear_slip_deg(rig, seen) * smoothstep(seen["speed_m_per_s"] - 1)
    return materialize(
        {"most_deg": most, "past_s": past, "slid_deg": at_least(memory["slid_deg"], slip)}
    )


def released(past_s: Array, fade_s: float = _RELEASE_S) -> Array:
    """From 0 to 1. A sharp change of input would leave the gradient blind to its timing."""
    return smoothstep(past_s / fade_s)


def swing_shortfall(memory: Memory, turn_deg: Real) -> Array:
    """Above 0 for a swing that stopped short of an angle, or drove round to it with no slide."""
    return shortfall_to(memory["most_deg"], turn_deg) + shortfall_to(
        memory["slid_deg"], SLIDING_DEG
    )


def driven_slip(rig: Rig, seen: Observation) -> Array:
    """The largest slip ratio of a driven wheel."""
    return most(jnp.where(rig.differential.share > 0, per_wheel(seen, "slip_ratio_{}"), 0.0))
