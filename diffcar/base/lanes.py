"""Rare work in a batch of cars, whose lanes lie on the last axis."""

from collections.abc import Callable
from typing import Any

import jax
from equinox.internal import unvmap_any
from jax import Array, lax

from diffcar.base.safe import Tree


def each_lane(function: Callable[..., Tree], like: Array) -> Callable[..., Tree]:
    """A function of one car, for as many as `like` has entries."""
    return jax.vmap(function, in_axes=-1, out_axes=-1) if like.ndim else function


def lane_axes(settings: Any) -> Any:
    """For `vmap`: each number of a world or a maneuver is shared, or has an entry per lane."""
    return jax.tree.map(lambda leaf: -1 if leaf.ndim == 1 else None, settings)


def each_lane_in(function: Callable[..., Tree], like: Array, world: Any) -> Callable[..., Tree]:
    """`each_lane`, for a function whose first argument is that lane's world."""
    if not like.ndim:
        return lambda *args: function(world, *args)
    spread = jax.vmap(lambda world, args: function(world, *args), (lane_axes(world), -1), -1)
    return lambda *args: spread(world, args)


def if_any(needed: Array, work: Callable[[Tree], Any], value: Tree) -> Tree:
    """`work(value)`, skipped while no car needs it. It must leave the other cars as they are.

    The test reaches across a caller's `vmap` too, where a plain `cond` would always do the work.
    """
    return lax.cond(unvmap_any(needed.any()), work, lambda value: value, value)
