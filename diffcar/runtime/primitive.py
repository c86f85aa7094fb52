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
from jax.core import ShapedArray, Tracer  # pyright: ignore[reportAttributeAccessIssue]
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir
from jax.interpreters import partial_eval as pe

from diffcar.base.safe import Tree
from diffcar.base.tasks import cores
from diffcar.native.graph import Unsupported
from diffcar.native.kernel import Kernel, source_of
from diffcar.runtime.engine import is_float64, is_native, kernel_of, unless_unsupported
from diffcar.runtime.routine import Flags, Routine, chosen, merged

# A larger array that the function closes over is an argument, and not part of the code.
_MOST_FIXED = 4096

_kernel_p = Primitive("diffcar_kernel")
_kernel_p.multiple_results = True


def natively(function: Callable[[], Tree]) -> Tree:
    """`function()`, which may close over traced values."""
    if not is_native() or jax.config.jax_disable_jit or not jax.sharding.get_abstract_mesh().empty:  # pyright: ignore[reportAttributeAccessIssue]
        return function()
    closed, shapes = jax.make_jaxpr(function, return_shape=True)()
    passed = tuple(isinstance(x, Tracer) or np.size(x) > _MOST_FIXED for x in closed.consts)
    args = chosen(closed.consts, passed)
    jaxpr, fixed = closed.jaxpr, merged(passed, [None] * len(args), closed.consts)

    def run(*args: Array) -> list[Array]:
        return jax.core.eval_jaxpr(jaxpr, merged(passed, args, fixed))  # pyright: ignore[reportAttributeAccessIssue]

    if closed.effects:
        return jax.tree.unflatten(jax.tree.structure(shapes), run(*args))
    routine = Routine(run, [jax.typeof(x) for x in args], closed.out_avals, is_float64())
    found = _kernel_p.bind(*args, routine=routine, mapped=(False,) * len(args))
    return jax.tree.unflatten(jax.tree.structure(shapes), found)


def _rows(args: Sequence[Any], mapped: Flags) -> tuple[int, ...]:
    """The first axis of the mapped arguments and of all results, if any is mapped."""
    return next((x.shape[:1] for x in chosen(args, mapped)), ())


@_kernel_p.def_abstract_eval
def _types(*args: Any, routine: Routine, mapped: Flags) -> list[Any]:
    return [ShapedArray(_rows(args, mapped) + x.shape, x.dtype) for x in routine.gives]


@_kernel_p.def_impl
def _plain(*args: Array, routine: Routine, mapped: Flags) -> Sequence[Array]:
    axes = [0 if each else None for each in mapped]
    with jax.enable_x64(routine.wide):
        return (jax.vmap(routine.function, axes) if any(mapped) else routine.function)(*args)


def _lower(context: Any, *args: Any, routine: Routine, mapped: Flags) -> Any:
    module, call = context.module_context, functools.partial(_plain, routine=routine, mapped=mapped)
    alone = getattr(module.axis_context, "num_devices", None) == 1
    if alone and tuple(module.platforms) == ("cpu",) and not module.lowering_parameters.for_export:
        with unless_unsupported():
            kernel = kernel_of(source_of(routine.jaxpr, mapped))
            count = math.prod(_rows(context.avals_in, mapped))
            call = functools.partial(
                _call,
                _registered(kernel.name, kernel.address("handler")),
                kernel,
                count,
                context.avals_out,
            )
    return mlir.lower_fun(call, multiple_results=True)(context, *args)


@functools.cache
def _registered(name: str, address: int) -> str:
    try:
        jax.ffi.register_ffi_target(name, jax.ffi.pycapsule(address), platform="cpu")
    except jax.errors.JaxRuntimeError as error:
        raise Unsupported(f"XLA refused the kernel: {error}") from None
    return name


def _call(name: str, kernel: Kernel, count: int, gives: Sequence[Any], *args: Array) -> Any:
    threads = max(1, min(cores(), math.ceil(count / kernel.lanes)))
    types = [jax.ShapeDtypeStruct(x.shape, x.dtype) for x in gives]
    frames = jax.ShapeDtypeStruct((threads, kernel.frame_bytes), np.uint8)
    return jax.ffi.ffi_call(name, [*types, frames])(*args, np.int32(count))[:-1]


def _batch(args: Sequence[Array], axes: Sequence[Any], *, routine: Routine, mapped: Flags) -> Any:
    size = next(x.shape[axis] for x, axis in zip(args, axes, strict=True) if axis is not None)
    rows = [
        x if axis is None else jnp.moveaxis(x, axis, 0) for x, axis in zip(args, axes, strict=True)
    ]
    batched = tuple(axis is not None for axis in axes)
    if not any(mapped):
        return _kernel_p.bind(*rows, routine=routine, mapped=batched), [0] * len(routine.gives)
    inner = next(x.shape[int(b)] for x, b, m in zip(rows, batched, mapped, strict=True) if m)

    def flat(x: Array, own: Any, outer: bool, each: bool) -> Array:
        x = x.reshape(size if outer else 1, inner if each else 1, *own.shape)
        return jnp.broadcast_to(x, (size, inner, *own.shape)).reshape(size * inner, *own.shape)

    given = list(zip(rows, routine.takes, batched, mapped, strict=True))
    # Such as a heightmap for each outer row, which is not to be copied for each inner one.
    if any(outer and not each and own.size > _MOST_FIXED for _, own, outer, each in given):
        call = functools.partial(_kernel_p.bind, routine=routine, mapped=mapped)
        found = jax.lax.map(lambda own: call(*merged(batched, own, rows)), chosen(rows, batched))
    else:
        either = tuple(outer or each for *_, outer, each in given)
        rows = merged(either, [flat(*one) for one in chosen(given, either)], rows)
        found = _kernel_p.bind(*rows, routine=routine, mapped=either)
        found = [x.reshape(size, inner, *x.shape[1:]) for x in found]
    return found, [0] * len(found)


def _forward(
    args: Sequence[Array], tangents: Sequence[Any], *, routine: Routine, mapped: Flags
) -> Any:
    found = _kernel_p.bind(*args, routine=routine, mapped=mapped)
    moving = tuple(type(x) is not ad.Zero for x in tangents)
    real = tuple(jnp.issubdtype(x.dtype, jnp.floating) for x in found)
    along = _kernel_p.bind(
        *args,
        *chosen(tangents, moving),
        routine=routine.only(real).forward(moving),
        mapped=(*mapped, *chosen(mapped, moving)),
    )
    return found, merged(real, along, [ad.Zero(jax.typeof(x).to_tangent_aval()) for x in found])


def _backward(cotangents: Sequence[Any], *args: Any, routine: Routine, mapped: Flags) -> list[Any]:
    pulled = tuple(type(x) is not ad.Zero for x in cotangents)
    if not any(pulled):
        return [None] * len(args)
    if not routine.tangent_of:
        # A linear function is its own derivative, at any point.
        unknown = tuple(map(ad.is_undefined_primal, args))
        zeros = [jnp.zeros(x.aval.shape, x.aval.dtype) for x in chosen(args, unknown)]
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
    found = _kernel_p.bind(
        *own,
        *chosen(cotangents, pulled),
        routine=whole.only(pulled).backward(moving),
        mapped=(*mapped[: len(moving)], *[any(mapped)] * sum(pulled)),
    )
    return [None] * len(own) + [
        (x if each or not any(mapped) else x.sum(0)) if ad.is_undefined_primal(tangent) else None
        for x, tangent, each in zip(found, along, mapped[len(moving) :], strict=True)
    ]


def _prune(used: Sequence[bool], *rest: Any) -> tuple[list[bool], Any]:
    """A trace that nobody reads is neither computed nor stored."""
    # Releases of JAX differ in what comes before the equation.
    eqn = rest[-1]
    if not any(used):
        return [False] * len(eqn.invars), None
    params = eqn.params | {"routine": eqn.params["routine"].only(tuple(used))}
    return [True] * len(eqn.invars), eqn.replace(
        outvars=chosen(eqn.outvars, tuple(used)), params=params
    )


mlir.register_lowering(_kernel_p, _lower)
batching.primitive_batchers[_kernel_p] = _batch
ad.primitive_jvps[_kernel_p] = _forward
ad.primitive_transposes[_kernel_p] = _backward
pe.dce_rules[_kernel_p] = _prune
