"""ABS, traction control, stability, drift catch and spin recovery.

The first two act on the slip that the substep will end with, not the one it starts from. So they
never overshoot and chatter, which would multiply the gradient at every substep.
"""

import equinox as eqx
import jax.numpy as jnp

from diffcar.base.safe_math import at_least, at_most, clip, lerp, smoothstep
from diffcar.base.shapes import PerWheel, Scalar
from diffcar.base.units import RAD_PER_DEG
from diffcar.car import Car, feel

# The drift catch's window closes over this share of its length.
_CLOSING_SHARE = 0.2
# Spin recovery is whole from this throttle, and from this speed against the gear.
_UNDER_THROTTLE = 0.5
_SLIDING_M_PER_S = 0.5


class SlideGate(eqx.Module):
    """It opens from 0 to 1 as the rear axle's slip angle grows."""

    onset_tangent: Scalar
    per_width: Scalar

    def __init__(self, onset_deg: Scalar, full_deg: Scalar) -> None:
        self.onset_tangent = jnp.tan(onset_deg * RAD_PER_DEG)
        self.per_width = 1 / at_least(jnp.tan(full_deg * RAD_PER_DEG) - self.onset_tangent, 1e-3)

    def share(self, rear_tangent: Scalar) -> Scalar:
        return smoothstep((jnp.abs(rear_tangent) - self.onset_tangent) * self.per_width)


class Assists(eqx.Module):
    dials: feel.Assists
    abs_share: Scalar
    abs_slip: Scalar
    traction_onset_slip: Scalar
    traction_gain: Scalar  # share of throttle cut per unit of slip ratio
    floor_fade_rate: Scalar
    stability_slow_per_s: Scalar
    stability_fast_per_s: Scalar
    stability_gate: SlideGate
    catch_share: Scalar
    catch_gate: SlideGate
    recovery_m_per_s2: Scalar

    def __init__(self, car: Car) -> None:
        self.dials = dials = car.assists
        peak_slip = car.tire.longitudinal.peak_slip
        sport, casual = smoothstep(2 * dials.level), smoothstep(2 * dials.level - 1)
        stability = casual * dials.stability_strength
        self.stability_gate = SlideGate(dials.stability_onset_deg, dials.stability_full_deg)
        self.catch_gate = SlideGate(dials.drift_catch_onset_deg, dials.drift_catch_full_deg)
        self.abs_share = at_most(sport * dials.abs_strength, 1.0)
        self.abs_slip = dials.abs_slip_share * peak_slip
        self.traction_onset_slip = dials.traction_onset_share * peak_slip
        span = dials.traction_span_share * peak_slip
        self.traction_gain = sport * dials.traction_strength / span
        fade_span = dials.traction_floor_gone_slip - dials.traction_floor_fade_slip
        self.floor_fade_rate = 1 / at_least(fade_span, 1e-3)
        self.stability_slow_per_s = stability * dials.stability_slow_per_s
        self.stability_fast_per_s = stability * dials.stability_fast_per_s
        self.catch_share = at_most(sport * dials.drift_catch_strength, 1.0)
        self.recovery_m_per_s2 = sport * dials.spin_recovery_m_per_s2

    def traction_share(
        self, slip_now: PerWheel, coasting: PerWheel, push: PerWheel, per_reference: PerWheel
    ) -> PerWheel:
        """The share of throttle left. The whole would add `push` to the slip speed `coasting`."""
        # s = 1 - k (κ' - κ_onset), solved for s with κ' = (coasting + s push) / v_ref
        gain = self.traction_gain * per_reference
        share = 1 + self.traction_gain * self.traction_onset_slip - gain * coasting
        fade = smoothstep((slip_now - self.dials.traction_floor_fade_slip) * self.floor_fade_rate)
        # The reciprocal is known early in the substep, so the rest does not wait for a division.
        return clip(share * (1 / (1 + gain * push)), self.dials.traction_floor * (1 - fade))

    def yaw_damping_per_s(self, rear_tangent: Scalar, fast_share: Scalar, dt: float) -> Scalar:
        rate = lerp(self.stability_slow_per_s, self.stability_fast_per_s, fast_share)
        return at_most(rate * self.stability_gate.share(rear_tangent), 1 / dt)

    def catch_window(self, last: Scalar, handbrake: Scalar, dt: float) -> Scalar:
        """The share of the drift catch's time that is left. A half pull opens half of it."""
        return at_least(last - dt / self.dials.drift_catch_s, handbrake)

    def catch_throttle(self, window: Scalar, handbrake: Scalar, rear_tangent: Scalar) -> Scalar:
        """The share of throttle that the drift catch leaves."""
        sliding = self.catch_gate.share(rear_tangent)
        return 1 - self.catch_share * smoothstep((window - handbrake) / _CLOSING_SHARE) * sliding

    def recovery_rate(self, throttle: Scalar, along_gear: Scalar, speed: Scalar) -> Scalar:
        """Spin recovery's deceleration, at this speed in the gear's direction."""
        opposed = smoothstep(-along_gear / _SLIDING_M_PER_S) * -along_gear / at_least(speed, 1e-3)
        return self.recovery_m_per_s2 * smoothstep(throttle / _UNDER_THROTTLE) * opposed
