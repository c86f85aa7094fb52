"""The substeps: engine, clutch, assists, brakes, wheel spin and tire force.

Wheel spin is stiff, so each substep is implicit. It first finds the tire's force at the speed
that the wheel will end with. Then, with that force fixed, it lets traction control, the limiter
and the brakes settle the wheel. Wheel and chassis get the same force, so no momentum is lost.
Speeds here are rim speeds, and torques are forces at the rim.
"""

import equinox as eqx
import jax.numpy as jnp
from jax import Array, lax

from diffcar.base.fusion import once
from diffcar.base.safe import at_least, lerp
from diffcar.physics.brakes import slow
from diffcar.physics.engine import clamp_to_redline, limiter_fade
from diffcar.physics.gearbox import Coupling
from diffcar.physics.inputs import Inputs
from diffcar.physics.rig import Rig
from diffcar.physics.tire import Footprint
from diffcar.physics.wheels import least, total


class WheelState(eqx.Module):
    rim_m_per_s: Array  # spin times radius
    throttle_share: Array  # what traction control and the limiter left in the last substep


# The wheels, and the sums of their forward and side grip.
_Carry = tuple[WheelState, Array, Array]


def spin_wheels(
    rig: Rig, start: WheelState, inputs: Inputs, coupling: Coupling, foot: Footprint, drag_n: Array
) -> tuple[WheelState, Array, Array]:
    """The wheels a tick later, and each tire's mean force forward and to the left."""
    tire, engine, assists = rig.tire, rig.engine, rig.assists
    h = rig.tick_s / rig.substeps

    gearing = coupling.ratio / tire.radius_m
    direction = jnp.where(gearing < 0, -1.0, 1.0)
    leverage = jnp.abs(gearing) * coupling.engaged
    held = engine.held_rad_per_s(inputs.throttle * coupling.launching)
    redline = engine.redline_rad_per_s / jnp.abs(gearing)
    per_span = 1 / (redline * engine.limiter_span)
    wheel_kg = tire.inertia_kg_m2 / tire.radius_m**2
    # The clutch opens for the handbrake, unless the throttle is down.
    clutched = leverage * (1 - inputs.handbrake * (1 - inputs.throttle))
    engine_kg = engine.inertia_kg_m2 * jnp.abs(gearing) * clutched
    engine_drag = (1 - inputs.throttle) * engine.braking_nms * clutched

    pedal = inputs.brake * rig.brakes.pedal_nm / tire.radius_m
    eased = pedal * assists.abs_share
    friction = pedal - eased + inputs.handbrake * rig.brakes.handbrake_nm / tire.radius_m + drag_n
    eased_to = assists.abs_rim_speed(foot.forward_m_per_s, foot.reference_m_per_s)

    per_reference = 1 / foot.reference_m_per_s
    per_peak = per_reference / tire.longitudinal.peak_slip
    peak_n = foot.grip_n * tire.longitudinal.peak_grip
    side = foot.slip_tangent / tire.lateral.peak_slip

    def substep(carry: _Carry, _: None) -> tuple[_Carry, None]:
        wheels, along_sum, side_sum = carry
        rim = wheels.rim_m_per_s

        geared = once(total(rig.drive_share * rim) * gearing)
        locked = once(engine.locked(geared, held))
        torque = once(engine.torque_nm(at_least(geared, held)))
        drive = rig.drive_share * (inputs.throttle * leverage * torque)
        resist = friction + rig.drive_share * (engine_drag * locked * geared)
        mass = wheel_kg + rig.drive_share * (engine_kg * locked)

        # The tire as a damper, of its curve's secant: that can neither overshoot nor go negative.
        slip = rim - foot.forward_m_per_s
        along_secant, side_secant = once(tire.secants(once(slip * per_peak), side))
        damper = peak_n * along_secant * per_peak
        give = h / (mass + h * damper)
        free = once(rim + give * (direction * drive * wheels.throttle_share - damper * slip))
        ahead = slow(free, give * resist, give * eased, eased_to)
        along_grip = once((ahead - foot.forward_m_per_s) * per_peak * along_secant)
        side_grip = side * side_secant
        ellipse = lax.rsqrt(at_least(along_grip**2 + side_grip**2, 1.0))
        along_grip, side_grip = once(along_grip * ellipse), side_grip * ellipse

        # From here on, speeds are in the direction of the gear.
        give = h / mass
        coasting = direction * (rim - give * peak_n * along_grip)
        braked = once(coasting - give * (resist + eased))
        push = give * drive
        share = assists.traction_share(
            direction * slip * per_reference,
            (braked - direction * foot.forward_m_per_s) * per_reference,
            push * per_reference,
        )
        share = once(share)
        share *= limiter_fade(*once(((redline - braked) * per_span, push * share * per_span)))
        share = once(least(once(jnp.where(rig.drive_share > 0, share, 1.0))))
        driven = clamp_to_redline(braked, braked + push * share, redline) - braked + coasting
        rim = slow(once(direction * driven), give * resist, give * eased, eased_to)
        return (WheelState(rim, share), along_sum + along_grip, side_sum + side_grip), None

    zero = jnp.zeros_like(start.rim_m_per_s)
    (wheels, along, sideways), _ = lax.scan(substep, (start, zero, zero), length=rig.substeps)
    side_n = -foot.grip_n * tire.lateral.peak_grip * sideways / rig.substeps
    return wheels, peak_n * along / rig.substeps, side_n


def engine_rad_per_s(rig: Rig, wheels: WheelState, inputs: Inputs, coupling: Coupling) -> Array:
    """What the rev counter shows. In neutral the engine follows the throttle."""
    engine = rig.engine
    geared = total(rig.drive_share * wheels.rim_m_per_s) * coupling.ratio / rig.tire.radius_m
    in_gear = at_least(geared, engine.held_rad_per_s(inputs.throttle * coupling.launching))
    free = lerp(engine.idle_rad_per_s, engine.redline_rad_per_s, inputs.throttle)
    return jnp.where(inputs.selector == 0, free, in_gear)
