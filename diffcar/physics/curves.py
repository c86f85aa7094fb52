"""A tire's grip against its slip, in three shapes. Each peaks at the same named point."""

import abc

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from diffcar.base.safe import at_least, at_most, clip, smoothstep
from diffcar.car.hardware import CURVES, Tire

# Pacejka's formula has no peak unless it falls a little after it.
_MOST_TAIL_SHARE = 0.99
_NEWTON_STEPS = 6


class Curve(eqx.Module):
    peak_slip: Array
    peak_grip: Array

    @abc.abstractmethod
    def secant(self, slip: Array, per_slip: Array) -> Array:
        """Grip over slip, both in units of the peak."""

    @abc.abstractmethod
    def _first_slope(self) -> Array | float:
        """The secant at no slip."""

    def stiffness(self) -> Array:
        return self._first_slope() * self.peak_grip / self.peak_slip


class Peaked(Curve):
    """A parabola up to the peak, a smoothstep down to the tail, then level."""

    fall_rate: Array  # one over the slip from peak to tail, in peak slips
    drop: Array  # share of the peak grip that the tail loses

    def secant(self, slip: Array, per_slip: Array) -> Array:
        tail = (1 - self.drop * smoothstep((slip - 1) * self.fall_rate)) * per_slip
        return jnp.where(slip < 1, 2 - slip, tail)

    def _first_slope(self) -> float:
        return 2


class Pacejka(Curve):
    """sin(C·atan(Bx - E·(Bx - atan Bx))), which tends to the tail grip."""

    b: Array
    c: Array
    e: Array

    def secant(self, slip: Array, per_slip: Array) -> Array:
        return jnp.sin(self.c * jnp.arctan(_bent(self.b * slip, self.e))) * per_slip

    def _first_slope(self) -> Array:
        return self.b * self.c


class Linear(Curve):
    """A straight line up to the peak, then level."""

    def secant(self, slip: Array, per_slip: Array) -> Array:
        return at_most(per_slip, 1.0)

    def _first_slope(self) -> float:
        return 1


def curve_of(
    tire: Tire, peak_slip: Array, peak_grip: Array, tail_slip: Array, tail_grip: Array
) -> Curve:
    if tire.curve == CURVES["linear"]:
        return Linear(peak_slip, peak_grip)
    if tire.curve == CURVES["peaked"]:
        fall_rate = 1 / at_least(tail_slip / peak_slip - 1, 0.01)
        return Peaked(peak_slip, peak_grip, fall_rate, at_least(1 - tail_grip / peak_grip, 0.0))
    c = 2 - jnp.arcsin(clip(tail_grip / peak_grip, 0.0, _MOST_TAIL_SHARE)) * (2 / jnp.pi)
    e = tire.pacejka_curvature
    # B puts the top of the sine at the peak slip.
    b = at_peak = jnp.tan(jnp.pi / (2 * c))
    for _ in range(_NEWTON_STEPS):
        b -= (_bent(b, e) - at_peak) / (1 - e + e / (1 + b * b))
    return Pacejka(peak_slip, peak_grip, b, c, e)


def _bent(x: Array, curvature: Array) -> Array:
    return x - curvature * (x - jnp.arctan(x))
