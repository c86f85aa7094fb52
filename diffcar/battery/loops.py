"""Two ways to advance a run until no car of its batch is live, and keep the start of its trace.

After a car's end, its last row repeats.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from equinox.internal import unvmap_any
from jax import Array, lax

_STRETCH_TICKS = 50

# A run has `live`, and the `row` of the tick that it last advanced over.
Advance = Callable[[Any], Any]
Loop = Callable[[Advance, Any, int, int], tuple[Any, Array]]


def forward_only(advance: Advance, run: Any, ticks: int, rows: int) -> tuple[Any, Array]:
    """The fast one. It has no reverse derivative."""

    def body(carry: tuple[Any, Array, Array]) -> tuple[Any, Array, Array]:
        run, trace, count = advance(carry[0]), *carry[1:]
        return run, lax.dynamic_update_slice_in_dim(trace, run.row[None], count, 0), count + 1

    # One row more, for the ticks past the last to land in.
    blank = jnp.zeros((rows + 1, *run.row.shape), run.row.dtype)
    start = run, blank, jnp.zeros((), int)
    last, trace, count = lax.while_loop(lambda carry: unvmap_any(carry[0].live), body, start)
    written = (jnp.arange(rows) < count).reshape(-1, *[1] * run.row.ndim)
    return last, jnp.where(written, trace[:rows], last.row)


def reversible(advance: Advance, run: Any, ticks: int, rows: int) -> tuple[Any, Array]:
    """A scan that skips whole stretches."""

    # Going backward, recomputing a tick is faster than storing all that is in it.
    @functools.partial(jax.checkpoint, prevent_cse=False)  # pyright: ignore[reportPrivateImportUsage]
    def recomputed(run: Any, _: None) -> tuple[Any, Array]:
        run = advance(run)
        return run, run.row

    def go(run: Any) -> tuple[Any, Array]:
        return lax.scan(recomputed, run, length=_STRETCH_TICKS)

    def stay(run: Any) -> tuple[Any, Array]:
        return run, jnp.broadcast_to(run.row, (_STRETCH_TICKS, *run.row.shape))

    @functools.partial(jax.checkpoint, prevent_cse=False)  # pyright: ignore[reportPrivateImportUsage]
    def stretch(run: Any, _: None) -> tuple[Any, Array]:
        return lax.cond(unvmap_any(run.live.any()), go, stay, run)

    run, trace = lax.scan(stretch, run, length=math.ceil(ticks / _STRETCH_TICKS))
    return run, trace.reshape(-1, *run.row.shape)[:rows]
