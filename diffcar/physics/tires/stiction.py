"""The static hold of a braked car's tires.

Slip alone makes a tire a damper, so a parked car would creep. Near rest, each tread also bends by
the slip that it has gathered, as a spring. The bend goes through the tire's curve like any slip,
so friction and the brake's torque still limit what it holds.

    force = curve(s + b)        b' = b + gain · s        for slip s and bend b, with |b| ≤ 1
"""

import equinox as eqx
import jax.numpy as jnp
from jax import lax

from diffcar.base.safe_math import Real, at_least, at_most, smoothstep
from diffcar.base.shapes import PerWheel, Scalar
from diffcar.base.vectors import Vec3
from diffcar.car import Car
from diffcar.physics.controls.inputs import Controls
from diffcar.physics.tires.tire import Tire

# The share of a tick's slip that the bend takes up. At 1 it would ring for ever.
_GAIN = 0.5
# Any pedal or lever past this counts as a brake that is on.
_BRAKE_ON = 0.02
# The load may grow by this factor in a tick. Past that, the bend shrinks to match.
_MOST_GROWTH = 1.25


class TreadBend(eqx.Module):
    """In peak slips."""

    along: PerWheel | Scalar
    side: PerWheel | Scalar


class Stiction(eqx.Module):
    below_m_per_s: Scalar
    fade_rate: Scalar
    # About the bend that each m/s² of gravity along the ground takes. Starting from it, the car
    # has less far to settle.
    leaning: TreadBend

    def __init__(self, car: Car, tire: Tire, gravity: Real) -> None:
        below, curves = car.tire.stiction_m_per_s, (tire.longitudinal, tire.lateral)
        along, side = (1 / (c.stiffness() * c.peak_slip * at_least(gravity, 0.01)) for c in curves)
        self.below_m_per_s = below
        self.fade_rate = 2 / at_least(below, 1e-3)
        self.leaning = TreadBend(-along, side)

    def hold_share(self, controls: Controls, speed: Scalar) -> Scalar:
        slow = smoothstep((self.below_m_per_s - speed) * self.fade_rate)
        return slow * smoothstep((controls.brake + controls.handbrake) / _BRAKE_ON)

    def bend(
        self, last: TreadBend, gravity: Vec3, hold: PerWheel, load: PerWheel, last_load: PerWheel
    ) -> TreadBend:
        """In this tick: none past the peak, on a lifted wheel, or off the brake."""
        # A bend that a light load gathered would kick the car under a heavy one.
        kept = at_most(_MOST_GROWTH * last_load / at_least(load, 1e-6), 1.0)
        along = last.along * kept + self.leaning.along * gravity.x
        side = last.side * kept + self.leaning.side * gravity.y
        share = jnp.where(load > 0, hold * lax.rsqrt(at_least(along**2 + side**2, 1.0)), 0.0)
        return TreadBend(along * share, side * share)

    def gathered(
        self, bend: TreadBend, gravity: Vec3, hold: PerWheel, slip: TreadBend
    ) -> TreadBend:
        """What slip has added to the leaning, after this tick's."""
        return TreadBend(
            bend.along + hold * (_GAIN * slip.along - self.leaning.along * gravity.x),
            bend.side + hold * (_GAIN * slip.side - self.leaning.side * gravity.y),
        )
