"""A native kernel as a JAX primitive, so that it is one operation of a user's own program.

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
from diffcar.runtime.backend import falling_back_to_xla, is_float64, is_native, kernel_of
from diffcar.runtime.flat_function import Flags, FlatFunction, merge, select

# A larger array that the function closes over is an argument, and not part of the code.
_LARGEST_CONSTANT = 4096


def run_natively(function: Callable[[], Tree], *, single_tick: bool = False) -> Tree:
    """Return `function()`, computed by a native kernel if possible. It may close over tracers."""
    return run_as_kernel(function, single_tick) if can_use_kernels() else function()


def can_use_kernels() -> bool:
    return is_native() and not jax.config.jax_disable_jit and jax.sharding.get_abstract_mesh().empty  # pyright: ignore[reportAttributeAccessIssue]


def run_as_kernel(function: Callable[[], Tree], single_tick: bool = False) -> Tree:
    closed, shapes = jax.make_jaxpr(function, return_shape=True)()

    def run(*args: Array) -> list[Array]:
        return jax_internals.evaluate(jaxpr, merge(passed, args, fixed))

    with falling_back_to_xla():
        passed = tuple(
            jax_internals.is_traced(x) or np.size(x) > _LARGEST_CONSTANT for x in closed.consts
        )
        args = select(closed.consts, passed)
        fixed = merge(passed, [None] * len(args), closed.consts)
        # XLA digs a tick's ruts in place, where a kernel would copy their whole grid.
        jaxpr, finish = jax_internals.without_last_updates(closed.jaxpr, _LARGEST_CONSTANT)
        in_types, out_types = [jax.typeof(x) for x in args], [x.aval for x in jaxpr.outvars]
        flat = FlatFunction(run, in_types, out_types, is_float64(), single_tick=single_tick)
        bind = functools.partial(_primitive(), flat=flat, mapped=(False,) * len(args))
        found = finish(closed.consts, (run if closed.effects else bind)(*args))
        return jax.tree.unflatten(jax.tree.structure(shapes), found)
    return function()


@functools.cache
def _primitive() -> Callable[..., list[Array]]:
    return jax_internals.primitive(
        KERNEL, impl=_through_xla, types=_types, on_one_cpu=_on_one_cpu, batch=_batch,
        jvp=_jvp, transpose=_transpose, pruned=_pruned,
    )  # fmt: skip


def _rows(args: Sequence[Any], mapped: Flags) -> tuple[int, ...]:
    """The first axis of the mapped arguments and of all results, if any is mapped."""
    return next((x.shape[:1] for x in select(args, mapped)), ())


def _types(*args: Any, flat: FlatFunction, mapped: Flags) -> list[jax.ShapeDtypeStruct]:
    return [jax.ShapeDtypeStruct(_rows(args, mapped) + x.shape, x.dtype) for x in flat.out_types]


def _through_xla(*args: Array, flat: FlatFunction, mapped: Flags) -> Sequence[Array]:
    return flat.call_rows(mapped, *args)


def _on_one_cpu(*args: Array, flat: FlatFunction, mapped: Flags) -> Sequence[Array]:
    # What fails to trace would fail under XLA too.
    jaxpr, count = flat.jaxpr, math.prod(_rows(args, mapped))
    with falling_back_to_xla():
        kernel = kernel_of(source_of(jaxpr, mapped))
        _register(kernel.name, kernel.address("handler"))
        threads = max(1, min(cores(), math.ceil(count / kernel.lanes)))
        frames = jax.ShapeDtypeStruct((threads, kernel.frame_bytes), np.uint8)
        types = [*_types(*args, flat=flat, mapped=mapped), frames]
        return jax.ffi.ffi_call(kernel.name, types)(*args, np.int32(count))[:-1]
    return _through_xla(*args, flat=flat, mapped=mapped)


@functools.cache
def _register(name: str, address: int) -> None:
    jax.ffi.register_ffi_target(name, jax.ffi.pycapsule(address), platform="cpu")


def _batch(args: Sequence[Array], axes: Sequence[Any], *, flat: FlatFunction, mapped: Flags) -> Any:
    size = next(x.shape[axis] for x, axis in zip(args, axes, strict=True) if axis is not None)
    rows = [
        x if axis is None else jnp.moveaxis(x, axis, 0) for x, axis in zip(args, axes, strict=True)
    ]
    batched = tuple(axis is not None for axis in axes)
    if not any(mapped):
        return _primitive()(*rows, flat=flat, mapped=batched), [0] * len(flat.out_types)
    inner = next(x.shape[int(b)] for x, b, m in zip(rows, batched, mapped, strict=True) if m)

    def in_one_axis(x: Array, own: Any, outer: bool, each: bool) -> Array:
        x = x.reshape(size if outer else 1, inner if each else 1, *own.shape)
        return jnp.broadcast_to(x, (size, inner, *own.shape)).reshape(size * inner, *own.shape)

    given = list(zip(rows, flat.in_types, batched, mapped, strict=True))
    # Such as a heightmap for each outer row, which is not to be copied for each inner one.
    if any(outer and not each and own.size > _LARGEST_CONSTANT for _, own, outer, each in given):
        call = functools.partial(_primitive(), flat=flat, mapped=mapped)
        found = jax.lax.map(lambda own: call(*merge(batched, own, rows)), select(rows, batched))
    else:
        either = tuple(outer or each for *_, outer, each in given)
        rows = merge(either, [in_one_axis(*one) for one in select(given, either)], rows)
        found = _primitive()(*rows, flat=flat, mapped=either)
        found = [x.reshape(size, inner, *x.shape[1:]) for x in found]
    return found, [0] * len(found)


def _jvp(
    args: Sequence[Array], tangents: Sequence[Any], *, flat: FlatFunction, mapped: Flags
) -> Any:
    moving = tuple(x is not None for x in tangents)
    real = tuple(jnp.issubdtype(x.dtype, jnp.floating) for x in flat.out_types)
    # To go back over a tick, a kernel would keep a whole grid. XLA keeps the few cells it read.
    if flat.single_tick and any(x.size > _LARGEST_CONSTANT for x in select(flat.in_types, moving)):
        found, along = jax.jvp(
            lambda *moved: flat.call_rows(mapped, *merge(moving, moved, args)),
            select(args, moving),
            select(tangents, moving),
        )
        return found, merge(real, select(along, real), [None] * len(found))
    found = _primitive()(*args, flat=flat, mapped=mapped)
    along = _primitive()(
        *args,
        *select(tangents, moving),
        flat=flat.with_results(real).jvp(moving),
        mapped=(*mapped, *select(mapped, moving)),
    )
    return found, merge(real, along, [None] * len(found))


def _transpose(
    cotangents: Sequence[Any], *args: Any, flat: FlatFunction, mapped: Flags
) -> list[Any]:
    pulled = tuple(x is not None for x in cotangents)
    if not any(pulled):
        return [None] * len(args)
    if not flat.tangent_of:
        # A linear function is its own derivative, at any point.
        unknown = tuple(map(_is_unknown, args))
        zeros = [jnp.zeros(x.shape, x.dtype) for x in select(args, unknown)]
        found = _transpose(
            cotangents,
            *merge(unknown, zeros, args),
            *select(args, unknown),
            flat=flat.jvp(unknown),
            mapped=(*mapped, *select(mapped, unknown)),
        )
        return merge(unknown, found[len(args) :], [None] * len(args))
    whole, moving = flat.tangent_of
    own, along = args[: len(moving)], args[len(moving) :]
    found = _primitive()(
        *own,
        *select(cotangents, pulled),
        flat=whole.with_results(pulled).vjp(moving),
        mapped=(*mapped[: len(moving)], *[any(mapped)] * sum(pulled)),
    )
    return [None] * len(own) + [
        (x if each or not any(mapped) else x.sum(0)) if _is_unknown(tangent) else None
        for x, tangent, each in zip(found, along, mapped[len(moving) :], strict=True)
    ]


def _pruned(used: Flags, *, flat: FlatFunction, mapped: Flags) -> dict[str, Any]:
    """A result that nobody reads, such as a trace, is neither computed nor stored."""
    return {"flat": flat.with_results(used), "mapped": mapped}


def _is_unknown(x: Any) -> bool:
    return isinstance(x, jax.ShapeDtypeStruct)
