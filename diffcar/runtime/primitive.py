"""A native kernel as a JAX primitive, so that it is one operation of a user's own program.

Under `vmap` its rows go to the vector lanes of all cores. Its derivatives are kernels too. Wherever
a kernel cannot run, such as on a GPU, over several devices or in an export, it is plain JAX.
"""

import dataclasses
import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, ShapeDtypeStruct, lax

from diffcar.base import jax_internals
from diffcar.base.collector import without_collections
from diffcar.base.safe_math import Tree
from diffcar.base.threads import cores
from diffcar.compiler.ir.flatten import KERNEL
from diffcar.compiler.kernel import source_of
from diffcar.runtime.backend import falling_back_to_xla, is_float64, is_native, kernel_of
from diffcar.runtime.flat_function import Flags, FlatFunction, merge, of_moving, select

# A larger array that the function closes over is an argument, and not part of the code.
_LARGEST_CONSTANT = 4096
_primitive = functools.cache(jax_internals.primitive)


def run_natively(function: Callable[[], Tree], *, single_tick: bool = False) -> Tree:
    """Return `function()`, computed by a native kernel if possible. It may close over tracers."""
    return run_as_kernel(function, single_tick) if can_use_kernels() else function()


def can_use_kernels() -> bool:
    return is_native() and not jax.config.jax_disable_jit and jax.sharding.get_abstract_mesh().empty  # pyright: ignore[reportAttributeAccessIssue]


def run_as_kernel(function: Callable[[], Tree], single_tick: bool = False) -> Tree:
    with without_collections():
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
        call = run if closed.effects else _Call(flat, mapped=(False,) * len(args))
        found = finish(closed.consts, call(*args))
        return jax.tree.unflatten(jax.tree.structure(shapes), found)
    return function()


@dataclasses.dataclass(frozen=True)
class _Call:
    """A function, called once for each row of its mapped arguments. It holds the rules for JAX."""

    flat: FlatFunction
    mapped: Flags

    def __call__(self, *args: Array) -> list[Array]:
        return _primitive(KERNEL)(*args, call=self)

    def _rows(self, args: Sequence[Any]) -> tuple[int, ...]:
        """The first axis of the mapped arguments and of all results, if any is mapped."""
        return next((x.shape[:1] for x in select(args, self.mapped)), ())

    def types(self, args: Sequence[Any]) -> list[ShapeDtypeStruct]:
        return [ShapeDtypeStruct(self._rows(args) + x.shape, x.dtype) for x in self.flat.out_types]

    def through_xla(self, *args: Array) -> Sequence[Array]:
        function, axes = self.flat.function, [0 if each else None for each in self.mapped]
        with jax.enable_x64(self.flat.x64):
            return (jax.vmap(function, axes) if any(self.mapped) else function)(*args)

    def jaxpr(self, types: Sequence[Any]) -> Any:
        with jax.enable_x64(self.flat.x64):
            return jax.make_jaxpr(self.through_xla)(*types)

    @property
    def pullback_of(self) -> tuple[FlatFunction, Flags] | None:
        """For the compiler, which takes the `vjp` of one row by itself."""
        return None if any(self.mapped) else self.flat.cotangent_of

    def on_one_cpu(self, *args: Array) -> Sequence[Array]:
        one_row, count = _Call(self.flat, (False,) * len(args)), math.prod(self._rows(args))
        # What fails to trace would fail under XLA too.
        with jax.enable_x64(self.flat.x64):
            is_whole = one_row.pullback_of
            jaxpr = jax.make_jaxpr(one_row)(*self.flat.in_types) if is_whole else self.flat.jaxpr
        with falling_back_to_xla():
            kernel = kernel_of(source_of(jaxpr, self.mapped))
            _register(kernel.name, kernel.address("handler"))
            threads = max(1, min(cores(), math.ceil(count / kernel.lanes)))
            types = [*self.types(args), ShapeDtypeStruct((threads, kernel.frame_bytes), np.uint8)]
            return jax.ffi.ffi_call(kernel.name, types)(*args, np.int32(count))[:-1]
        return self.through_xla(*args)

    def batch(self, args: Sequence[Array], axes: Sequence[Any]) -> Any:
        batched = tuple(axis is not None for axis in axes)
        pairs = zip(args, axes, strict=True)
        rows = [x if axis is None else jnp.moveaxis(x, axis, 0) for x, axis in pairs]
        if any(self.mapped):
            return self._nested(rows, batched), [0] * len(self.flat.out_types)
        return _Call(self.flat, batched)(*rows), [0] * len(self.flat.out_types)

    def _nested(self, rows: list[Array], batched: Flags) -> list[Array]:
        """Under a second `vmap`, whose axis is the first of the batched arguments."""
        given = list(zip(rows, self.flat.in_types, batched, self.mapped, strict=True))
        # Such as a heightmap for each outer row, which is not to be copied for each inner one.
        if any(outer and not each and x.size > _LARGEST_CONSTANT for _, x, outer, each in given):
            return lax.map(lambda own: self(*merge(batched, own, rows)), select(rows, batched))
        size = len(select(rows, batched)[0])
        inner = next(x.shape[int(outer)] for x, _, outer, each in given if each)

        def in_one_axis(x: Array, own: Any, outer: bool, each: bool) -> Array:
            x = x.reshape(size if outer else 1, inner if each else 1, *own.shape)
            return jnp.broadcast_to(x, (size, inner, *own.shape)).reshape(size * inner, *own.shape)

        either = tuple(outer or each for *_, outer, each in given)
        joined = merge(either, [in_one_axis(*one) for one in select(given, either)], rows)
        return [x.reshape(size, inner, *x.shape[1:]) for x in _Call(self.flat, either)(*joined)]

    def jvp(self, args: Sequence[Array], tangents: Sequence[Any]) -> Any:
        moving = tuple(x is not None for x in tangents)
        given = select(tangents, moving)
        real = tuple(jnp.issubdtype(x.dtype, jnp.floating) for x in self.flat.out_types)
        is_large = any(x.size > _LARGEST_CONSTANT for x in select(self.flat.in_types, moving))
        # To go back over a tick, a kernel would keep a whole grid. XLA keeps the few cells it read.
        if self.flat.single_tick and is_large:
            function = of_moving(self.through_xla, args, moving)
            found, along = jax.jvp(function, select(args, moving), given)
            along = select(along, real)
        else:
            found, along = self(*args), self.pruned(real)._tangent(moving)(*args, *given)
        return found, merge(real, along, [None] * len(found))

    def _tangent(self, moving: Flags) -> "_Call":
        return _Call(self.flat.jvp(moving), (*self.mapped, *select(self.mapped, moving)))

    def transpose(self, cotangents: Sequence[Any], args: Sequence[Any]) -> list[Any]:
        pulled, in_rows = tuple(x is not None for x in cotangents), any(self.mapped)
        if not any(pulled):
            return [None] * len(args)
        if not self.flat.tangent_of:
            # A linear function is its own derivative, at any point.
            unknown = tuple(map(_is_unknown, args))
            zeros = [jnp.zeros(x.shape, x.dtype) for x in select(args, unknown)]
            given = [*merge(unknown, zeros, args), *select(args, unknown)]
            found = self._tangent(unknown).transpose(cotangents, given)
            return merge(unknown, found[len(args) :], [None] * len(args))
        whole, moving = self.flat.tangent_of
        own, along = args[: len(moving)], args[len(moving) :]
        mapped = (*self.mapped[: len(own)], *[in_rows] * sum(pulled))
        back = _Call(whole.with_results(pulled).vjp(moving), mapped)
        found = back(*own, *select(cotangents, pulled))
        return [None] * len(own) + [
            (x if each or not in_rows else x.sum(0)) if _is_unknown(tangent) else None
            for x, tangent, each in zip(found, along, self.mapped[len(own) :], strict=True)
        ]

    def pruned(self, used: Flags) -> "_Call":
        """A result that nobody reads, such as a trace, is neither computed nor stored."""
        return _Call(self.flat.with_results(used), self.mapped)


@functools.cache
def _register(name: str, address: int) -> None:
    jax.ffi.register_ffi_target(name, jax.ffi.pycapsule(address), platform="cpu")


def _is_unknown(x: Any) -> bool:
    return isinstance(x, ShapeDtypeStruct)
