"""A driver for one tick: it follows a racing line, and finds its way back to it.

It only produces inputs. It holds no table, so a game passes it the two waypoints around the car.
"""

import dataclasses
import math

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from diffcar.base.fusion import materialize
from diffcar.base.safe_math import (
    Real,
    angle,
    at_least,
    at_most,
    clip,
    floats,
    lerp,
    root,
    smoothstep,
)
from diffcar.base.shapes import Scalar
from diffcar.base.units import STANDARD_GRAVITY_M_PER_S2
from diffcar.physics import Inputs, Rig, least
from diffcar.physics.body.chassis import Body
from diffcar.physics.forces import VehicleState
from diffcar.physics.wheels import most

_CRAWL_M_PER_S = 3.0
# The steepest angle at which it heads back to the line.
_APPROACH_RAD = 0.5
# It slows to this speed as it heads away from the line by these angles, or is this far off it.
_LOST_M_PER_S, _LOST_RAD, _LOST_M = 5.0, (0.35, 1.0), (3.0, 12.0)
# From farther off it hurries back, at a speed that this much braking sheds on the way.
_RETURN_M_PER_S2 = 3.0
# It backs away after standing for so long, and for as long again.
_STUCK_M_PER_S, _STUCK_S = 0.4, 1.5
_TOPPLED_UP = 0.5
# With no skill, it uses these shares of the grip and of the throttle.
_NOVICE_GRIP, _NOVICE_THROTTLE = 0.55, 0.7
# Beside the line: how fast it moves over, how far it stays from an edge, and the grip it spares.
_ASIDE_M_PER_S, _ASIDE_MARGIN_M, _ASIDE_GRIP_PER_M = 1.5, 1.2, 0.05
# It learns of a change of grip over this time. It trusts little more, since brakes have limits.
_FEEL_S, _MOST_GRIP = 0.3, 1.02
# It lets the car run this far wide before it lifts.
_WIDE_M = 0.3
# A waypoint's steering is for a car at the limit. It fades below this share of the usual turning.
_TRIM_SHARE = 0.95
_NO_LIMIT_M_PER_S = 1000.0


class Waypoint(eqx.Module):
    """A place on the racing line, and what to do there."""

    x_m: Scalar
    y_m: Scalar
    curvature_per_m: Scalar
    speed_m_per_s: Scalar  # the pedals work toward it; on a straight it is out of reach
    steer_rad: Scalar  # added to what the curvature needs
    left_m: Scalar  # to the edge, like the next
    right_m: Scalar
    grip: Scalar  # of the tires on the ground that this was tuned for
    usual_m_per_s: Scalar  # the speed that the car then had here


class Gains(eqx.Module):
    """How hard the driver answers each error. All are positive, and are tuned for the car."""

    line_per_s: Real = 1.2  # closing speed for each meter off the line
    course_per_s: Real = 3.0  # turn rate for each radian off course
    yaw_s: Real = 0.12  # steering for each rad/s of turn rate that is lacking
    learning: Real = 0.3  # and how fast, in rad/s, that adds to what it holds
    forgetting_per_s: Real = 1.5
    # Steering for a turn that takes all the grip: a part that grows with it, and a late one.
    understeer_rad: Real = 0.03
    limit_rad: Real = 0.03
    preview_s: Real = 0.15
    trim_fade: Real = 2.0  # of the waypoints' steering, for each share of grip that it spares
    hands_per_s: Real = 15.0
    front_slip: Real = 1.4  # the most that it steers the front tires to, in peak slips
    throttle_s_per_m: Real = 0.5
    brake_s_per_m: Real = 0.4
    wide_per_s: Real = 1.0  # speed given up for each meter that the car runs wide
    # How fast it eases a pedal for each peak slip past an onset, which is in peak slips too.
    wheelspin: Real = 0.1
    wheelspin_onset: Real = 1.0
    lockup: Real = 0.1
    slide_throttle: Real = 0.7
    slide_brake: Real = 0.7
    slide_onset: Real = 0.7
    countersteer_rad: Real = 0.05


class Orders(eqx.Module):
    """What a game asks of the driver."""

    skill: Real = 1.0  # from 0 to 1
    aside_m: Real = 0.0  # to the left of the line, as far as the edges allow
    most_m_per_s: Real = _NO_LIMIT_M_PER_S


class Mind(eqx.Module):
    """What the driver carries from tick to tick."""

    waypoint: Scalar  # the one behind the car, counted on over the laps
    aside_m: Real = 0.0
    grip_share: Real = 1.0  # of the waypoints'
    held_rad: Real = 0.0  # the steering that it has found the car to lack
    stuck_s: Real = 0.0  # negative while it backs away


class Seen(eqx.Module):
    """What the driver knows of its car."""

    x_m: Scalar
    y_m: Scalar
    nose_x: Scalar
    nose_y: Scalar
    up_z: Scalar
    forward_m_per_s: Scalar
    left_m_per_s: Scalar
    yaw_rate_rad_per_s: Scalar
    rack: Scalar
    most_slip_ratio: Scalar
    least_slip_ratio: Scalar
    friction: Scalar  # of the ground, less what damage has cost
    manual: Scalar
    requests: Scalar  # not 0 if a button was down in the last tick

    @staticmethod
    def of(rig: Rig, body: Body, vehicle: VehicleState, friction: Real) -> "Seen":
        frame, slips = materialize(body.orientation.frame()), vehicle.slip_ratio
        velocity = frame.to_body(body.velocity_m_per_s)
        return Seen(
            body.position_m.x, body.position_m.y, frame.forward.x, frame.forward.y, frame.up.z,
            velocity.x, velocity.y, body.spin_rad_per_s.z, vehicle.rack, most(slips), least(slips),
            friction * (1 - rig.damage.dials.grip_loss * vehicle.damage),
            floats(rig.gearbox.is_manual(vehicle.gears)), vehicle.driver.requests,
        )  # fmt: skip


class Place(eqx.Module):
    """Where the car is, as seen from the line between two waypoints."""

    line: Waypoint  # abreast of the car
    share: Scalar  # of the way from one to the other
    span_m: Scalar
    off_m: Scalar  # to the left
    course_rad: Scalar  # to the left


def drive(
    rig: Rig, gains: Gains, orders: Orders, behind: Waypoint, ahead: Waypoint, seen: Seen,
    mind: Mind,
) -> tuple[Inputs, Mind]:  # fmt: skip
    """The next inputs. `behind` is the waypoint `mind.waypoint`, and `ahead` the next."""
    place, dt = place_between(behind, ahead, seen), rig.tick_s
    line, forward, skill = place.line, seen.forward_m_per_s, clip(orders.skill)
    speed = at_least(jnp.abs(forward), _CRAWL_M_PER_S)
    left, right = (at_least(x - _ASIDE_MARGIN_M, 0.0) for x in (line.left_m, line.right_m))
    move = clip((orders.aside_m - mind.aside_m) / (_ASIDE_M_PER_S * dt), -1.0)
    aside = clip(mind.aside_m + move * _ASIDE_M_PER_S * dt, -right, left)
    felt = at_most(seen.friction * side_grip(rig) / line.grip, _MOST_GRIP)
    grip = lerp(mind.grip_share, felt, floats(dt / _FEEL_S))
    pace = grip * lerp(_NOVICE_GRIP, 1.0, skill) / (1 + _ASIDE_GRIP_PER_M * jnp.abs(aside))

    off = place.off_m - aside
    approach = clip(gains.line_per_s * off / speed, -_APPROACH_RAD, _APPROACH_RAD)
    tightening = (ahead.curvature_per_m - behind.curvature_per_m) / place.span_m
    curvature = line.curvature_per_m + gains.preview_s * speed * tightening
    curvature -= gains.course_per_s * (place.course_rad + approach) / speed
    spared = _TRIM_SHARE - (forward / line.usual_m_per_s) ** 2 / at_least(grip, 0.01)
    trim = line.steer_rad * clip(1 - gains.trim_fade * spared)
    most_turning = line.grip * at_least(grip, 0.01) * STANDARD_GRAVITY_M_PER_S2
    steer, held = _steer(rig, gains, seen, speed, curvature, most_turning, trim, mind.held_rad)

    turning = clip(line.curvature_per_m * speed**2 / most_turning, -1.0)
    wide = at_least(-off * turning - _WIDE_M, 0.0)
    racing = line.speed_m_per_s * root(pace)
    lost = at_least(_past(place.course_rad, _LOST_RAD), _past(off, _LOST_M))
    slow = at_most(line.speed_m_per_s, _LOST_M_PER_S)
    way_back = at_least(jnp.abs(off) - _LOST_M[1], 0.0) / math.sin(_APPROACH_RAD)
    way_back *= 1 - _past(place.course_rad + approach, _LOST_RAD)
    returning = at_most(root(slow**2 + 2 * _RETURN_M_PER_S2 * way_back), at_least(racing, slow))
    target = lerp(at_least(racing - gains.wide_per_s * wide, slow / 2), returning, lost)
    target = at_most(target, orders.most_m_per_s)
    throttle, brake = _pedals(rig, gains, seen, speed, target)
    throttle = at_most(throttle, lerp(_NOVICE_THROTTLE, 1.0, skill))

    toppled = seen.up_z < _TOPPLED_UP
    standing = (jnp.abs(forward) < _STUCK_M_PER_S) & (target > 2 * _STUCK_M_PER_S)
    backing, gives_up = mind.stuck_s < 0, mind.stuck_s > _STUCK_S
    stuck = jnp.where(gives_up, -_STUCK_S, jnp.where(standing | backing, mind.stuck_s + dt, 0.0))
    # With two keys, the brake's key is the one that goes back.
    by_brake, back = rig.input_mapping.two_key > 0, floats(forward > -_CRAWL_M_PER_S)
    inputs = Inputs(
        throttle=jnp.where(backing, jnp.where(by_brake, 0.0, back), throttle),
        brake=jnp.where(backing, jnp.where(by_brake, back, 0.0), brake),
        steer=jnp.where(backing, jnp.sign(place.course_rad + approach), steer),
        selector=jnp.where(backing, -1.0, 1.0),
        shift_mode=seen.manual * (seen.requests == 0),
        unflip=floats(toppled & gives_up),
    )
    passed = place.share + at_least(forward, 0.0) * dt / place.span_m
    return inputs, Mind(
        mind.waypoint + jnp.floor(clip(passed, -1.0, 8.0)), aside, grip, held, stuck
    )


def place_between(behind: Waypoint, ahead: Waypoint, seen: Seen) -> Place:
    span = root((ahead.x_m - behind.x_m) ** 2 + (ahead.y_m - behind.y_m) ** 2)
    cos, sin = (ahead.x_m - behind.x_m) / span, (ahead.y_m - behind.y_m) / span
    x, y = seen.x_m - behind.x_m, seen.y_m - behind.y_m
    share = (x * cos + y * sin) / span
    within = clip(share, -0.5, 1.5)
    pairs = zip(vars(behind).values(), vars(ahead).values(), strict=True)
    line = Waypoint(*(lerp(*pair, within) for pair in pairs))
    # The line is an arc, and not its chord.
    bend = line.curvature_per_m * span
    off = y * cos - x * sin + bend * span * within * (1 - within) / 2
    nose = angle(seen.nose_y * cos - seen.nose_x * sin, seen.nose_x * cos + seen.nose_y * sin)
    slip = jnp.arctan(seen.left_m_per_s / at_least(jnp.abs(seen.forward_m_per_s), _CRAWL_M_PER_S))
    return materialize(Place(line, share, span, off, nose + slip - bend * (within - 0.5)))


def side_grip(rig: Rig) -> Scalar:
    """The most side force over load of the weakest tire, at its static load."""
    return least(rig.tire.most_grip(rig.tire.lateral, _static_load_n(rig)))


def rear_slide(rig: Rig, seen: Seen) -> Scalar:
    """The rear axle's slip to the left, in peak slips."""
    aside = seen.left_m_per_s + seen.yaw_rate_rad_per_s * rig.chassis.axle_x_m[1]
    speed = at_least(jnp.abs(seen.forward_m_per_s), _CRAWL_M_PER_S)
    return aside / (speed * rig.tire.peak_tangent(_static_load_n(rig))[2])


def _steer(
    rig: Rig, gains: Gains, seen: Seen, speed: Array, bend: Array, most_turning: Array, trim: Array,
    held: Real,
) -> tuple[Array, Array]:  # fmt: skip
    """The input, and the next of what is `held`."""
    steering, yaw_rate = rig.steering, seen.yaw_rate_rad_per_s
    used, lacking = clip(bend * speed**2 / most_turning, -1.2, 1.2), speed * bend - yaw_rate
    held += (gains.learning * clip(lacking, -0.2, 0.2) - gains.forgetting_per_s * held) * rig.tick_s
    wheels = jnp.arctan(rig.chassis.wheelbase_m() * bend) + gains.yaw_s * lacking
    wheels += gains.understeer_rad * used + gains.limit_rad * used**5
    slide = rear_slide(rig, seen)
    wheels += gains.countersteer_rad * (slide - clip(slide, -gains.slide_onset, gains.slide_onset))
    wheels = wheels / (1 - steering.wheel_share[2]) + trim + held
    # More would only scrub the front tires. In a slide, this is the countersteer.
    travel = jnp.arctan((seen.left_m_per_s + yaw_rate * rig.chassis.axle_x_m[0]) / speed)
    room = gains.front_slip * rig.tire.peak_tangent(_static_load_n(rig))[0]
    room += (_CRAWL_M_PER_S / speed) ** 2
    wheels = clip(wheels, travel - room, travel + room)
    move = wheels / at_least(steering.lock_at(speed), 1e-3) - seen.rack
    lag = jnp.where(move < 0, *(steering.gain_toward(x, seen.rack, speed) for x in (-1.0, 1.0)))
    return clip(seen.rack - move * jnp.expm1(-gains.hands_per_s * rig.tick_s) / lag, -1.0), held


def _pedals(rig: Rig, gains: Gains, seen: Seen, speed: Array, target: Array) -> tuple[Array, Array]:
    forward, peak = seen.forward_m_per_s, rig.tire.longitudinal.peak_slip
    lacking = target - root(forward**2 + seen.left_m_per_s**2) * (forward > 0)
    # At a crawl, any slip is large and harmless.
    moving = smoothstep(speed / _CRAWL_M_PER_S - 1)
    slide = moving * at_least(jnp.abs(rear_slide(rig, seen)) - gains.slide_onset, 0.0)
    spin = moving * at_least(seen.most_slip_ratio / peak - gains.wheelspin_onset, 0.0)
    lock = moving * at_least(-seen.least_slip_ratio / peak - 1, 0.0)
    throttle, brake = clip(gains.throttle_s_per_m * lacking), clip(-gains.brake_s_per_m * lacking)
    throttle /= (1 + gains.wheelspin * spin + gains.slide_throttle * slide) ** 2
    brake /= (1 + gains.lockup * lock + gains.slide_brake * slide) ** 2
    stops = (rig.input_mapping.two_key == 0) & ((forward < -_CRAWL_M_PER_S) | (target <= 0))
    return jnp.where(stops, 0.0, throttle), jnp.where(stops, 1.0, brake)


def _past(x: Array, limits: tuple[float, float]) -> Array:
    return smoothstep((jnp.abs(x) - limits[0]) / (limits[1] - limits[0]))


def _static_load_n(rig: Rig) -> Array:
    return rig.chassis.wheel_kg * STANDARD_GRAVITY_M_PER_S2


WAYPOINT = tuple(field.name for field in dataclasses.fields(Waypoint))
