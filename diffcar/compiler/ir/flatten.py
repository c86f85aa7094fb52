"""A jaxpr as one list of equations with no calls, and a plan of which arrays to store."""

import dataclasses
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from diffcar.compiler.ir import arrays, jax_slopes, scalars
from diffcar.compiler.ir.graph import Unsupported

# The parameter that holds the body of each kind of call.
_CALLS = {
    "jit": "jaxpr", "remat2": "jaxpr", "closed_call": "call_jaxpr", "eval_jaxpr": "call_jaxpr",
    "custom_jvp_call": "call_jaxpr", "custom_vjp_call": "call_jaxpr",
}  # fmt: skip
# A call of another kernel, as when a policy looks ahead with `step`.
KERNEL = "diffcar_kernel"
_IDENTITIES = ("materialize", "stop_gradient", "copy", "name", "optimization_barrier")
# A chain of unstored arrays is evaluated by recursion.
_LONGEST_CHAIN = 60
_MANY = object()


@dataclasses.dataclass(eq=False, slots=True)
class Value:
    shape: tuple[int, ...]
    dtype: Any
    fixed: np.ndarray | None = None
    # The one loop that reads it, if there is only one.
    reader: object = None
    chain: int = 0

    @property
    def shared(self) -> bool:
        return self.reader is _MANY or self.chain > _LONGEST_CHAIN


@dataclasses.dataclass(eq=False, slots=True)
class Equation:
    name: str
    params: dict[str, Any]
    inputs: list[Value]
    outputs: list[Value]


@dataclasses.dataclass(frozen=True)
class Flat:
    inputs: list[Value]
    equations: list[Equation]
    outputs: list[Value]


def flatten(closed: Any, sloped: bool = False) -> Flat:
    """With `sloped`, it keeps all that decides the derivative, for a graph to reverse."""
    inputs, equations = [_like(var) for var in getattr(closed, "jaxpr", closed).invars], []
    outputs = _inline(closed, inputs, equations, sloped)
    for number, value in enumerate(outputs):
        _read(value, number)
    needed = [equation for equation in reversed(equations) if _plan(equation)]
    return Flat(inputs, needed[::-1], outputs)


def _like(var: Any, fixed: Any = None) -> Value:
    if not hasattr(var.aval, "dtype"):
        raise Unsupported(f"a value of type {var.aval}")
    if fixed is not None:
        scalars.kind_of(var.aval.dtype)
    return Value(var.aval.shape, var.aval.dtype, None if fixed is None else np.asarray(fixed))


def _inline(
    closed: Any, inputs: Sequence[Value], into: list[Equation], sloped: bool
) -> list[Value]:
    jaxpr = getattr(closed, "jaxpr", closed)
    known = dict(zip(jaxpr.invars, inputs, strict=True))
    for var, content in zip(jaxpr.constvars, getattr(closed, "consts", ()), strict=True):
        known[var] = _like(var, content)

    def read(atom: Any) -> Value:
        return _like(atom, atom.val) if hasattr(atom, "val") else known[atom]

    for eqn in jaxpr.eqns:
        name, given = eqn.primitive.name, [read(atom) for atom in eqn.invars]
        if sloped and name == "stop_gradient":
            found = [_added(into, name, *given)]
        elif sloped and jax_slopes.is_needed(eqn):
            found = _with_slopes(eqn, given, into)
        elif name in _IDENTITIES:
            found = given
        elif name in _CALLS:
            found = _inline(eqn.params[_CALLS[name]], given, into, sloped)
        elif name == KERNEL and (sloped or not eqn.params["call"].pullback_of):
            avals = [atom.aval for atom in eqn.invars]
            found = _inline(eqn.params["call"].jaxpr(avals), given, into, sloped)
        else:
            found = [_like(var) for var in eqn.outvars]
            if name in ("split", "unstack"):
                into += _slices(given[0], found, eqn.params["axis"])
            else:
                into.append(Equation(name, eqn.params, given, found))
        known.update(zip(eqn.outvars, found, strict=True))
    return [read(atom) for atom in jaxpr.outvars]


def _with_slopes(eqn: Any, given: list[Value], into: list[Equation]) -> list[Value]:
    """JAX's tangent is linear in the arguments, so the arguments themselves can stand in for it."""
    moving = tuple(x.fixed is None and jax_slopes.is_real(x) for x in given)
    held = [_added(into, "stop_gradient", x) if x.fixed is None else x for x in given]
    along = itertools.compress(given, moving)
    found = _inline(jax_slopes.jvp(eqn, moving), [*held, *along], into, False)
    values, tangents = found[: len(eqn.outvars)], iter(found[len(eqn.outvars) :])
    return [
        _added(into, "with_slope", x, next(tangents)) if jax_slopes.is_real(x) else x
        for x in values
    ]


def _added(into: list[Equation], name: str, *inputs: Value) -> Value:
    result = Value(inputs[0].shape, inputs[0].dtype)
    into.append(Equation(name, {}, list(inputs), [result]))
    return result


def _slices(whole: Value, parts: list[Value], axis: int) -> list[Equation]:
    lengths = [x.shape[axis] if len(x.shape) == len(whole.shape) else 1 for x in parts]
    equations = []
    for part, length, end in zip(parts, lengths, itertools.accumulate(lengths), strict=True):
        cut = Value((*whole.shape[:axis], length, *whole.shape[axis + 1 :]), whole.dtype)
        starts = [end - length if other == axis else 0 for other in range(len(whole.shape))]
        equations.append(Equation("slice", {"start_indices": starts}, [whole], [cut]))
        equations.append(Equation("reshape", {}, [cut], [part]))
    return equations


def _plan(equation: Equation) -> bool:
    """Tell its inputs who reads them. False if nothing reads its outputs."""
    if all(value.reader is None for value in equation.outputs):
        return False
    name, out = equation.name, equation.outputs[0]
    for number, value in enumerate(equation.inputs):
        reader: object = _MANY
        if name in scalars.RULES and value.shape == out.shape:
            reader = out if out.shared else out.reader
        elif name in arrays.VIEWS:
            if math.prod(out.shape) <= math.prod(value.shape) and not out.shared:
                reader = equation
        elif name in arrays.STREAMING or (name, number) == ("gather", 1):
            reader = equation, number
        _read(value, reader)
        value.chain = max(value.chain, 1 if out.shared or reader is _MANY else out.chain + 1)
    return True


def _read(value: Value, reader: object) -> None:
    value.reader = reader if value.reader in (None, reader) else _MANY
