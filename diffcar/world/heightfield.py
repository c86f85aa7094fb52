"""Terrain from a grid of heights."""

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float

from diffcar.base.dial import setting
from diffcar.base.errors import InputError
from diffcar.base.jax_internals import is_traced
from diffcar.base.safe_math import Real, floats
from diffcar.base.shapes import Batch, Grid, Scalar
from diffcar.base.units import RAD_PER_DEG
from diffcar.world.spline import TILE, bend_at, bend_near, bends, sample, sample_with_slopes
from diffcar.world.terrain import SHARP_PER_M, Placed

_SLACK = 1.1


class Heightfield(Placed):
    """Heights on a square grid: `heights_m[i, j]` lies i cells along x and j cells along y.

    A quadratic B-spline joins them. It keeps a plane exact, rounds a step without overshoot, and
    has a continuous normal. Past the grid, the ground levels off at the height of the edge.
    """

    heights_m: Grid = eqx.field(kw_only=True)
    cell_m: Real = setting(1.0, "m", (0.005, 1e4), "Distance between samples")
    # Worked out once, so that a wheel needs one look-up to know that it can skip the search.
    _bends: Float[Array, "_ _"] = eqx.field(default=None, kw_only=True, repr=False)
    _sharpest: Scalar = eqx.field(default=None, kw_only=True, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        heights = floats(self.heights_m)
        if heights.ndim != 2 or min(heights.shape) < 2:
            raise InputError(f"heights_m has shape {heights.shape}. Use a grid of at least 2 by 2.")
        traced = is_traced(heights)
        if not traced and not np.isfinite(heights).all():
            row, column = np.argwhere(~np.isfinite(heights))[0]
            raise InputError(f"heights_m[{row}, {column}] is not finite. Fill the hole.")
        object.__setattr__(self, "heights_m", heights)
        object.__setattr__(self, "_bends", bends(lax.stop_gradient(heights)))
        object.__setattr__(self, "_sharpest", self._bends.max())

    def height_m(self, x_m: Batch, y_m: Batch) -> Batch:
        return sample(self.heights_m, *self._in_cells(x_m, y_m))

    def _with_slopes(self, x: Batch, y: Batch) -> tuple[Batch, ...]:
        height, ahead, left = sample_with_slopes(self.heights_m, *self._in_cells(x, y))
        sin, cos = (f(self.yaw_deg * RAD_PER_DEG) / self.cell_m for f in (jnp.sin, jnp.cos))
        return height, ahead * cos - left * sin, ahead * sin + left * cos

    def _bend_per_m(self, x: Batch, y: Batch, reach: Batch) -> Real:
        place = self._in_cells(x, y)
        near = bend_near(self.heights_m, self._bends, *place)
        most = jnp.where(reach <= TILE * self.cell_m, near, self._sharpest) / self.cell_m**2
        # An optimizer or `eqx.tree_at` can change the heights, and leave the map as it was.
        stale = bend_at(lax.stop_gradient(self.heights_m), *place) > _SLACK * near
        return jnp.where(stale, SHARP_PER_M, most)

    def _in_cells(self, x: Batch, y: Batch) -> tuple[Batch, Batch]:
        (ahead, left), per_m = self._local(x, y), 1 / self.cell_m
        return ahead * per_m, left * per_m
