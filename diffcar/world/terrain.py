"""Terrain: pieces whose heights add.

`Slope(grade_pct=5) + Curb(x_m=20)` is a terrain. Every height has a continuous slope, and is
differentiable in position and in the piece's own numbers. The terrain stands still: only a game
can give ground that moves.
"""

import abc
from collections.abc import Callable, Sequence
from typing import ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp

from diffcar.base.dial import Settings, setting
from diffcar.base.errors import InputError
from diffcar.base.fusion import materialize
from diffcar.base.safe_math import Real, at_least, clip, floats, sin_cos, smoothstep
from diffcar.base.shapes import Batch, Scalar, Xyz
from diffcar.base.units import RAD_PER_DEG
from diffcar.base.vectors import Vec3

PLACE_M = (-1e6, 1e6)
SIZE_M = (0.01, 1e6)
SHARP_PER_M = 1e6
_RISE_M = (-100, 100)


class Terrain(Settings):
    """Ground as a height over the x-y plane. Add pieces with `+`."""

    # A plane needs no search for the contact.
    planar: ClassVar[bool] = False

    @abc.abstractmethod
    def height_m(self, x_m: Batch, y_m: Batch) -> Batch:
        """The height at these points."""

    def normal(self, x_m: Batch, y_m: Batch) -> Xyz:
        """The unit normal at these points, with its components on the last axis."""
        return tangent_plane(self, *jnp.broadcast_arrays(floats(x_m), floats(y_m)))[1].array()

    def _with_slopes(self, x: Batch, y: Batch) -> tuple[Batch, ...]:
        return with_slopes(self.height_m, x, y)

    def _bend_per_m(self, x: Batch, y: Batch, reach: Batch) -> Real:
        """At least the steepest change of slope, within reach of these points."""
        return 0.0 if self.planar else SHARP_PER_M

    def _solved(self) -> "Terrain":
        """The same ground, with what a run would work out again and again done once."""
        return self

    def _seen_from(self, x: Scalar, y: Scalar) -> "Terrain":
        """The same ground, with places measured from this one."""
        return _Moved(self, x, y)

    def __add__(self, other: "Terrain") -> "Terrain":
        if not isinstance(other, Terrain):
            raise InputError(
                f"a {type(other).__name__} is added to a terrain. Add only pieces, and lay a "
                "surface with Patch(surface=…)."
            )
        return Sum(pieces=(*pieces(self), *pieces(other)))


class Sum(Terrain):
    pieces: tuple[Terrain, ...]

    def height_m(self, x_m: Batch, y_m: Batch) -> Batch:
        first, *rest = (piece.height_m(x_m, y_m) for piece in self._shaped())
        return sum(rest, start=first)

    def _with_slopes(self, x: Batch, y: Batch) -> tuple[Batch, ...]:
        each = (piece._with_slopes(x, y) for piece in self._shaped())
        return jax.tree.map(lambda first, *rest: sum(rest, start=first), *each)

    def _shaped(self) -> Sequence[Terrain]:
        return [piece for piece in self.pieces if not isinstance(piece, Flat)] or self.pieces[:1]

    def _bend_per_m(self, x: Batch, y: Batch, reach: Batch) -> Real:
        return sum(piece._bend_per_m(x, y, reach) for piece in self.pieces)

    def _solved(self) -> Terrain:
        return Sum(pieces=tuple(piece._solved() for piece in self.pieces))


class _Moved(Terrain):
    terrain: Terrain
    x_m: Scalar
    y_m: Scalar

    def height_m(self, x_m: Batch, y_m: Batch) -> Batch:
        return self.terrain.height_m(x_m + self.x_m, y_m + self.y_m)


def pieces(terrain: Terrain) -> tuple[Terrain, ...]:
    return terrain.pieces if isinstance(terrain, Sum) else (terrain,)


def is_planar(terrain: Terrain) -> bool:
    return all(piece.planar for piece in pieces(terrain))


def tangent_plane(terrain: Terrain, x: Batch, y: Batch) -> tuple[Vec3, Vec3]:
    """The ground point over (x, y), and the normal there."""
    one, zero = jnp.ones_like(x), jnp.zeros_like(x)
    if is_planar(terrain):
        height, slope = jax.linearize(terrain.height_m, x, y)
        along_x, along_y = slope(one, zero), slope(zero, one)
    else:
        height, along_x, along_y = materialize(terrain._with_slopes(*materialize((x, y))))
    return Vec3(x, y, height), Vec3(-along_x, -along_y, one).unit()


def with_slopes(function: Callable[[Batch, Batch], Batch], x: Batch, y: Batch) -> tuple[Batch, ...]:
    """A function of each point alone, and its slopes along x and y."""
    value, pull = jax.vjp(function, x, y)
    return value, *pull(jnp.ones_like(value))


class Plane(Terrain):
    """Level ground."""

    planar = True
    z_m: Real = setting(0.0, "m", PLACE_M, "Height")

    def height_m(self, x_m: Batch, y_m: Batch) -> Batch:
        return self.z_m + jnp.zeros_like(floats(x_m))


class Slope(Terrain):
    """A plane through the origin that rises along x."""

    planar = True
    grade_pct: Real = setting(10.0, "%", (-200, 200), "Rise per 100 of run")

    def height_m(self, x_m: Batch, y_m: Batch) -> Batch:
        return self.grade_pct / 100 * x_m


class Bank(Terrain):
    """A plane through the origin that rises to the left, along y."""

    planar = True
    angle_deg: Real = setting(10.0, "°", (-60, 60), "Angle to the level")

    def height_m(self, x_m: Batch, y_m: Batch) -> Batch:
        return jnp.tan(self.angle_deg * RAD_PER_DEG) * y_m


class Placed(Terrain):
    """A piece that can be moved and turned."""

    x_m: Real = setting(0.0, "m", PLACE_M, "Where it is, along x")
    y_m: Real = setting(0.0, "m", PLACE_M, "Where it is, along y")
    yaw_deg: Real = setting(0.0, "°", (-360, 360), "The heading of a car that meets it head on")

    def _seen_from(self, x: Scalar, y: Scalar) -> Terrain:
        return eqx.tree_at(lambda p: (p.x_m, p.y_m), self, (self.x_m - x, self.y_m - y))

    def _local(self, x: Batch, y: Batch) -> tuple[Batch, Batch]:
        """Distance ahead of the piece's origin, and to its left."""
        sin, cos = jnp.sin(self.yaw_deg * RAD_PER_DEG), jnp.cos(self.yaw_deg * RAD_PER_DEG)
        dx, dy = x - self.x_m, y - self.y_m
        return dx * cos + dy * sin, dy * cos - dx * sin


class Flat(Placed):
    """A piece that lies or stands on the ground, and adds nothing to its height."""

    planar = True

    def height_m(self, x_m: Batch, y_m: Batch) -> Batch:
        return jnp.zeros_like(floats(x_m))


class Curb(Placed):
    """A step up, or down, that goes on for ever. Two opposite steps make a gap."""

    rise_m: Real = setting(0.12, "m", _RISE_M, "Height of the step")
    edge_m: Real = setting(0.04, "m", SIZE_M, "Run of its rounded face")

    def height_m(self, x_m: Batch, y_m: Batch) -> Batch:
        return self.rise_m * smoothstep(self._local(x_m, y_m)[0] / self.edge_m)

    def _bend_per_m(self, x: Batch, y: Batch, reach: Batch) -> Real:
        near = jnp.abs(self._local(x, y)[0] - self.edge_m / 2) < self.edge_m / 2 + reach
        return jnp.where(near, 6 * jnp.abs(self.rise_m) / self.edge_m**2, 0.0)


class Ridges(Placed):
    """Raised-cosine ridges across the road: a washboard."""

    rise_m: Real = setting(0.06, "m", _RISE_M, "Height of a crest")
    spacing_m: Real = setting(1.5, "m", SIZE_M, "Distance between crests")
    count: Real = setting(20, "", (1, 1e6), "Number of ridges")

    def height_m(self, x_m: Batch, y_m: Batch) -> Batch:
        turns = clip(self._local(x_m, y_m)[0] / self.spacing_m, 0.0, jnp.round(self.count))
        sin, cos = sin_cos(materialize(jnp.pi / 2 * (turns - jnp.round(turns))))
        return self.rise_m * materialize(2 * sin * cos) ** 2

    def _bend_per_m(self, x: Batch, y: Batch, reach: Batch) -> Real:
        return 2 * jnp.abs(self.rise_m) * (jnp.pi / self.spacing_m) ** 2


class Bump(Placed):
    """A round mound, or a pothole if its rise is negative."""

    rise_m: Real = setting(0.1, "m", _RISE_M, "Height at the center")
    radius_m: Real = setting(1.0, "m", SIZE_M, "Distance from the center to its edge")

    def height_m(self, x_m: Batch, y_m: Batch) -> Batch:
        spread = ((x_m - self.x_m) ** 2 + (y_m - self.y_m) ** 2) / self.radius_m**2
        return self.rise_m * at_least(1 - spread, 0.0) ** 3

    def _bend_per_m(self, x: Batch, y: Batch, reach: Batch) -> Real:
        near = (x - self.x_m) ** 2 + (y - self.y_m) ** 2 < (self.radius_m + reach) ** 2
        return jnp.where(near, 6 * jnp.abs(self.rise_m) / self.radius_m**2, 0.0)
