"""A whole loop as one CPU kernel, where XLA would call each of the step's small ones in turn.

It runs several times as fast, and takes twice as long to compile. The hint is internal to XLA, so
only a `Program` turns it on, and only on the release that it was tried on. Later ones are nearly
as fast without it.
"""

import contextlib
import contextvars
from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.experimental.xla_metadata import set_xla_metadata
from jax.extend.core import ClosedJaxpr, jaxpr_as_fun

from diffcar.base.safe import floats

_ALLOWED = contextvars.ContextVar("one kernel", default=False)


@contextlib.contextmanager
def one_kernel_allowed(allowed: bool) -> Iterator[None]:
    tried = jax.__version_info__[:2] == (0, 10) and jax.default_backend() == "cpu"
    token = _ALLOWED.set(allowed and tried)
    try:
        yield
    finally:
        _ALLOWED.reset(token)


def as_one_kernel(loop: Callable[[], tuple[Any, Array, Array]]) -> tuple[Any, Array, Array]:
    """`loop()`, which gives anything, a float array, and the number of rounds that it made."""
    if not _ALLOWED.get():
        return loop()
    closed, shapes = jax.make_jaxpr(loop, return_shape=True)()

    @jax.jit
    def kernel(given: list[Array]) -> tuple[list[Array], Array]:
        # XLA aborts on such a kernel if an argument goes unread, so this reads a little of each.
        unread = sum((floats(x.ravel()[:1]).sum() for x in given), start=floats(0))
        return jaxpr_as_fun(ClosedJaxpr(closed.jaxpr, given))(), unread

    results, unread = kernel([jnp.asarray(x) for x in closed.consts])
    rest, array, rounds = jax.tree.unflatten(jax.tree.structure(shapes), results)
    tagged: Any = set_xla_metadata(rounds, xla_cpu_small_call="true", inlineable="false")
    return rest, jnp.where(tagged < 0, unread, array), tagged
