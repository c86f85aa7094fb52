"""Which gear to be in, from the ground speed, the throttle and the load.

An automatic shift begins one tick after the last of its conditions came true, at the same fraction
of the tick. So its timing moves smoothly with the dials, and has a gradient. To find that fraction,
each condition is a margin, worked out for this tick and the last along a first axis.
A shift's place in its tick still leaves a ripple of about a millisecond in a launch's time.
"""

import dataclasses
from collections.abc import Mapping

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

from diffcar.base.branching import if_any
from diffcar.base.fusion import materialize
from diffcar.base.safe_math import at_least, at_most, clip, floats, lerp, root
from diffcar.base.shapes import Batch, Flag, Flags, Scalar
from diffcar.base.units import STANDARD_GRAVITY_M_PER_S2
from diffcar.base.vectors import Vec3
from diffcar.physics.controls.inputs import Controls, pressed_share
from diffcar.physics.powertrain.drivetrain import WheelState
from diffcar.physics.powertrain.gearbox import SETTLED_S, Gearbox, GearState, ShiftHistory, in_gear
from diffcar.physics.rig import Rig

# The next gear must pull this share more than the load, which is only an estimate.
_RESERVE = 0.05
# Long enough to even out the taps of a key, and the bumps of a road.
_USUAL_S, _LOAD_S = 1.0, 0.5
# More than this is a blow, and no load.
_MOST_LOAD_M_PER_S2 = 3 * STANDARD_GRAVITY_M_PER_S2
# A ramp this steep stands for a step, and keeps the gradient.
_STEEP = 8.0


def next_gears(
    rig: Rig,
    gears: GearState,
    wheels: WheelState,
    controls: Controls,
    pressed: Mapping[str, Flag],
    velocity: Vec3,
) -> GearState:
    """The velocity is over the ground, in the body frame."""
    box, dt, speed = rig.gearbox, rig.tick_s, velocity.x
    # What the wheels gave and the car did not gain: the slope, the air, mud and scrub alike.
    load = wheels.effort_n * box.per_kg - (speed - gears.speed_m_per_s) * (1 / dt)
    toggled = jnp.where(pressed["shift_mode"], 1 - gears.toggled, gears.toggled)
    manual = toggled != box.manual
    asked = clip(gears.asked + floats(pressed["shift_up"]) - floats(pressed["shift_down"]), -1.0)
    now = dataclasses.replace(
        gears,
        since_shift_s=at_most(gears.since_shift_s + dt, SETTLED_S),
        speed_m_per_s=speed,
        toggled=toggled,
        asked=jnp.where(manual, asked, 0.0),
        habit=materialize(_next_habit(rig, gears.habit, controls, load)),
    )

    floored = now.habit.throttle >= box.kickdown
    up = _up_m_per_s(box, gears.gear, now.habit, controls)
    outside = (speed >= up) | (speed <= _down_m_per_s(box, gears.gear, floored))
    automatic = outside & ~manual & (now.since_shift_s >= box.lockout_s) & (wheels.grip_n > 0)

    def shift(kept: tuple[Scalar, ...]) -> tuple[Scalar, ...]:
        gear, from_ratio, since, asked = kept
        chosen, late = _automatic_gear(rig, gears, now, controls, velocity.y)
        free = since >= box.shift_s + box.fade_s
        by_hand = jnp.where(free & _is_allowed(box, now), gear + asked, gear)
        new = materialize(jnp.where(automatic, chosen, by_hand))
        return (
            new,
            jnp.where(new != gear, in_gear(box.ratios, gear), from_ratio),
            jnp.where(new != gear, jnp.where(manual, 0.0, late - dt), since),
            jnp.where(free, 0.0, asked),
        )

    kept = now.gear, now.from_ratio, now.since_shift_s, now.asked
    gear, from_ratio, since, asked = if_any(automatic | (now.asked != 0), shift, kept)
    return dataclasses.replace(
        now, gear=gear, from_ratio=from_ratio, since_shift_s=since, asked=asked
    )


def _next_habit(rig: Rig, last: ShiftHistory, controls: Controls, load: Scalar) -> ShiftHistory:
    box, dt = rig.gearbox, rig.tick_s
    throttle = lerp(last.throttle, controls.throttle, at_most(dt * box.per_lag_s, 1.0))
    usual = lerp(last.usual, throttle, floats(dt / _USUAL_S))
    # A tapped key counts as its mean, and a kickdown as the whole pedal.
    floored = at_most(1 + _STEEP * (throttle - box.kickdown), 1.0)
    wanted = at_least(at_most(throttle, usual), floored)
    # A lift, the brakes and a corner all keep the gear for what comes after them.
    easing = pressed_share(throttle) * (1 - jnp.abs(controls.steer))
    load = clip(load, -_MOST_LOAD_M_PER_S2, _MOST_LOAD_M_PER_S2)
    return ShiftHistory(
        throttle=throttle,
        usual=usual,
        peak=at_least(last.peak - easing * (dt * box.per_hold_s), wanted),
        load_m_per_s2=lerp(last.load_m_per_s2, load, floats(dt / _LOAD_S)),
    )


def _is_allowed(box: Gearbox, state: GearState) -> Flag:
    room = jnp.abs(state.speed_m_per_s) <= in_gear(box.redline_m_per_s, state.gear - 1)
    return jnp.where(state.asked > 0, state.gear < box.shiftable, (state.gear > 1) & room)


def _up_m_per_s(box: Gearbox, gear: Scalar, habit: ShiftHistory, controls: Controls) -> Batch:
    """It is lower at a light throttle, but not while the car coasts or brakes."""
    early = in_gear(box.early_m_per_s, gear)
    # A pedal on its way down counts as where it is heading.
    heading = controls.throttle + 2 * (controls.throttle - habit.throttle)
    eager = at_most(at_least(habit.peak, heading) * box.per_kickdown, 1.0)
    driving = pressed_share(habit.throttle) * (1 - pressed_share(controls.brake))
    cruising = (1 - eager * eager) * driving
    return in_gear(box.up_m_per_s, gear) - early * cruising


def _down_m_per_s(box: Gearbox, gear: Batch, floored: Flags) -> Batch:
    return jnp.where(floored, in_gear(box.kick_m_per_s, gear), in_gear(box.down_m_per_s, gear))


def _automatic_gear(
    rig: Rig, last: GearState, now: GearState, controls: Controls, sideways: Scalar
) -> tuple[Scalar, Scalar]:
    """The automatic's gear, and how long ago it fell due."""
    box, gear, forward = rig.gearbox, now.gear, now.speed_m_per_s
    speed, habit = jax.tree.map(
        lambda *both: jnp.stack(both), (forward, now.habit), (last.speed_m_per_s, last.habit)
    )
    floored = now.habit.throttle >= box.kickdown

    higher = at_most(at_least(box.gear_for(forward), gear + 1), box.shiftable)
    holds, recovers = gear_margins(rig, higher, speed, habit)
    up = _ticks_since(speed - _up_m_per_s(box, gear, habit, controls))
    up = at_most(up, at_most(_ticks_since(holds), _ticks_since(recovers)))

    # A car that slides will point where it is going again, and the gear must suit that too.
    travel = root(at_least(speed, 0.0) ** 2 + sideways**2)
    kick = _ticks_since(in_gear(box.kick_m_per_s, gear) - travel)
    kick = at_most(kick, _ticks_since(habit.throttle - box.kickdown))
    down = at_least(_ticks_since(in_gear(box.down_m_per_s, gear) - speed), kick)
    floors = jnp.where(floored, box.kick_m_per_s, box.down_m_per_s)
    suited = jnp.sum(floats(travel[0] > floors), axis=0)
    # Under the brakes it goes gear by gear, while the engine would still turn in the next.
    revs = forward * in_gear(box.ratios, gear - 1)
    stepping = (controls.brake > 0) & (revs > rig.engine.idle_rad_per_s * rig.tire.radius_m)
    lower = jnp.where(stepping, gear - 1, at_most(suited, gear - 1))

    late = at_most(clip(at_least(up, down)) * rig.tick_s, now.since_shift_s - box.lockout_s)
    return jnp.where(up >= 0, higher, jnp.where(down >= 0, lower, gear)), late


def gear_margins(rig: Rig, gear: Batch, speed: Batch, habit: ShiftHistory) -> tuple[Batch, Batch]:
    """Both are positive if the car would stay in this gear, so that the box never hunts.

    The first is what the gear has to spare, after the torque cut or else just before it would
    shift down. The second is how far the car is above that downshift as the lockout ends.
    """
    box, engine, load = rig.gearbox, rig.engine, habit.load_m_per_s2
    gearing = in_gear(box.ratios, gear) / rig.tire.radius_m
    floor = _down_m_per_s(box, gear, habit.peak >= box.kickdown)
    speeds = materialize(jnp.stack([speed - load * box.shift_s, floor]))
    # The gear can count on the mean of a tapped key, and on all of a held one.
    held = 1 - _STEEP * (1 - habit.throttle)
    throttle, revs = at_most(habit.throttle, at_least(habit.usual, held)), speeds * gearing
    torque = throttle * engine.torque_nm(revs) * rig.arcade.boost_at(speeds)
    torque -= (1 - throttle) * engine.braking_nms * revs
    needed = load + _RESERVE * jnp.abs(load) + box.air_per_m * (speeds**2 - speed**2)
    spare = materialize(torque * (gearing * box.per_kg) - needed)
    gain = spare[0] / (1 + engine.inertia_kg_m2 * gearing**2 * box.per_kg)
    return at_least(spare[0], spare[1]), speeds[0] + gain * (box.lockout_s - box.shift_s) - floor


def _ticks_since(margin: Float[Array, "2"]) -> Scalar:
    """Since it rose through 0, up to 1. It is negative while the margin is."""
    return clip(margin[0] / at_least(margin[0] - margin[1], 1e-6), -1.0)
