"""Work that a batch of cars seldom needs."""

from collections.abc import Callable
from typing import Any

from equinox.internal import unvmap_any
from jax import Array, lax

from diffcar.base.safe import Tree


def if_any(needed: Array, work: Callable[[Tree], Any], value: Tree) -> Tree:
    """`work(value)`, skipped while no car needs it. It must leave the other cars as they are.

    The test reaches across a caller's `vmap` too, where a plain `cond` would always do the work.
    """
    return lax.cond(unvmap_any(needed.any()), work, lambda value: value, value)
