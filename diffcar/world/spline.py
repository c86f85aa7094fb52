"""A quadratic B-spline over a grid. It keeps a plane exact, and has a continuous slope."""

import jax.numpy as jnp
from jax import Array

from diffcar.base.safe import clip


def taps(grid: Array, row: Array, column: Array) -> tuple[tuple[Array, Array], Array]:
    """The indices of the 3 by 3 samples around a place given in cells, and their weights."""
    rows, row_weights = _along(row, grid.shape[0])
    columns, column_weights = _along(column, grid.shape[1])
    return (rows[:, None], columns[None]), row_weights[:, None] * column_weights[None]


def sample(grid: Array, row: Array, column: Array) -> Array:
    indices, weights = taps(grid, row, column)
    samples = grid.at[indices].get(mode="promise_in_bounds")
    # Relative to the middle sample, so that high ground keeps float32's precision in its slope.
    middle = samples[1, 1]
    return middle + jnp.sum((samples - middle) * weights, axis=(0, 1))


def bend(grid: Array, row: Array, column: Array) -> Array:
    """At least the largest second derivative in any direction, within one cell of a place."""

    def around(position: Array, size: int) -> Array:
        nearest = jnp.round(clip(position, -3.0, size + 3.0)).astype(jnp.int32)
        return jnp.clip(jnp.stack([nearest + step for step in range(-2, 3)]), 0, size - 1)

    indices = around(row, grid.shape[0])[:, None], around(column, grid.shape[1])[None]
    samples = grid.at[indices].get(mode="promise_in_bounds")

    def most(first: int, second: int) -> Array:
        return jnp.abs(jnp.diff(jnp.diff(samples, axis=first), axis=second)).max(axis=(0, 1))

    return jnp.maximum(most(0, 0), most(1, 1)) + most(0, 1)


def _along(position: Array, size: int) -> tuple[Array, Array]:
    position = clip(position, -1.0, float(size))
    nearest = jnp.round(position)
    offset = position - nearest
    indices = jnp.stack([nearest - 1, nearest, nearest + 1]).astype(jnp.int32)
    weights = jnp.stack([(0.5 - offset) ** 2 / 2, 0.75 - offset**2, (0.5 + offset) ** 2 / 2])
    return jnp.clip(indices, 0, size - 1), weights
