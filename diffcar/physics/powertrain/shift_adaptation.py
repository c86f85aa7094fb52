"""What the automatic remembers of the pedal and of the road."""

import equinox as eqx
import jax.numpy as jnp

from diffcar.base.safe_math import at_least, at_most, clip, floats, lerp
from diffcar.base.shapes import Batch, Scalar
from diffcar.base.units import STANDARD_GRAVITY_M_PER_S2
from diffcar.car.model import Car
from diffcar.physics.controls.inputs import Controls

# Long enough to even out the taps of a key, and the bumps of a road.
_USUAL_S, _LOAD_S = 1.0, 0.5
# More than this is a blow, and no load.
_MOST_LOAD_M_PER_S2 = 3 * STANDARD_GRAVITY_M_PER_S2
# A pedal counts as pressed from this much of its travel.
_TOUCHED = 0.05
# A ramp this steep stands for a step, and keeps the gradient.
_STEEP = 8.0


class ShiftHistory(eqx.Module):
    throttle: Batch  # the pedal after a lag, which a tap hardly moves
    usual: Batch  # that again, over a longer time
    peak: Batch  # the most of it lately
    load_m_per_s2: Batch  # what hills, air and ground take, over the mass

    @staticmethod
    def fresh(like: Scalar) -> "ShiftHistory":
        """As after a lift from full throttle, so that a car keeps the gear that it starts in."""
        zero = jnp.zeros_like(like)
        return ShiftHistory(zero, zero + 1, zero + 1, zero)


class ShiftAdaptation(eqx.Module):
    per_lag_s: Scalar
    per_hold_s: Scalar
    kickdown: Scalar
    per_kickdown: Scalar

    @staticmethod
    def of(car: Car) -> "ShiftAdaptation":
        dials = car.gearbox
        return ShiftAdaptation(
            per_lag_s=1 / dials.throttle_lag_s,
            per_hold_s=1 / dials.gear_hold_s,
            kickdown=dials.kickdown_throttle,
            per_kickdown=1 / dials.kickdown_throttle,
        )

    def after(
        self, last: ShiftHistory, controls: Controls, load: Scalar, dt: float
    ) -> ShiftHistory:
        throttle = lerp(last.throttle, controls.throttle, at_most(dt * self.per_lag_s, 1.0))
        usual = lerp(last.usual, throttle, floats(dt / _USUAL_S))
        # A tapped key counts as its mean, and a kickdown as the whole pedal.
        floored = at_most(1 + _STEEP * (throttle - self.kickdown), 1.0)
        wanted = at_least(at_most(throttle, usual), floored)
        # A lift, the brakes and a corner all keep the gear for what comes after them.
        easing = pressed_share(throttle) * (1 - jnp.abs(controls.steer))
        load = clip(load, -_MOST_LOAD_M_PER_S2, _MOST_LOAD_M_PER_S2)
        return ShiftHistory(
            throttle=throttle,
            usual=usual,
            peak=at_least(last.peak - easing * (dt * self.per_hold_s), wanted),
            load_m_per_s2=lerp(last.load_m_per_s2, load, floats(dt / _LOAD_S)),
        )

    def cruising(self, habit: ShiftHistory, controls: Controls) -> Batch:
        """From 0 to 1 at a light throttle. Coasting or braking, it is 0."""
        # A pedal on its way down counts as where it is heading.
        heading = controls.throttle + 2 * (controls.throttle - habit.throttle)
        eager = at_most(at_least(habit.peak, heading) * self.per_kickdown, 1.0)
        driving = pressed_share(habit.throttle) * (1 - pressed_share(controls.brake))
        return (1 - eager * eager) * driving

    def sure_throttle(self, habit: ShiftHistory) -> Batch:
        """What the next gear can count on: the mean of a tapped key, and all of a held one."""
        held = 1 - _STEEP * (1 - habit.throttle)
        return at_most(habit.throttle, at_least(habit.usual, held))


def pressed_share(pedal: Batch) -> Batch:
    return at_most(pedal * (1 / _TOUCHED), 1.0)
