"""ABS, traction control, stability, drift catch and spin recovery.

The first two act on the slip that the substep will end with, not the one it starts from. So they
never overshoot and chatter, which would multiply the gradient at every substep.
"""

import equinox as eqx
import jax.numpy as jnp
from jax import lax

from diffcar.base.safe_math import at_least, at_most, clip, lerp, smoothstep
from diffcar.base.shapes import PerWheel, Scalar
from diffcar.base.units import RAD_PER_DEG
from diffcar.base.vectors import Vec3
from diffcar.car.model import Car
from diffcar.physics.body.chassis import Chassis, Wrench
from diffcar.physics.wheels import total

# The drift catch's window closes over this share of its length.
_CLOSING_SHARE = 0.2
# Spin recovery is whole from this throttle, and from this speed against the gear.
_UNDER_THROTTLE = 0.5
_SLIDING_M_PER_S = 0.5
_UNLIMITED = 1e12


class SpareGrip(eqx.Module):
    """What the ground could give against the car's speed and its yaw, past what the tires do."""

    force_n: Scalar
    torque_nm: Scalar


class Assists(eqx.Module):
    abs_share: Scalar
    abs_slip: Scalar
    traction_onset_slip: Scalar
    traction_gain: Scalar  # share of throttle cut per unit of slip ratio
    traction_floor: Scalar
    floor_fade_slip: Scalar
    floor_fade_rate: Scalar
    stability_slow_per_s: Scalar
    stability_fast_per_s: Scalar
    stability_onset_tangent: Scalar
    stability_rate: Scalar
    catch_share: Scalar
    catch_s: Scalar
    catch_onset_tangent: Scalar
    catch_rate: Scalar
    recovery_m_per_s2: Scalar
    recovery_grip_scale: Scalar
    stability_grip_scale: Scalar
    arm_m: PerWheel  # from the center of mass to each wheel

    @staticmethod
    def of(car: Car, chassis: Chassis) -> "Assists":
        dials, peak_slip = car.assists, car.tire.longitudinal.peak_slip
        sport, casual = smoothstep(2 * dials.level), smoothstep(2 * dials.level - 1)
        stability = casual * dials.stability_strength
        onset, rate = _gate(dials.stability_onset_deg, dials.stability_full_deg)
        catch_onset, catch_rate = _gate(dials.drift_catch_onset_deg, dials.drift_catch_full_deg)
        fade_span = dials.traction_floor_gone_slip - dials.traction_floor_fade_slip
        return Assists(
            abs_share=at_most(sport * dials.abs_strength, 1.0),
            abs_slip=dials.abs_slip_share * peak_slip,
            traction_onset_slip=dials.traction_onset_share * peak_slip,
            traction_gain=sport * dials.traction_strength / (dials.traction_span_share * peak_slip),
            traction_floor=dials.traction_floor,
            floor_fade_slip=dials.traction_floor_fade_slip,
            floor_fade_rate=1 / at_least(fade_span, 1e-3),
            stability_slow_per_s=stability * dials.stability_slow_per_s,
            stability_fast_per_s=stability * dials.stability_fast_per_s,
            stability_onset_tangent=onset,
            stability_rate=rate,
            catch_share=at_most(sport * dials.drift_catch_strength, 1.0),
            catch_s=dials.drift_catch_s,
            catch_onset_tangent=catch_onset,
            catch_rate=catch_rate,
            recovery_m_per_s2=sport * dials.spin_recovery_m_per_s2,
            recovery_grip_scale=car.arcade.recovery_grip_scale,
            stability_grip_scale=car.arcade.stability_grip_scale,
            arm_m=jnp.sqrt(chassis.wheel_x_m**2 + chassis.wheel_y_m**2),
        )

    def spare_grip(
        self, sliding_n: PerWheel, tires: Wrench, velocity: Vec3, yaw_rate: Scalar
    ) -> SpareGrip:
        """Stability and spin recovery act on the body, but do no more than four locked tires."""
        per_speed = lax.rsqrt(at_least(velocity.x**2 + velocity.y**2, 1e-6))
        slowing = -(tires.force_n.x * velocity.x + tires.force_n.y * velocity.y) * per_speed
        steadying = -jnp.sign(yaw_rate) * tires.torque_nm.z
        return SpareGrip(
            _left(self.recovery_grip_scale, total(sliding_n), slowing),
            _left(self.stability_grip_scale, total(sliding_n * self.arm_m), steadying),
        )

    def traction_share(
        self, slip_now: PerWheel, coasting: PerWheel, push: PerWheel, per_reference: PerWheel
    ) -> PerWheel:
        """The share of throttle left. The whole would add `push` to the slip speed `coasting`."""
        gain = self.traction_gain * per_reference
        share = 1 + self.traction_gain * self.traction_onset_slip - gain * coasting
        fade = smoothstep((slip_now - self.floor_fade_slip) * self.floor_fade_rate)
        # The reciprocal is known early in the substep, so the rest does not wait for a division.
        return clip(share * (1 / (1 + gain * push)), self.traction_floor * (1 - fade))

    def yaw_damping_per_s(self, rear_tangent: Scalar, fast_share: Scalar, dt: float) -> Scalar:
        sliding = jnp.abs(rear_tangent) - self.stability_onset_tangent
        rate = lerp(self.stability_slow_per_s, self.stability_fast_per_s, fast_share)
        return at_most(rate * smoothstep(sliding * self.stability_rate), 1 / dt)

    def catch_window(self, last: Scalar, handbrake: Scalar, dt: float) -> Scalar:
        """The share of the drift catch's time that is left. A half pull opens half of it."""
        return at_least(last - dt / self.catch_s, handbrake)

    def catch_throttle(self, window: Scalar, handbrake: Scalar, rear_tangent: Scalar) -> Scalar:
        """The share of throttle that the drift catch leaves."""
        sliding = smoothstep((jnp.abs(rear_tangent) - self.catch_onset_tangent) * self.catch_rate)
        return 1 - self.catch_share * smoothstep((window - handbrake) / _CLOSING_SHARE) * sliding

    def recovery_rate(self, throttle: Scalar, along_gear: Scalar, speed: Scalar) -> Scalar:
        """Spin recovery's deceleration, at this speed in the gear's direction."""
        opposed = smoothstep(-along_gear / _SLIDING_M_PER_S) * -along_gear / at_least(speed, 1e-3)
        return self.recovery_m_per_s2 * smoothstep(throttle / _UNDER_THROTTLE) * opposed


def _left(scale: Scalar, most: Scalar, used: Scalar) -> Scalar:
    """A scale of 0 is "off"."""
    return jnp.where(scale > 0, at_least(scale * most - at_least(used, 0.0), 0.0), _UNLIMITED)


def _gate(onset_deg: Scalar, full_deg: Scalar) -> tuple[Scalar, Scalar]:
    """The tangent where a gate starts to open, and one over its width."""
    onset = jnp.tan(onset_deg * RAD_PER_DEG)
    return onset, 1 / at_least(jnp.tan(full_deg * RAD_PER_DEG) - onset, 1e-3)
