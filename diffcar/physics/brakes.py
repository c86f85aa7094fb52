"""Friction on a wheel's spin."""

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from diffcar.base.safe import at_least, at_most, clip
from diffcar.car.model import Car
from diffcar.physics.wheels import by_axle


class Brakes(eqx.Module):
    pedal_nm: Array
    handbrake_nm: Array

    @staticmethod
    def of(car: Car) -> "Brakes":
        dials = car.brakes
        return Brakes(
            pedal_nm=by_axle(dials.front_share, 1 - dials.front_share) * dials.torque_nm / 2,
            handbrake_nm=by_axle(jnp.zeros_like(dials.handbrake_nm), dials.handbrake_nm),
        )


def slow(speed: Array, by: Array, eased_by: Array, eased_to: Array) -> Array:
    """Friction takes `by` off a rim speed, and `eased_by` more until it is down to `eased_to`.

    It stops a wheel and never reverses it.
    """
    spare = at_least(jnp.abs(speed) - by - jnp.abs(eased_to), 0.0)
    most = by + at_most(eased_by, spare)
    return speed - clip(speed, -most, most)
