"""A tire's grip against its slip, in three shapes. Each peaks at the same named point."""

import abc
import functools

import equinox as eqx
import jax.numpy as jnp
from jax import Array, lax

from diffcar.base.safe_math import Real, at_least, at_most, clip, floats, smoothstep
from diffcar.base.shapes import Batch, Index, Scalar
from diffcar.car.hardware import CURVES, Tire

# Pacejka's formula has no peak unless it falls a little after it.
_MOST_TAIL_SHARE = 0.99
_NEWTON_STEPS = 6


class Curve(eqx.Module):
    peak_slip: Scalar
    peak_grip: Scalar

    @abc.abstractmethod
    def secant(self, slip: Batch, per_slip: Batch) -> Batch:
        """Grip over slip, both in units of the peak."""

    @abc.abstractmethod
    def _first_slope(self) -> Scalar | float:
        """The secant at no slip."""

    def grip(self, slip: Real) -> Batch:
        peaks = at_least(slip, 1e-6) / self.peak_slip
        return self.secant(peaks, 1 / peaks) * peaks * self.peak_grip

    def stiffness(self) -> Scalar:
        return self._first_slope() * self.peak_grip / self.peak_slip


class Peaked(Curve):
    """s (2 - s) up to the peak at s = 1, then 1 - drop·smoothstep((s - 1)·fall_rate)."""

    fall_rate: Scalar  # one over the slip from peak to tail, in peak slips
    drop: Scalar  # share of the peak grip that the tail loses

    def secant(self, slip: Batch, per_slip: Batch) -> Batch:
        tail = (1 - self.drop * smoothstep((slip - 1) * self.fall_rate)) * per_slip
        return jnp.where(slip < 1, 2 - slip, tail)

    def _first_slope(self) -> float:
        return 2


class Pacejka(Curve):
    """sin(C·atan(Bx - E·(Bx - atan Bx))), which tends to the tail grip."""

    b: Scalar
    c: Scalar
    e: Scalar

    def secant(self, slip: Batch, per_slip: Batch) -> Batch:
        return jnp.sin(self.c * jnp.arctan(_bent(self.b * slip, self.e))) * per_slip

    def _first_slope(self) -> Scalar:
        return self.b * self.c


class Linear(Curve):
    """min(s, 1): a straight line up to the peak, then level."""

    def secant(self, slip: Batch, per_slip: Batch) -> Batch:
        return at_most(per_slip, 1.0)

    def _first_slope(self) -> float:
        return 1


class SelectedCurve(Curve):
    """The shape that a number picks as the program runs."""

    which: Index
    shapes: tuple[Curve, ...]

    def secant(self, slip: Batch, per_slip: Batch) -> Batch:
        secants = [functools.partial(shape.secant, slip, per_slip) for shape in self.shapes]
        return lax.switch(self.which, secants)

    def _first_slope(self) -> Scalar:
        return lax.select_n(self.which, *(floats(shape._first_slope()) for shape in self.shapes))


def curve_of(tire: Tire, shape: Scalar | float, *points: Scalar) -> Curve:
    """From the peak's slip and grip, and the tail's. Only a traced `shape` can change later."""
    peak_slip, peak_grip, tail_slip, tail_grip = points
    if isinstance(shape, Array):
        shapes = tuple(curve_of(tire, each, *points) for each in CURVES.values())
        return SelectedCurve(peak_slip, peak_grip, shape.astype(jnp.int32), shapes)
    if shape == CURVES["linear"]:
        return Linear(peak_slip, peak_grip)
    if shape == CURVES["peaked"]:
        fall_rate = 1 / at_least(tail_slip / peak_slip - 1, 0.01)
        return Peaked(peak_slip, peak_grip, fall_rate, at_least(1 - tail_grip / peak_grip, 0.0))
    c = 2 - jnp.arcsin(clip(tail_grip / peak_grip, 0.0, _MOST_TAIL_SHARE)) * (2 / jnp.pi)
    e = tire.pacejka_curvature
    # B puts the top of the sine at the peak slip.
    b = at_peak = jnp.tan(jnp.pi / (2 * c))
    for _ in range(_NEWTON_STEPS):
        b -= (_bent(b, e) - at_peak) / (1 - e + e / (1 + b * b))
    return Pacejka(peak_slip, peak_grip, b, c, e)


def _bent(x: Batch, curvature: Scalar) -> Batch:
    return x - curvature * (x - jnp.arctan(x))
