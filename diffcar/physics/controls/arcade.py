"""Help that no real car has: boost, chassis braking, countersteer and a slippery handbrake."""

import equinox as eqx
import jax.numpy as jnp
from jax import lax

from diffcar.base.safe_math import at_least, at_most, clip, lerp, smoothstep
from diffcar.base.shapes import Batch, PerWheel, Scalar
from diffcar.base.units import M_PER_S_PER_KMH, RAD_PER_DEG
from diffcar.base.vectors import Vec3
from diffcar.car.model import Car
from diffcar.physics.wheels import by_axle

# Countersteer fades in over this forward speed. Backward, it would feed the slide.
_UNDER_WAY_M_PER_S = 3.0


class Arcade(eqx.Module):
    boost: Scalar
    boost_gone_m_per_s: Scalar
    brake_assist_m_per_s2: Scalar
    # What the whole handbrake takes off each tire's force.
    along_loss: PerWheel
    side_loss: PerWheel
    handbrake_slip_cap: Scalar
    countersteer: Scalar
    countersteer_onset_sine: Scalar

    @staticmethod
    def of(car: Car) -> "Arcade":
        dials = car.arcade
        return Arcade(
            boost=dials.launch_boost,
            boost_gone_m_per_s=dials.launch_boost_gone_kmh * M_PER_S_PER_KMH,
            brake_assist_m_per_s2=dials.brake_assist_m_per_s2,
            along_loss=by_axle(0.0, 1 - dials.handbrake_longitudinal_scale),
            side_loss=by_axle(0.0, 1 - dials.handbrake_lateral_scale),
            handbrake_slip_cap=dials.handbrake_slip_cap,
            countersteer=dials.drift_assist_strength,
            countersteer_onset_sine=jnp.sin(dials.drift_assist_onset_deg * RAD_PER_DEG),
        )

    def boost_at(self, speed: Batch) -> Batch:
        return lerp(1.0, self.boost, clip(1 - speed / self.boost_gone_m_per_s))

    def countersteer_rad(self, rear_tangent: Scalar, forward: Scalar) -> Scalar:
        sine, onset = rear_tangent * lax.rsqrt(1 + rear_tangent**2), self.countersteer_onset_sine
        past = sine - clip(sine, -onset, onset)
        return self.countersteer * past * smoothstep(forward / _UNDER_WAY_M_PER_S)


def slowing(rate: Scalar, velocity: Vec3, acceleration: Vec3, dt: float) -> Vec3:
    """An acceleration of this size against the planar velocity.

    It gives way to the `acceleration` that the car has already, so it never reverses the car.
    """
    x, y = velocity.x + acceleration.x * dt, velocity.y + acceleration.y * dt
    share = at_most(rate * lax.rsqrt(at_least(x * x + y * y, 1e-12)), 1 / dt)
    return Vec3(-share * x, -share * y, jnp.zeros_like(share))
