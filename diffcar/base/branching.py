"""Work that a batch of cars seldom needs."""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
from equinox.internal import unvmap_any
from jax import Array, lax

from diffcar.base.safe_math import Tree, pick


def if_any(needed: Array, work: Callable[[Tree], Any], value: Tree) -> Tree:
    """`work(value)`, skipped while no car needs it. It must leave the other cars as they are.

    The test reaches across a caller's `vmap` too, where a plain `cond` would always do the work.
    """
    return lax.cond(unvmap_any(needed.any()), work, lambda value: value, value)


def only_where(needed: Array, work: Callable[[Tree], Tree], value: Tree) -> Tree:
    """`if_any`, for work that would change the other cars too. They keep their value."""
    return if_any(needed, lambda value: pick(needed, work(value), value), value)


def while_any(
    needed: Callable[[Array, Tree], Array],
    work: Callable[[Array, Tree], Tree],
    value: Tree,
    most: int,
) -> Tree:
    """Up to `most` rounds of `work`, on each part of the value for as long as that needs it.

    Both functions also get the number of the round. Unlike a `while_loop`, it has a reverse mode.
    """

    def round_(last: tuple[Array, Tree], _: None) -> tuple[tuple[Array, Tree], None]:
        due = needed(*last)
        return if_any(due, lambda last: (last[0] + 1, pick(due, work(*last), last[1])), last), None

    return lax.scan(round_, (jnp.zeros((), jnp.int32), value), length=most)[0][1]
