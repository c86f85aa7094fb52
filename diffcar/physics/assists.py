"""ABS, traction control and stability.

The first two act on the slip that the substep will end with, not the one it starts from. So they
never overshoot and chatter, which would multiply the gradient at every substep.
"""

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from diffcar.base.safe import at_least, at_most, clip, lerp, smoothstep
from diffcar.base.units import RAD_PER_DEG
from diffcar.car.model import Car


class Assists(eqx.Module):
    abs_share: Array
    abs_slip: Array
    traction_onset_slip: Array
    traction_gain: Array  # share of throttle cut per unit of slip ratio
    traction_floor: Array
    floor_fade_slip: Array
    floor_fade_rate: Array
    stability_slow_per_s: Array
    stability_fast_per_s: Array
    stability_onset_tangent: Array
    stability_rate: Array

    @staticmethod
    def of(car: Car) -> "Assists":
        dials, peak_slip = car.assists, car.tire.longitudinal.peak_slip
        sport, casual = smoothstep(2 * dials.level), smoothstep(2 * dials.level - 1)
        stability = casual * dials.stability_strength
        onset = jnp.tan(dials.stability_onset_deg * RAD_PER_DEG)
        full = jnp.tan(dials.stability_full_deg * RAD_PER_DEG)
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
            stability_rate=1 / at_least(full - onset, 1e-3),
        )

    def abs_rim_speed(self, forward: Array, reference: Array) -> Array:
        """The rim speed below which ABS does not brake a wheel."""
        slip = self.abs_slip * reference
        return forward - clip(forward, -slip, slip)

    def traction_share(self, slip_now: Array, coasting_slip: Array, push: Array) -> Array:
        """The share of throttle left. The whole throttle would add `push` to `coasting_slip`."""
        share = 1 - self.traction_gain * (coasting_slip - self.traction_onset_slip)
        fade = smoothstep((slip_now - self.floor_fade_slip) * self.floor_fade_rate)
        return clip(share / (1 + self.traction_gain * push), self.traction_floor * (1 - fade))

    def yaw_damping_per_s(self, rear_tangent: Array, fast_share: Array, dt: float) -> Array:
        sliding = jnp.abs(rear_tangent) - self.stability_onset_tangent
        rate = lerp(self.stability_slow_per_s, self.stability_fast_per_s, fast_share)
        return at_most(rate * smoothstep(sliding * self.stability_rate), 1 / dt)
