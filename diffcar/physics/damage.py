"""Impacts, summed into one number from 0 to 1 that costs grip, top speed and steering."""

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from diffcar.base.safe import Real, at_least, at_most
from diffcar.car.model import Car
from diffcar.physics.engine import Engine
from diffcar.physics.gearbox import NEVER_M_PER_S, Gearbox


class Damage(eqx.Module):
    harmless_n_s: Array
    per_n_s: Array
    grip_loss: Array
    top_speed_loss: Array
    steering_loss: Array
    sound_top_m_per_s: Array

    @staticmethod
    def of(car: Car, engine: Engine, gearbox: Gearbox, density: Real) -> "Damage":
        dials, mass = car.damage, car.chassis.mass_kg
        # An estimate from above: the governor, the redline in top gear, or peak power against drag.
        power = jnp.max(engine.corners_rad_per_s * engine.torque_nm(engine.corners_rad_per_s))
        drag = 0.5 * density * car.chassis.drag_area_m2
        top = at_most(jnp.cbrt((power + 1) / (drag + 1e-6)), gearbox.redline_m_per_s[-1])
        return Damage(
            harmless_n_s=dials.harmless_m_per_s * mass,
            per_n_s=dials.strength / (dials.wreck_m_per_s * mass),
            grip_loss=dials.grip_loss,
            top_speed_loss=dials.top_speed_loss,
            steering_loss=dials.steering_loss,
            sound_top_m_per_s=top,
        )

    def after(self, damage: Array, impulse: Array) -> Array:
        return at_most(damage + self.per_n_s * at_least(impulse - self.harmless_n_s, 0.0), 1.0)

    def top_m_per_s(self, damage: Array, governed: Array) -> Array:
        lost = self.top_speed_loss * damage
        top = at_most(self.sound_top_m_per_s, governed) * (1 - lost)
        return jnp.where(lost > 0, top, NEVER_M_PER_S)
