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


def if_any(needed: Array, work: Callable[[Tree], Any], value: Tree) -> Tree:
    """`work(value)`, skipped while no car needs it. It must leave the other cars as they are.

    The test reaches across a caller's `vmap` too, where a plain `cond` would always do the work.
    """
    return lax.cond(unvmap_any(needed.any()), work, lambda value: value, value)
