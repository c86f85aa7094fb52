"""A loop's body as a few large CPU kernels, where XLA would call a thousand small ones in turn.

It runs several times as fast. The hint is internal to XLA, so it is given only on the release that
it was tried on. Later ones are nearly as fast without it.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeGuard

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.experimental.xla_metadata import set_xla_metadata
from jax.extend.core import ClosedJaxpr, Jaxpr, JaxprEqn, Var, jaxpr_as_fun, primitives

from diffcar.base.safe import floats

# The time to compile a kernel grows faster than its length.
_KERNEL_EQUATIONS = 1200

Flat = Callable[..., list[Array]]


def with_large_kernels(function: Flat) -> Flat:
    """The same function, for its outermost `while` loops. Each must carry a count of its rounds."""
    if jax.__version_info__[:2] != (0, 10) or jax.default_backend() != "cpu":
        return function

    def rewritten(*args: Array) -> list[Array]:
        closed = jax.make_jaxpr(function)(*args)
        eqns = [_loop(e) if e.primitive is primitives.while_p else e for e in closed.jaxpr.eqns]
        return jaxpr_as_fun(closed.replace(jaxpr=closed.jaxpr.replace(eqns=eqns)))(*args)

    return rewritten


def _loop(loop: JaxprEqn) -> JaxprEqn:
    body = loop.params["body_jaxpr"]
    joined = jax.make_jaxpr(lambda *args: _joined(body, args))(*body.in_avals)
    return loop.replace(params=loop.params | {"body_jaxpr": joined})


def _joined(closed: ClosedJaxpr, args: Sequence[Array]) -> list[Array]:
    body, parts, unread = closed.jaxpr, list(_parts(closed.jaxpr.eqns)), floats(0)
    known = dict(zip([*body.constvars, *body.invars], [*closed.consts, *args], strict=True))
    for index, part in enumerate(parts):
        later = {*_read_by(itertools.chain(*parts[index + 1 :])), *filter(_is_var, body.outvars)}
        reads = [var for var in _read_by(part) if var in known]
        writes = [var for eqn in part for var in eqn.outvars if var in later]
        jaxpr = Jaxpr([], reads, writes, part, debug_info=body.debug_info.with_unknown_names())
        run, given = jaxpr_as_fun(ClosedJaxpr(jaxpr, [])), [known[var] for var in reads]
        if _in_place(part[0]):
            found = run(*given)
        else:
            found, unread = _kernel(run, given, unread)
        known.update(zip(writes, found, strict=True))
    results = [known[atom] if _is_var(atom) else atom.val for atom in body.outvars]
    # The count is never negative, but XLA cannot know that, and so it keeps `unread`.
    count = [i for i, x in enumerate(results) if jnp.issubdtype(x.dtype, jnp.integer)][-1]
    results[count] = jnp.where(results[count] < 0, unread.astype(int), results[count])
    return results


def _kernel(run: Flat, given: list[Array], unread: Array) -> tuple[list[Array], Any]:
    @jax.jit
    def kernel(given: list[Array], unread: Array) -> tuple[list[Array], Array]:
        # XLA aborts on such a kernel if an argument goes unread, so this reads a little of each.
        firsts = [lax.slice(x, [0] * x.ndim, [1] * x.ndim).reshape(()) for x in given if x.size]
        return run(*given), sum(map(floats, firsts), unread)

    found, unread = kernel(given, unread)
    return found, set_xla_metadata(unread, xla_cpu_small_call="true", inlineable="false")


def _parts(eqns: Sequence[JaxprEqn]) -> Iterator[list[JaxprEqn]]:
    for _, run in itertools.groupby(eqns, _in_place):
        run = list(run)
        yield from (run[i : i + _KERNEL_EQUATIONS] for i in range(0, len(run), _KERNEL_EQUATIONS))


def _in_place(eqn: JaxprEqn) -> bool:
    """In a kernel, this would copy the whole trace to write one row of it."""
    return eqn.primitive in (primitives.dynamic_update_slice_p, primitives.scatter_p)


def _read_by(eqns: Iterable[JaxprEqn]) -> list[Var]:
    return list(dict.fromkeys(atom for eqn in eqns for atom in eqn.invars if _is_var(atom)))


def _is_var(atom: Any) -> TypeGuard[Var]:
    return isinstance(atom, Var)
