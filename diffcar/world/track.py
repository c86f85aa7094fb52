"""A track: terrain, and a line to follow over it."""

from typing import Any

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float

from diffcar.base.dial import Dial
from diffcar.base.errors import InputError
from diffcar.base.safe_math import clip, floats, lerp
from diffcar.base.shapes import Batch, Scalar
from diffcar.world.terrain import PLACE_M, Plane, Terrain

MAX_POINTS = 10_000
# One size for every line, so that a new line compiles nothing.
_SAMPLES = 1024
# Points of an arc for each sample. With few, the curvature would jump about.
_FINER = 16
_CORNER = Dial(15.0, "m", (1, 1e4), "Radius that corners are rounded to, where there is room")
_SAME_M = 1e-3
_SHARPEST_DEG = 170.0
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
    """A path through points (x, y), with its corners rounded. A closed one is a lap."""

    length_m: Scalar
    _table: Float[Array, "sample 5"]

    def __init__(
        self, *, points_m: Any, closed: bool = False, corner_m: float = _CORNER.default
    ) -> None:
        path = _rounded(_checked(points_m, closed), _CORNER.number("corner_m", corner_m))
        along = np.append(0, np.cumsum(np.abs(np.diff(path))))
        at, step = np.linspace(0, along[-1], _SAMPLES, retstep=True)
        path = np.interp(at, along, path)
        heading = np.unwrap(np.angle(np.gradient(path)))
        curvature = np.gradient(heading, step)
        room = 1 / np.maximum(np.abs(curvature), 1 / _STRAIGHT_M) + 2 * at
        room = np.minimum.accumulate(room[::-1])[::-1] - 2 * at
        self.length_m = floats(along[-1])
        self._table = floats(np.stack([path.real, path.imag, heading, curvature, room], axis=-1))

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


def _checked(points_m: Any, closed: bool) -> np.ndarray:
    """The points as complex numbers. A lap starts and ends in the middle of its first side."""
    try:
        points = np.array(points_m, float)
    except (TypeError, ValueError, OverflowError):
        points = np.zeros(0)
    if points.shape[1:] != (2,) or len(points) > MAX_POINTS:
        raise InputError(
            f"points_m must be a list of at most {MAX_POINTS:,} pairs, such as [[0, 0], [80, 0]]."
        )
    if len(bad := np.flatnonzero(~(np.abs(points) <= PLACE_M[1]).all(axis=1))):
        raise InputError(f"points_m.{bad[0]} is not a place. Use numbers within ±{PLACE_M[1]:g} m.")
    path = points[:, 0] + 1j * points[:, 1]
    path = path[np.abs(np.diff(path, prepend=np.inf)) > _SAME_M]
    if closed and len(path) > 1 and abs(path[-1] - path[0]) <= _SAME_M:
        path = path[:-1]
    if len(path) < 2 + closed:
        raise InputError(f"points_m has too few different points. Give at least {2 + closed}.")
    if closed:
        middle = (path[0] + path[1]) / 2
        path = np.concatenate([[middle], path[1:], [path[0], middle]])
    return path


def _rounded(path: np.ndarray, radius: float) -> np.ndarray:
    sides = np.diff(path)
    # A corner may take half of a side that it shares, and all of one at an end.
    spare = np.abs(sides) / 2
    spare[[0, -1]] *= 2
    parts, step = [path[:1]], np.abs(sides).sum() / (_FINER * _SAMPLES)
    for i, corner in enumerate(path[1:-1]):
        turn, inward = np.angle(sides[i + 1] / sides[i]), sides[i] / abs(sides[i])
        if abs(turn) > np.radians(_SHARPEST_DEG):
            raise InputError(
                f"points_m turns back on itself at [{corner.real:g}, {corner.imag:g}]. "
                "Add a point to make that turn two corners."
            )
        if abs(turn) < 1e-6:
            continue
        cut = min(radius * np.tan(abs(turn) / 2), spare[i], spare[i + 1])
        to_center = 1j * inward * cut / np.tan(turn / 2)
        swept = np.exp(1j * np.linspace(0, turn, 2 + int(abs(to_center * turn) / step)))
        parts.append(corner - inward * cut + to_center * (1 - swept))
    return np.concatenate([*parts, path[-1:]])
