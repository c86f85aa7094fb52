"""Terrain from a grid of heights."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from diffcar.base.dial import setting
from diffcar.base.errors import InputError
from diffcar.base.safe import Real, clip, floats
from diffcar.world.terrain import Placed


class Heightfield(Placed):
    """Heights on a square grid: `heights_m[i, j]` lies i cells along x and j cells along y.

    A quadratic B-spline joins them. It keeps a plane exact, rounds a step without overshoot, and
    has a continuous normal. Past the grid, the ground levels off at the height of the edge.
    """

    heights_m: Array = eqx.field(kw_only=True)
    cell_m: Real = setting(1.0, "m", (0.005, 1e4), "Distance between samples")

    def __post_init__(self) -> None:
        super().__post_init__()
        heights = floats(self.heights_m)
        if heights.ndim != 2 or min(heights.shape) < 2:
            raise InputError(f"heights_m has shape {heights.shape}. Use a grid of at least 2 by 2.")
        traced = isinstance(heights, jax.core.Tracer)  # pyright: ignore[reportAttributeAccessIssue]
        if not traced and not np.isfinite(heights).all():
            row, column = np.argwhere(~np.isfinite(heights))[0]
            raise InputError(f"heights_m[{row}, {column}] is not finite. Fill the hole.")
        object.__setattr__(self, "heights_m", heights)

    def height_m(self, x_m: Array, y_m: Array) -> Array:
        ahead, left = self._local(x_m, y_m)
        rows, row_weights = _taps(ahead / self.cell_m, self.heights_m.shape[0])
        columns, column_weights = _taps(left / self.cell_m, self.heights_m.shape[1])
        samples = self.heights_m.at[rows[:, None], columns[None]].get(mode="promise_in_bounds")
        # Relative to the middle sample, so that high ground keeps float32's precision in its slope.
        middle = samples[1, 1]
        weights = row_weights[:, None] * column_weights[None]
        return middle + jnp.sum((samples - middle) * weights, axis=(0, 1))


def _taps(position: Array, size: int) -> tuple[Array, Array]:
    """The three samples around a position on one axis, and their weights."""
    position = clip(position, -1.0, float(size))
    nearest = jnp.round(position)
    offset = position - nearest
    indices = jnp.stack([nearest - 1, nearest, nearest + 1]).astype(jnp.int32)
    weights = jnp.stack([(0.5 - offset) ** 2 / 2, 0.75 - offset**2, (0.5 + offset) ** 2 / 2])
    return jnp.clip(indices, 0, size - 1), weights
