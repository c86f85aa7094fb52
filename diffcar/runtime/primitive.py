"""A native kernel as a JAX primitive, so that it is one operation of a user's own program.

Under `vmap` its rows go to the vector lanes of all cores. Its derivatives are kernels too. Wherever
a kernel cannot run, such as on a GPU, over several devices or in an export, it is plain JAX.
"""

import dataclasses
import functools
import itertools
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
from diffcar.base.threads import Task, cores, start_thread
from diffcar.compiler.ir.flatten import KERNEL
from diffcar.compiler.kernel import source_of
from diffcar.runtime.backend import falling_back_to_xla, is_float64, is_native, kernel_of
from diffcar.runtime.flat_function import (
    Flags,
    FlatFunction,
    Part,
    merge,
    of_moving,
    select,
    side_by_side,
)

# A larger array that the function closes over is an argument, and not part of the code.
_LARGEST_CONSTANT = 4096
_primitive = functools.cache(jax_internals.primitive)


def run_natively(function: Callable[[], Tree], *, single_tick: bool = False) -> Tree:
    """Return `function()`, computed by a native kernel if possible. It may close over tracers.

    Its reverse derivative compiles in a third of the time of JAX's own, inside a `Program` too.
    """
    return run_each_natively([function], single_tick)[0]


def run_each_natively(
    functions: Sequence[Callable[[], Tree]], single_tick: bool = False
) -> list[Tree]:
    """With a kernel for each, so that one is compiled while the next is translated."""
    if can_use_kernels():
        return run_as_kernels(functions, single_tick)
    return [function() for function in functions]


def can_use_kernels() -> bool:
    return is_native() and not jax.config.jax_disable_jit and jax.sharding.get_abstract_mesh().empty  # pyright: ignore[reportAttributeAccessIssue]


def run_as_kernels(
    functions: Sequence[Callable[[], Tree]], single_tick: bool = False
) -> list[Tree]:
    with without_collections():
        traced = [jax.make_jaxpr(function, return_shape=True)() for function in functions]
    with falling_back_to_xla():
        flats, given, finishes = zip(*(_opened(x, single_tick) for x, _ in traced), strict=True)
        whole, args = side_by_side(flats), [*itertools.chain(*given)]
        has_effects = any(closed.effects for closed, _ in traced)
        found = iter((whole.function if has_effects else _Call(whole, (False,) * len(args)))(*args))
        return [
            jax.tree.unflatten(
                jax.tree.structure(shapes), finish([next(found) for _ in flat.out_types])
            )
            for flat, finish, (_, shapes) in zip(flats, finishes, traced, strict=True)
        ]
    return [function() for function in functions]


def _opened(closed: Any, single_tick: bool) -> tuple[FlatFunction, list[Array], Callable[..., Any]]:
    """A function of what a jaxpr closes over, those arguments, and what finishes its results."""
    passed = tuple(
        jax_internals.is_traced(x) or np.size(x) > _LARGEST_CONSTANT for x in closed.consts
    )
    args = select(closed.consts, passed)
    fixed = merge(passed, [None] * len(args), closed.consts)
    # XLA digs a tick's ruts in place, where a kernel would copy their whole grid.
    jaxpr, finish = jax_internals.without_last_updates(closed.jaxpr, _LARGEST_CONSTANT)

    def run(*args: Array) -> list[Array]:
        return jax_internals.evaluate(jaxpr, merge(passed, args, fixed))

    in_types, out_types = [jax.typeof(x) for x in args], [x.aval for x in jaxpr.outvars]
    flat = FlatFunction(run, in_types, out_types, is_float64(), single_tick=single_tick)
    return flat, args, functools.partial(finish, closed.consts)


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
        whole = Part(self.flat, (True,) * len(args), (True,) * len(self.flat.out_types))
        parts = [part for part in self.flat.parts or [whole] if any(part.gives)]
        calls = [_Call(flat, tuple(select(self.mapped, takes))) for flat, takes, _ in parts]
        kernels = [call._start_compiling() for call in calls]
        found: list[Any] = self.types(args)
        for call, kernel, (_, takes, gives) in zip(calls, kernels, parts, strict=True):
            pairs = zip(
                call._through(kernel, select(args, takes)), select(found, gives), strict=True
            )
            found = merge(gives, [jnp.broadcast_to(x, like.shape) for x, like in pairs], found)
        return found

    def _start_compiling(self) -> Task | None:
        flat, one_row = self.flat, _Call(self.flat, (False,) * len(self.mapped))
        # What fails to trace would fail under XLA too.
        with jax.enable_x64(flat.x64):
            jaxpr = jax.make_jaxpr(one_row)(*flat.in_types) if flat.cotangent_of else flat.jaxpr
        with falling_back_to_xla():
            return start_thread(kernel_of, source_of(jaxpr, self.mapped))

    def _through(self, compiling: Task | None, args: Sequence[Array]) -> Sequence[Array]:
        with falling_back_to_xla():
            if kernel := compiling and compiling.result():
                _register(kernel.name, kernel.address("handler"))
                count = math.prod(self._rows(args))
                threads = max(1, min(cores(), math.ceil(count / kernel.lanes)))
                frames = ShapeDtypeStruct((threads, kernel.frame_bytes), np.uint8)
                call = jax.ffi.ffi_call(kernel.name, [*self.types(args), frames])
                return call(*args, np.int32(count))[:-1]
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
