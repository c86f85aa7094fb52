"""What keeps a jump survivable: gentle leveling, and a cap on angular speed."""

import equinox as eqx
import jax.numpy as jnp
from jax import lax

from diffcar.base.safe_math import Real, at_least, at_most, lerp, smoothstep
from diffcar.base.shapes import Flag, Scalar
from diffcar.base.units import RAD_PER_DEG, STANDARD_GRAVITY_M_PER_S2
from diffcar.base.vectors import Vec3
from diffcar.car import Car

# A car is in the air once the ground bears less than this share of its weight.
_TOUCH_SHARE = 0.05


class AirControl(eqx.Module):
    max_spin_rad_per_s: Scalar
    leveling_per_m: Scalar  # angular acceleration over the part of gravity across the body
    damping_per_s: Scalar
    per_touch_n: Scalar

    def __init__(self, car: Car, gravity: Real, dt: float) -> None:
        dials, weight = car.air, car.chassis.mass_kg * STANDARD_GRAVITY_M_PER_S2
        strength = dials.leveling_strength
        self.max_spin_rad_per_s = dials.max_spin_deg_per_s * RAD_PER_DEG
        self.leveling_per_m = strength * dials.leveling_per_s2 / at_least(gravity, 0.01)
        self.damping_per_s = at_most(strength * dials.damping_per_s, 1 / dt)
        self.per_touch_n = 1 / (_TOUCH_SHARE * weight)

    def airborne_share(self, support: Scalar) -> Scalar:
        return 1 - smoothstep(support * self.per_touch_n)

    def leveling_rad_per_s2(self, gravity: Vec3, spin: Vec3) -> Vec3:
        """In the body frame. It leaves the heading alone."""
        roll = self.leveling_per_m * gravity.y - self.damping_per_s * spin.x
        pitch = -self.leveling_per_m * gravity.x - self.damping_per_s * spin.y
        return Vec3(roll, pitch, jnp.zeros_like(roll))

    def too_fast(self, spin: Vec3, airborne: Scalar) -> Flag:
        return (airborne > 0) & (spin.dot(spin) > self.max_spin_rad_per_s**2)

    def capped(self, spin: Vec3, airborne: Scalar) -> Vec3:
        share = lax.rsqrt(at_least(spin.dot(spin) / self.max_spin_rad_per_s**2, 1.0))
        return spin * jnp.where(self.too_fast(spin, airborne), lerp(1.0, share, airborne), 1.0)
