"""Caps on speed, forward and in reverse. They act through the limiter, on the fastest wheel."""

import equinox as eqx
import jax.numpy as jnp

from diffcar.base.safe_math import Real, at_least, at_most
from diffcar.base.shapes import Batch, Scalar
from diffcar.base.units import M_PER_S_PER_KMH
from diffcar.car.model import Car
from diffcar.physics.powertrain.gearbox import NEVER_M_PER_S


class Governor(eqx.Module):
    top_m_per_s: Scalar
    reverse_m_per_s: Scalar
    fade_m_per_s: Scalar

    @staticmethod
    def of(car: Car) -> "Governor":
        dials = car.governor
        top, reverse = (
            jnp.where(kmh > 0, kmh * M_PER_S_PER_KMH, NEVER_M_PER_S)
            for kmh in (dials.top_speed_kmh, dials.reverse_speed_kmh)
        )
        return Governor(top, reverse, dials.fade_kmh * M_PER_S_PER_KMH)

    def cap_m_per_s(self, selector: Scalar, damaged_top: Scalar) -> Scalar:
        return jnp.where(selector < 0, self.reverse_m_per_s, at_most(self.top_m_per_s, damaged_top))

    def limits(self, cap: Real, redline: Batch, span_share: Scalar) -> tuple[Batch, Batch]:
        """The rim speed where drive ends, and the span of speed below it in which it fades."""
        # A fade that reached down to rest would keep the car from moving at all.
        end, fade = at_most(redline, cap), at_most(self.fade_m_per_s, cap / 2)
        return end, at_least(end - redline + redline * span_share, end - cap + fade)
