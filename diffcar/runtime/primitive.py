"""`natively`: a native kernel as one operation of a user's JAX program.

Under `vmap` its rows go to the vector lanes of all cores. Its derivatives are kernels too. Wherever
a kernel cannot run, such as on a GPU, over several devices or in an export, it is plain JAX.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from diffcar.base import jax_internals
from diffcar.base.safe_math import Tree
from diffcar.base.threads import cores
from diffcar.compiler.ir.flatten import KERNEL
from diffcar.compiler.kernel import source_of
from diffcar.runtime.backend import is_float64, is_native, kernel_of, unless_it_fails
from diffcar.runtime.flat_function import Flags, Routine, chosen, merged

# A larger array that the function closes over is an argument, and not part of the code.
_MOST_FIXED = 4096


def natively(function: Callable[[], Tree], *, brief: bool = False) -> Tree:
    """`function()`, which may close over traced values. A single tick is `brief`."""
    return as_kernel(function, brief) if takes_kernels() else function()


def takes_kernels() -> bool:
    return is_native() and not jax.config.jax_disable_jit and jax.sharding.get_abstract_mesh().empty  # pyright: ignore[reportAttributeAccessIssue]


def as_kernel(function: Callable[[], Tree], brief: bool = False) -> Tree:
    closed, shapes = jax.make_jaxpr(function, return_shape=True)()

    def run(*args: Array) -> list[Array]:
        return jax_internals.evaluate(jaxpr, merged(passed, args, fixed))

    with unless_it_fails():
        passed = tuple(
            jax_internals.is_traced(x) or np.size(x) > _MOST_FIXED for x in closed.consts
        )
        args = chosen(closed.consts, passed)
        fixed = merged(passed, [None] * len(args), closed.consts)
        # XLA digs a tick's ruts in place, where a kernel would copy their whole grid.
        jaxpr, finish = jax_internals.without_last_updates(closed.jaxpr, _MOST_FIXED)
        gives = [x.aval for x in jaxpr.outvars]
        routine = Routine(run, [jax.typeof(x) for x in args], gives, is_float64(), brief=brief)
        bind = functools.partial(_kernel(), routine=routine, mapped=(False,) * len(args))
        found = finish(closed.consts, (run if closed.effects else bind)(*args))
        return jax.tree.unflatten(jax.tree.structure(shapes), found)
    return function()


@functools.cache
def _kernel() -> Callable[..., list[Array]]:
    return jax_internals.primitive(
        KERNEL, plain=_plain, types=_types, on_one_cpu=_on_one_cpu, batch=_batch,
        forward=_forward, backward=_backward, pruned=_pruned,
    )  # fmt: skip


def _rows(args: Sequence[Any], mapped: Flags) -> tuple[int, ...]:
    """The first axis of the mapped arguments and of all results, if any is mapped."""
    return next((x.shape[:1] for x in chosen(args, mapped)), ())


def _types(*args: Any, routine: Routine, mapped: Flags) -> list[jax.ShapeDtypeStruct]:
    return [jax.ShapeDtypeStruct(_rows(args, mapped) + x.shape, x.dtype) for x in routine.gives]


def _plain(*args: Array, routine: Routine, mapped: Flags) -> Sequence[Array]:
    return routine.plain(mapped, *args)


def _on_one_cpu(*args: Array, routine: Routine, mapped: Flags) -> Sequence[Array]:
    # What fails to trace would fail under XLA too.
    jaxpr, count = routine.jaxpr, math.prod(_rows(args, mapped))
    with unless_it_fails():
        kernel = kernel_of(source_of(jaxpr, mapped))
        _register(kernel.name, kernel.address("handler"))
        threads = max(1, min(cores(), math.ceil(count / kernel.lanes)))
        frames = jax.ShapeDtypeStruct((threads, kernel.frame_bytes), np.uint8)
        types = [*_types(*args, routine=routine, mapped=mapped), frames]
        return jax.ffi.ffi_call(kernel.name, types)(*args, np.int32(count))[:-1]
    return _plain(*args, routine=routine, mapped=mapped)


@functools.cache
def _register(name: str, address: int) -> None:
    jax.ffi.register_ffi_target(name, jax.ffi.pycapsule(address), platform="cpu")


def _batch(args: Sequence[Array], axes: Sequence[Any], *, routine: Routine, mapped: Flags) -> Any:
    size = next(x.shape[axis] for x, axis in zip(args, axes, strict=True) if axis is not None)
    rows = [
        x if axis is None else jnp.moveaxis(x, axis, 0) for x, axis in zip(args, axes, strict=True)
    ]
    batched = tuple(axis is not None for axis in axes)
    if not any(mapped):
        return _kernel()(*rows, routine=routine, mapped=batched), [0] * len(routine.gives)
    inner = next(x.shape[int(b)] for x, b, m in zip(rows, batched, mapped, strict=True) if m)

    def flat(x: Array, own: Any, outer: bool, each: bool) -> Array:
        x = x.reshape(size if outer else 1, inner if each else 1, *own.shape)
        return jnp.broadcast_to(x, (size, inner, *own.shape)).reshape(size * inner, *own.shape)

    given = list(zip(rows, routine.takes, batched, mapped, strict=True))
    # Such as a heightmap for each outer row, which is not to be copied for each inner one.
    if any(outer and not each and own.size > _MOST_FIXED for _, own, outer, each in given):
        call = functools.partial(_kernel(), routine=routine, mapped=mapped)
        found = jax.lax.map(lambda own: call(*merged(batched, own, rows)), chosen(rows, batched))
    else:
        either = tuple(outer or each for *_, outer, each in given)
        rows = merged(either, [flat(*one) for one in chosen(given, either)], rows)
        found = _kernel()(*rows, routine=routine, mapped=either)
        found = [x.reshape(size, inner, *x.shape[1:]) for x in found]
    return found, [0] * len(found)


def _forward(
    args: Sequence[Array], tangents: Sequence[Any], *, routine: Routine, mapped: Flags
) -> Any:
    moving = tuple(x is not None for x in tangents)
    real = tuple(jnp.issubdtype(x.dtype, jnp.floating) for x in routine.gives)
    # To go back over a tick, a kernel would keep a whole grid. XLA keeps the few cells it read.
    if routine.brief and any(x.size > _MOST_FIXED for x in chosen(routine.takes, moving)):
        found, along = jax.jvp(
            lambda *moved: routine.plain(mapped, *merged(moving, moved, args)),
            chosen(args, moving),
            chosen(tangents, moving),
        )
        return found, merged(real, chosen(along, real), [None] * len(found))
    found = _kernel()(*args, routine=routine, mapped=mapped)
    along = _kernel()(
        *args,
        *chosen(tangents, moving),
        routine=routine.only(real).forward(moving),
        mapped=(*mapped, *chosen(mapped, moving)),
    )
    return found, merged(real, along, [None] * len(found))


def _backward(cotangents: Sequence[Any], *args: Any, routine: Routine, mapped: Flags) -> list[Any]:
    pulled = tuple(x is not None for x in cotangents)
    if not any(pulled):
        return [None] * len(args)
    if not routine.tangent_of:
        # A linear function is its own derivative, at any point.
        unknown = tuple(map(_is_unknown, args))
        zeros = [jnp.zeros(x.shape, x.dtype) for x in chosen(args, unknown)]
        found = _backward(
            cotangents,
            *merged(unknown, zeros, args),
            *chosen(args, unknown),
            routine=routine.forward(unknown),
            mapped=(*mapped, *chosen(mapped, unknown)),
        )
        return merged(unknown, found[len(args) :], [None] * len(args))
    whole, moving = routine.tangent_of
    own, along = args[: len(moving)], args[len(moving) :]
    found = _kernel()(
        *own,
        *chosen(cotangents, pulled),
        routine=whole.only(pulled).backward(moving),
        mapped=(*mapped[: len(moving)], *[any(mapped)] * sum(pulled)),
    )
    return [None] * len(own) + [
        (x if each or not any(mapped) else x.sum(0)) if _is_unknown(tangent) else None
        for x, tangent, each in zip(found, along, mapped[len(moving) :], strict=True)
    ]


def _pruned(used: Flags, *, routine: Routine, mapped: Flags) -> dict[str, Any]:
    """A trace that nobody reads is neither computed nor stored."""
    return {"routine": routine.only(used), "mapped": mapped}


def _is_unknown(x: Any) -> bool:
    return isinstance(x, jax.ShapeDtypeStruct)
