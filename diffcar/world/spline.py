"""A quadratic B-spline over a grid. It keeps a plane exact, and has a continuous slope."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Float, Int

from diffcar.base.safe_math import at_least, clip
from diffcar.base.shapes import Batch, Grid, Index

TILE = 8
_Pair = tuple[Batch, Batch]
_WINDOWS = lax.GatherDimensionNumbers((0, 1), (), (0, 1))


def taps(
    grid: Grid, row: Batch, column: Batch
) -> tuple[tuple[Int[Array, "..."], Int[Array, "..."]], Float[Array, "3 3 *batch"]]:
    """The indices of the 3 by 3 samples around a place given in cells, and their weights."""

    def along(position: Batch, size: int) -> tuple[Int[Array, "..."], Float[Array, "3 ..."]]:
        first, offset = _centered(position, size)
        before, after = _weights(offset)[0]
        indices = jnp.minimum(jnp.stack([first, first + 1, first + 2]), size - 1)
        return indices, jnp.stack([before, 1 - before - after, after])

    rows, row_weights = along(row, grid.shape[0])
    columns, column_weights = along(column, grid.shape[1])
    return (rows[:, None], columns[None]), row_weights[:, None] * column_weights[None]


def sample(grid: Grid, row: Batch, column: Batch) -> Batch:
    return sample_with_slopes(grid, row, column)[0]


def sample_with_slopes(grid: Grid, row: Batch, column: Batch) -> tuple[Batch, Batch, Batch]:
    """The value, and its rise in a cell down the rows and across the columns."""
    samples, offsets = _window(grid, row, column)
    (down, down_slopes), (across, across_slopes) = map(_weights, offsets)

    def blend(three: Sequence[Batch], weights: _Pair) -> Batch:
        """Relative to the middle one, so that high ground keeps float32's precision."""
        return (three[0] - three[1]) * weights[0] + (three[2] - three[1]) * weights[1]

    middle = samples[1][1]
    lines = [(line[1] - middle) + blend(line, across) for line in samples]
    rises = [blend(line, across_slopes) for line in samples]
    value = middle + (lines[1] + blend(lines, down))
    return value, blend(lines, down_slopes), rises[1] + blend(rises, down)


@jax.jit
def bends(grid: Grid) -> Float[Array, "_ _"]:
    """For each tile of samples, about the largest second difference in it and in those around."""
    # The tiles spread from the middle, so that a mirrored grid has the mirrored map.
    rows, columns = (_tile_lines(size) for size in grid.shape)

    def strip(first: Index) -> Batch:
        # Past the grid the ground is level, so the slope at its edge is a bend.
        lines = jnp.take(grid, first + jnp.arange(-1, rows.shape[1] + 1), axis=0, mode="clip")
        lines = jnp.pad(lines, [(0, 0), (2, 2)], "edge")
        down, across = jnp.diff(lines, 2, axis=0)[:, 1:-1], jnp.diff(lines, 2, axis=1)[1:-1]
        most = at_least(jnp.abs(down), jnp.abs(across)).max(axis=0)
        return jnp.take(most, columns + 1, mode="clip").max(axis=1)

    # Strip by strip, so that a large map needs no second copy.
    return lax.reduce_window(lax.map(strip, rows[:, 0]), 0.0, lax.max, (3, 3), (1, 1), "SAME")


def _tile_lines(size: int) -> Int[Array, "..."]:
    """Along one axis, the samples of each tile. Neighbors share those at their border."""
    half = size // (2 * TILE) + 1
    firsts = (size - 1) // 2 + TILE * jnp.arange(-half, half)
    return firsts[:, None] + jnp.arange(TILE + 2 - size % 2)


def bend_at(grid: Grid, row: Batch, column: Batch) -> Batch:
    """The larger second difference at the nearest sample."""
    (_, up, _), (left, middle, right), (_, down, _) = _window(grid, row, column)[0]
    return at_least(
        jnp.abs((down - middle) - (middle - up)), jnp.abs((right - middle) - (middle - left))
    )


def bend_near(grid: Grid, tiles: Float[Array, "_ _"], row: Batch, column: Batch) -> Batch:
    """From the grid's `bends`, for the ground within a tile's side of a place."""
    axes = zip(lax.stop_gradient((row, column)), grid.shape, tiles.shape, strict=True)
    places = (clip((at - (size - 1) / 2) / TILE + n / 2, 0.0, n - 1.0) for at, size, n in axes)
    return tiles.at[tuple(at.astype(jnp.int32) for at in places)].get(mode="clip")


def _window(grid: Grid, row: Batch, column: Batch) -> tuple[list[list[Batch]], _Pair]:
    """3 by 3 samples that stay inside the grid, and how far the place is from their middle."""
    if min(grid.shape) < 3:
        grid = jnp.pad(grid, [(0, max(3 - size, 0)) for size in grid.shape], "edge")
    (top, down), (left, across) = map(_centered, jnp.broadcast_arrays(row, column), grid.shape)
    samples = lax.gather(grid, jnp.stack([top, left], -1), _WINDOWS, (3, 3), mode="clip")
    return [[*jnp.unstack(line)] for line in jnp.unstack(samples)], (down, across)


def _centered(position: Batch, size: int) -> tuple[Int[Array, "..."], Batch]:
    first = jnp.round(clip(lax.stop_gradient(position) - 1, 0.0, max(size - 3, 0.0)))
    return first.astype(jnp.int32), position - (first + 1)


def _weights(offset: Batch) -> tuple[_Pair, _Pair]:
    """Of the samples before and after the middle one, and their slopes.

    Past an edge, the last sample has it all.
    """
    before, after = clip(-0.5 - offset, -1.0, 1.0), clip(offset - 0.5, -1.0, 1.0)
    weights = [0.5 + x * (1 - 0.5 * jnp.abs(x)) for x in (before, after)]
    return (weights[0], weights[1]), (jnp.abs(before) - 1, 1 - jnp.abs(after))
