"""All that diffcar takes from the insides of JAX and XLA, which any release may change.

Each name is imported where it is used. So one that has gone fails there, and not when diffcar is
imported, and the caller can do without it. No native kernel runs until `check_ffi_version` and the
rest of `runtime/self_test.py` have passed, and they run again for each new version of JAX.
"""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import jax
from jax import Array

BACKEND_LOGGER = "jax._src.xla_bridge"

# XLA calls a kernel through its foreign function interface (FFI). These are the byte offsets of the
# fields that a kernel uses, in the structs named XLA_FFI_… of that interface's C header.
FFI_MAJOR, FFI_MINOR = 0, 3
FFI_OFFSETS = {
    "Buffer.data": 24,
    "Buffer.dims": 40,
    "CallFrame.extension_start": 8,
    "CallFrame.args.args": 72,
    "CallFrame.rets.rets": 112,
    "Extension_Base.type": 8,
    "Metadata.api_version": 8,
    "Metadata.traits": 32,
    "Metadata_Extension.metadata": 24,
}


def check_ffi_version() -> None:
    """Raise unless those offsets hold. XLA moves a field only with a new major version."""
    header = Path(jax.ffi.include_dir(), "xla/ffi/api/c_api.h").read_text("utf-8")
    major, minor = map(int, re.findall(r"#define XLA_FFI_API_M(?:AJOR|INOR) (\d+)", header))
    if major != FFI_MAJOR or minor < FFI_MINOR:
        raise RuntimeError(f"XLA's FFI is version {major}.{minor}, not {FFI_MAJOR}.{FFI_MINOR}")


def identity_primitive(name: str, on_cpu: Callable[[Array], Array]) -> Callable[[Array], Array]:
    """Register an operation that changes nothing. Tangents and cotangents pass through it too."""
    from jax.extend.core import Primitive
    from jax.interpreters import ad, batching, mlir

    own = Primitive(name)
    own.def_impl(lambda x: x)
    own.def_abstract_eval(lambda x: x)
    ad.deflinear2(own, lambda cotangent, _: [own.bind(cotangent)])
    batching.defvectorized(own)
    mlir.register_lowering(own, lambda _, x: [x])
    mlir.register_lowering(own, mlir.lower_fun(on_cpu, multiple_results=False), "cpu")
    return own.bind


def primitive(name: str) -> Callable[..., list[Array]]:
    """Register an operation with several results. Its rules are methods of its parameter, `call`.

    A tangent or a cotangent that is zero is None. An argument that `transpose` is to solve for is a
    `ShapeDtypeStruct`. `pruned` gives the call that makes only the used results.
    """
    from jax.core import ShapedArray  # pyright: ignore[reportAttributeAccessIssue]
    from jax.extend.core import Primitive
    from jax.interpreters import ad, batching, mlir, partial_eval

    def sparse(tangents: Sequence[Any]) -> list[Any]:
        return [None if type(x) is ad.Zero else x for x in tangents]

    def lower(context: Any, *args: Any, call: Any) -> Any:
        module = context.module_context
        is_local = (
            getattr(module.axis_context, "num_devices", None) == 1
            and tuple(module.platforms) == ("cpu",)
            and not module.lowering_parameters.for_export
        )
        run = call.on_one_cpu if is_local else call.through_xla
        return mlir.lower_fun(run, multiple_results=True)(context, *args)

    def jvp_rule(args: Sequence[Array], tangents: Sequence[Any], call: Any) -> Any:
        found, along = call.jvp(args, sparse(tangents))
        zeros = (ad.Zero(jax.typeof(x).to_tangent_aval()) for x in found)
        return found, [zero if x is None else x for x, zero in zip(along, zeros, strict=True)]

    def transpose_rule(cotangents: Sequence[Any], *args: Any, call: Any) -> Any:
        given = [
            jax.ShapeDtypeStruct(x.aval.shape, x.aval.dtype) if ad.is_undefined_primal(x) else x
            for x in args
        ]
        return call.transpose(sparse(cotangents), given)

    def prune(used: Sequence[bool], *rest: Any) -> tuple[list[bool], Any]:
        # Releases of JAX differ in what comes before the equation.
        eqn = rest[-1]
        if not any(used):
            return [False] * len(eqn.invars), None
        kept = [var for var, is_used in zip(eqn.outvars, used, strict=True) if is_used]
        params = {"call": eqn.params["call"].pruned(tuple(used))}
        return [True] * len(eqn.invars), eqn.replace(outvars=kept, params=params)

    own = Primitive(name)
    own.multiple_results = True
    own.def_impl(lambda *args, call: call.through_xla(*args))
    own.def_abstract_eval(lambda *a, call: [ShapedArray(x.shape, x.dtype) for x in call.types(a)])
    mlir.register_lowering(own, lower)
    batching.primitive_batchers[own] = lambda args, axes, call: call.batch(args, axes)
    ad.primitive_jvps[own] = jvp_rule
    ad.primitive_transposes[own] = transpose_rule
    partial_eval.dce_rules[own] = prune
    return own.bind


def is_traced(value: object) -> bool:
    return isinstance(value, jax.core.Tracer)  # pyright: ignore[reportAttributeAccessIssue]


def evaluate(jaxpr: Any, constants: Sequence[Any]) -> list[Array]:
    return jax.core.eval_jaxpr(jaxpr, constants)  # pyright: ignore[reportAttributeAccessIssue]


def apply(eqn: Any, args: Sequence[Any]) -> list[Array]:
    """Do what one equation of a jaxpr does, to other arguments."""
    from jax.extend.core import Var

    names = [Var(atom.aval) for atom in eqn.invars]
    empty = jax.make_jaxpr(lambda: ())().jaxpr
    alone = empty.replace(constvars=names, eqns=[eqn.replace(invars=names)], outvars=eqn.outvars)
    return evaluate(alone, args)


def without_last_updates(jaxpr: Any, least_size: int) -> tuple[Any, Callable[..., list[Array]]]:
    """The jaxpr, up to where it adds into a large constant only to return it.

    Also what does the rest, from the constants and the results of the first part.
    """
    read = {id(atom) for eqn in jaxpr.eqns for atom in eqn.invars}
    large = {id(var): n for n, var in enumerate(jaxpr.constvars) if var.aval.size >= least_size}
    updates = {
        id(eqn.outvars[0]): eqn
        for eqn in jaxpr.eqns
        if eqn.primitive.name == "scatter-add"
        and id(eqn.invars[0]) in large
        and id(eqn.outvars[0]) not in read
    }
    last = [updates.get(id(var)) for var in jaxpr.outvars]
    groups = [eqn.invars[1:] if eqn else [x] for eqn, x in zip(last, jaxpr.outvars, strict=True)]

    def finish(constants: Sequence[Any], found: Sequence[Array]) -> list[Array]:
        rest = iter(found)
        return [
            eqn.primitive.bind(
                constants[large[id(eqn.invars[0])]], next(rest), next(rest), **eqn.params
            )
            if eqn
            else next(rest)
            for eqn in last
        ]

    if not any(last):
        return jaxpr, finish
    eqns = [eqn for eqn in jaxpr.eqns if eqn not in last]
    return jaxpr.replace(eqns=eqns, outvars=[x for group in groups for x in group]), finish


def serialized(executable: Any) -> Any:
    from jax.experimental.serialize_executable import serialize

    return serialize(executable)


def deserialized(content: Any, devices: Sequence[Any]) -> Any:
    from jax.experimental.serialize_executable import deserialize_and_load

    return deserialize_and_load(*content, execution_devices=devices)


def coordinator_store() -> Any:
    """The keys and values that the processes of `jax.distributed` share."""
    from jax._src.distributed import global_state

    return global_state.client
