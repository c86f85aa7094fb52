"""From the steering input to the angle of each wheel."""

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from diffcar.base.safe import at_least, at_most, clip, lerp, smoothstep
from diffcar.base.units import RAD_PER_DEG
from diffcar.car.model import Car
from diffcar.physics.wheels import by_axle

# This near the center both rates are the input rate, so that straight ahead has a derivative.
_CENTER = 0.02


class Steering(eqx.Module):
    lock_rad: Array
    fast_lock_rad: Array
    fast_speed_m_per_s: Array
    # The share of the way to its target that the rack covers in a tick: at rest, and when fast.
    input_gains: tuple[Array, Array]
    centering_gains: tuple[Array, Array]
    wheel_share: Array

    @staticmethod
    def of(car: Car, dt: float) -> "Steering":
        dials = car.steering

        def gains(rate: Array) -> tuple[Array, Array]:
            return -jnp.expm1(-rate * dt), -jnp.expm1(-rate * dials.fast_rate_scale * dt)

        return Steering(
            lock_rad=dials.lock_deg * RAD_PER_DEG,
            fast_lock_rad=dials.fast_lock_deg * RAD_PER_DEG,
            fast_speed_m_per_s=dials.fast_speed_m_per_s,
            input_gains=gains(dials.input_rate_per_s),
            centering_gains=gains(dials.centering_rate_per_s),
            wheel_share=by_axle(jnp.ones_like(dials.rear_share), dials.rear_share),
        )

    def fast_share(self, speed: Array) -> Array:
        return at_most(speed / self.fast_speed_m_per_s, 1.0)

    def lock_at(self, speed: Array) -> Array:
        return lerp(self.lock_rad, self.fast_lock_rad, self.fast_share(speed))

    def follow(self, rack: Array, steer: Array, speed: Array) -> Array:
        """The rack a tick later. Only the part of the move toward the center self-centers."""
        inward = clip(steer, at_most(rack, 0.0), at_least(rack, 0.0)) - rack
        inward *= smoothstep(jnp.abs(rack) / _CENTER)
        input_gain, centering_gain = self._gains_at(speed)
        return rack + input_gain * (steer - rack - inward) + centering_gain * inward

    def gain_toward(self, side: float, rack: Array, speed: Array) -> Array:
        """The share of a small move to the left (1) or right (-1) that the rack makes in a tick."""
        return lerp(*self._gains_at(speed), smoothstep(-side * rack / _CENTER))

    def _gains_at(self, speed: Array) -> tuple[Array, Array]:
        fast = self.fast_share(speed)
        return lerp(*self.input_gains, fast), lerp(*self.centering_gains, fast)
