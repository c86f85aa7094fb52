"""Ruts: a grid of depths for each patch of soil, carried in a car's state.

A world without soil has no grid, and none of this is traced.
"""

import jax
import jax.numpy as jnp

from diffcar.base.errors import InputError
from diffcar.base.safe_math import at_most, floats
from diffcar.base.shapes import Batch, Grid
from diffcar.world.spline import sample, taps
from diffcar.world.surfaces import Patch, Soil, patches
from diffcar.world.terrain import Terrain

Ruts = tuple[Grid, ...]

_M3_PER_J_PER_L_PER_KJ = 1e-6


def no_ruts(terrain: Terrain) -> Ruts:
    return tuple(floats(jnp.zeros(patch._cells)) for patch in patches(terrain) if patch._cells)


def check_ruts(terrain: Terrain, ruts: Ruts) -> None:
    if [grid.shape[:2] for grid in ruts] != [p._cells for p in patches(terrain) if p._cells]:
        raise InputError("the state is from a world with other patches of soil. Spawn it in this.")


def depth_m(terrain: Terrain, ruts: Ruts, x: Batch, y: Batch) -> Batch:
    depth = jnp.zeros_like(x)
    for grid, (patch, bare) in zip(ruts, _soil(terrain, x, y), strict=True):
        depth += bare * sample(grid, *_in_cells(patch, x, y))
    return depth


def depth_and_slopes(terrain: Terrain, ruts: Ruts, x: Batch, y: Batch) -> tuple[Batch, ...]:
    depth, slope = jax.linearize(lambda x, y: depth_m(terrain, ruts, x, y), x, y)
    one, zero = jnp.ones_like(x), jnp.zeros_like(x)
    return depth, slope(one, zero), slope(zero, one)


def deepen_ruts(terrain: Terrain, ruts: Ruts, x: Batch, y: Batch, work_j: Batch) -> Ruts:
    """The ruts after tires did this much work at these points. Each fills toward its limit."""
    grids = []
    for grid, (patch, bare) in zip(ruts, _soil(terrain, x, y), strict=True):
        soil: Soil = patch.surface  # pyright: ignore[reportAssignmentType]
        area = patch.length_m * patch.width_m / ((grid.shape[0] - 1) * (grid.shape[1] - 1))
        volume = bare * jnp.abs(work_j) * soil.rutting_l_per_kj * _M3_PER_J_PER_L_PER_KJ
        indices, weights = taps(grid, *_in_cells(patch, x, y))
        share = at_most(weights * volume / (area * soil.rut_depth_m), 1.0)
        grids.append(grid.at[indices].add(share * (soil.rut_depth_m - grid[indices])))
    return tuple(grids)


def _soil(terrain: Terrain, x: Batch, y: Batch) -> list[tuple[Patch, Batch]]:
    """Each patch of soil, and its share of the surface at these points."""
    found, uncovered = [], 1.0
    for patch in reversed(patches(terrain)):
        inside = patch._inside(x, y)
        if patch._cells:
            found.insert(0, (patch, inside * uncovered))
        uncovered *= 1 - inside
    return found


def _in_cells(patch: Patch, x: Batch, y: Batch) -> tuple[Batch, Batch]:
    (ahead, left), (rows, columns) = patch._local(x, y), patch._cells
    return (ahead / patch.length_m + 0.5) * (rows - 1), (left / patch.width_m + 0.5) * (columns - 1)
