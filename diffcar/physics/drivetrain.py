"""The substeps: engine, clutch, assists, brakes, wheel spin and tire force.

Wheel spin is stiff, so each substep is implicit. It first finds the tire's force at the speed
that the wheel will end with. Then, with that force fixed, it lets the differential, traction
control, the limiter and the brakes settle the wheel. Wheel and chassis get the same force, so no
momentum is lost. Speeds here are rim speeds, and torques are forces at the rim.
"""

import equinox as eqx
import jax.numpy as jnp
from jax import Array, lax

from diffcar.base.fusion import once, once_for_slopes
from diffcar.base.safe import at_least, at_most, floats, lerp
from diffcar.physics.brakes import rim_speed_at, slow
from diffcar.physics.engine import clamp_to_redline, limiter_fade
from diffcar.physics.gearbox import Coupling, GearState
from diffcar.physics.inputs import Controls
from diffcar.physics.rig import Rig
from diffcar.physics.stiction import Bend
from diffcar.physics.tire import Footprint
from diffcar.physics.wheels import least, total


class WheelState(eqx.Module):
    rim_m_per_s: Array  # spin times radius
    throttle_share: Array  # what traction control and the limiter left in the last substep
    passed_n: Array  # what each wheel passed to its neighbor through the differential then


class Demand(eqx.Module):
    """What the rest of the car asks of the wheels during one tick."""

    controls: Controls
    coupling: Coupling
    torque_scale: Array  # launch boost and drift catch
    cap_m_per_s: Array
    handbrake: Array  # per wheel
    drag_n: Array
    bend: Bend


def rolling_wheels(rig: Rig, gears: GearState) -> WheelState:
    """With no slip, at the speed that these gears have settled at."""
    still = floats([0, 0, 0, 0])
    return WheelState(still + gears.speed_m_per_s, floats(1), still)


# The wheels, and the sums of their forward and side grip.
_Carry = tuple[WheelState, Array, Array]


def spin_wheels(
    rig: Rig, start: WheelState, demand: Demand, foot: Footprint
) -> tuple[WheelState, Array, Array, Array]:
    """The wheels a tick later, and each tire's mean force forward and to the left.

    Last come those two forces in shares of the tire's ellipse.
    """
    tire, engine, assists, shares = rig.tire, rig.engine, rig.assists, rig.differential.share
    controls, coupling, h = demand.controls, demand.coupling, rig.tick_s / rig.substeps

    gearing = coupling.ratio / tire.radius_m
    direction = jnp.where(gearing < 0, -1.0, 1.0)
    leverage = jnp.abs(gearing) * coupling.engaged
    pull = controls.throttle * demand.torque_scale * leverage
    held = engine.held_rad_per_s(controls.throttle * coupling.launching)
    redline = engine.redline_rad_per_s / jnp.abs(gearing)
    redline, span = rig.governor.limits(demand.cap_m_per_s, redline, engine.limiter_span)
    per_span = 1 / span
    wheel_kg = tire.inertia_kg_m2 / tire.radius_m**2
    # The clutch opens for the handbrake, unless the throttle is down.
    clutched = leverage * (1 - controls.handbrake * (1 - controls.throttle))
    engine_kg = engine.inertia_kg_m2 * jnp.abs(gearing) * clutched
    engine_drag = (1 - controls.throttle) * engine.braking_nms * clutched

    reference = foot.reference_m_per_s
    pedal = controls.brake * rig.brakes.pedal_nm / tire.radius_m
    eased, lever = (
        pedal * assists.abs_share,
        demand.handbrake * rig.brakes.handbrake_nm / tire.radius_m,
    )
    friction = pedal - eased + demand.drag_n
    brakes = (
        (lever, rim_speed_at(rig.arcade.handbrake_slip_cap, foot.forward_m_per_s, reference)),
        (eased, rim_speed_at(assists.abs_slip, foot.forward_m_per_s, reference)),
    )

    per_reference = 1 / reference
    per_peak = per_reference / tire.longitudinal.peak_slip
    # The rim speed at which a tire, with its bend, pulls neither way.
    rolling = foot.forward_m_per_s - demand.bend.along * (reference * tire.longitudinal.peak_slip)
    side = foot.side_slip + demand.bend.side
    along_n = foot.grip_n * (1 - controls.handbrake * rig.arcade.along_loss)
    side_n = foot.grip_n * (1 - controls.handbrake * rig.arcade.side_loss)
    peak_n = along_n * tire.longitudinal.peak_grip
    steepest = tire.max_damping_ns_per_m / at_least(peak_n * per_peak, 1.0)

    def substep(_: Array, carry: _Carry) -> _Carry:
        wheels, along_sum, side_sum = carry
        rim = wheels.rim_m_per_s

        geared = once(total(shares * rim) * gearing)
        locked = once(engine.locked(geared, held))
        drive = shares * once(pull * engine.torque_nm(at_least(geared, held)))
        braking = shares * (engine_drag * locked * geared)
        resist = friction + braking
        mass = wheel_kg + shares * (engine_kg * locked)

        # The tire as a damper, of its curve's secant: that can neither overshoot nor go negative.
        slip, driving = rim - rolling, drive * wheels.throttle_share
        along_secant, side_secant = tire.secants(slip * per_peak, side)
        along_secant, side_secant = once_for_slopes((at_most(along_secant, steepest), side_secant))
        damper = peak_n * along_secant * per_peak
        give = h / (mass + h * damper)
        free = rim + give * (direction * driving - wheels.passed_n - damper * slip)
        ahead = slow(once_for_slopes(free), give, resist, *brakes)
        along_grip = once((ahead - rolling) * per_peak * along_secant)
        along_grip, side_grip = tire.within_limits(along_grip, side * side_secant, foot.per_budget)

        give = h / mass
        dragged = once(rim - give * peak_n * along_grip)
        passed = rig.differential.passed_n(dragged, mass / h, at_least(driving - braking, 0.0))

        # From here on, speeds are in the direction of the gear.
        coasting = direction * (dragged - give * passed)
        braked = once(coasting - give * (resist + lever + eased))
        push = give * drive
        share = assists.traction_share(
            direction * slip * per_reference,
            (braked - direction * rolling) * per_reference,
            push * per_reference,
        )
        share = once_for_slopes(share)
        room, wanted = once_for_slopes(((redline - braked) * per_span, push * share * per_span))
        share *= limiter_fade(room, wanted)
        share = once(least(once_for_slopes(jnp.where(shares > 0, share, 1.0))))
        driven = clamp_to_redline(braked, braked + push * share, redline) - braked + coasting
        rim = slow(once_for_slopes(direction * driven), give, resist, *brakes)
        return WheelState(rim, share, passed), along_sum + along_grip, side_sum + side_grip

    zero = jnp.zeros_like(start.rim_m_per_s)
    wheels, along, sideways = lax.fori_loop(0, rig.substeps, substep, (start, zero, zero))
    side_n *= -tire.lateral.peak_grip * sideways / rig.substeps
    used = jnp.stack([along, -sideways]) / rig.substeps
    return wheels, peak_n * along / rig.substeps, side_n, used


def engine_rad_per_s(rig: Rig, wheels: WheelState, controls: Controls, coupling: Coupling) -> Array:
    """What the rev counter shows. In neutral the engine follows the throttle."""
    engine = rig.engine
    geared = total(rig.differential.share * wheels.rim_m_per_s) * coupling.ratio / rig.tire.radius_m
    in_gear = at_least(geared, engine.held_rad_per_s(controls.throttle * coupling.launching))
    free = lerp(engine.idle_rad_per_s, engine.redline_rad_per_s, controls.throttle)
    return jnp.where(controls.selector == 0, free, in_gear)
