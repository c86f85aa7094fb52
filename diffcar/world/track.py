"""A track: terrain, and a line to follow over it."""

from typing import Any

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float

from diffcar.base.errors import InputError
from diffcar.base.safe_math import clip, floats, lerp
from diffcar.base.shapes import Batch, Scalar
from diffcar.world.layout import CORNER, Layout, distances, layout_of
from diffcar.world.terrain import Plane, Terrain

# With its center this far past an edge, a car has no wheel left on the road.
CUT_M = 1.5
# One size for every line, so that a new line compiles nothing.
_SAMPLES = 1024
# Points of an arc for each sample. With few, the curvature would jump about.
_FINER = 16
_STRAIGHT_M = 1e4


class Spot(eqx.Module):
    """A place on a line."""

    x_m: Batch
    y_m: Batch
    heading_rad: Batch
    curvature_per_m: Batch
    # Speed squared over grip, at which a car can still slow down for every corner ahead.
    room_m: Batch


class Line(eqx.Module):
    """A road through points (x, y), with its corners rounded. A closed one is a lap.

    `corner_m` is the radius of every corner, or a list with one for each point. A lap starts in the
    middle of its first side. With `corner_m="off"`, the points are a surveyed center line: they
    stay as they are, and a lap starts at the first. `width_m` is the road's whole width, or a pair
    for each point: the distance to the right edge, and to the left. Without it, the road is 10 m
    wide.
    """

    length_m: Scalar
    _table: Float[Array, "sample 5"]
    _layout: Layout = eqx.field(static=True)

    def __init__(
        self,
        *,
        points_m: Any,
        closed: bool = False,
        corner_m: Any = CORNER.default,
        width_m: Any = None,
    ) -> None:
        self._layout = layout = layout_of(points_m, closed, corner_m, width_m)
        path, _ = layout.rounded(np.abs(np.diff(layout.points)).sum() / (_FINER * _SAMPLES))
        along = distances(path)
        at, step = np.linspace(0, along[-1], _SAMPLES, retstep=True)
        path = np.interp(at, along, path)
        heading = np.unwrap(np.angle(np.gradient(path)))
        curvature = np.gradient(heading, step)
        room = 1 / np.maximum(np.abs(curvature), 1 / _STRAIGHT_M) + 2 * at
        room = np.minimum.accumulate(room[::-1])[::-1] - 2 * at
        self.length_m = floats(along[-1])
        self._table = floats(np.stack([path.real, path.imag, heading, curvature, room], axis=-1))

    @property
    def closed(self) -> bool:
        """Whether it is a lap."""
        return self._layout.closed

    @property
    def is_circuit(self) -> bool:
        """Whether it is made for racing: a lap that was given a width."""
        return self.closed and self._layout.has_width

    def outline(self) -> np.ndarray:
        """Rows of x_m, y_m, right_m and left_m: the center line, and how far off each edge is.

        They are float64, from the start, and a lap does not repeat its first. Surveyed points are
        as given, and others are about a meter apart. Call it outside `jit`, which tells lines apart
        only by their samples.
        """
        return self._layout.outline()

    def samples(self) -> np.ndarray:
        """Rows of x, y and heading in radians, evenly spaced from end to end."""
        return np.asarray(self._table)[:, :3]

    def at(self, along_m: Batch) -> Spot:
        """The place this far along. Past either end, the line runs straight on."""
        within = clip(along_m, 0.0, self.length_m)
        position = within / self.length_m * (_SAMPLES - 1)
        index = jnp.clip(jnp.floor(position).astype(int), 0, _SAMPLES - 2)
        row = lerp(self._table[index], self._table[index + 1], (position - index)[..., None])
        x, y, heading, curvature, room = jnp.moveaxis(row, -1, 0)
        past = along_m - within
        x, y = x + past * jnp.cos(heading), y + past * jnp.sin(heading)
        return Spot(x, y, heading, curvature, room)


class Track(eqx.Module):
    """Terrain, and the line that the `course` maneuver follows on it."""

    terrain: Terrain = eqx.field(default_factory=Plane, kw_only=True)
    line: Line | None = eqx.field(default=None, kw_only=True)

    def __check_init__(self) -> None:
        if not isinstance(self.terrain, Terrain) or not isinstance(self.line, Line | None):
            raise InputError("a track needs terrain from diffcar.terrain, and a Line or None.")
