"""JAX's own derivative of an operation, where that of its arithmetic would differ or cost more.

So a tie in a maximum, the kink of `abs` and a `custom_jvp` have the slopes that JAX gives them.
"""

import itertools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from diffcar.base import jax_internals
from diffcar.compiler.ir import scalars
from diffcar.compiler.ir.graph import Unsupported

_ARITHMETIC = {
    "add", "add_any", "sub", "mul", "div", "neg", "sqrt", "square", "integer_pow", "select_n",
    "convert_element_type", "floor", "ceil", "round",
}  # fmt: skip
_OTHERS = {
    *(scalars.RULES.keys() - _ARITHMETIC), "reduce_max", "reduce_min", "cummax", "cummin",
    "custom_jvp_call",
}  # fmt: skip
_traced: dict[Any, Any] = {}


def is_real(x: Any) -> bool:
    return jnp.issubdtype(x.dtype, jnp.floating)


def is_needed(eqn: Any) -> bool:
    if eqn.primitive.name == "custom_vjp_call":
        raise Unsupported("a custom_vjp")
    return eqn.primitive.name in _OTHERS and any(is_real(x.aval) for x in eqn.outvars)


def jvp(eqn: Any, moving: Sequence[bool]) -> Any:
    """From the arguments and the tangents of those that move, to the results and their tangents."""
    types = [atom.aval for atom in eqn.invars]

    def both(args: list[Array], tangents: list[Array]) -> list[Array]:
        def of_moving(*moved: Array) -> list[Array]:
            rest = iter(moved)
            given = [next(rest) if moves else x for x, moves in zip(args, moving, strict=True)]
            return jax_internals.apply(eqn, given)

        found, along = jax.jvp(of_moving, [*itertools.compress(args, moving)], tangents)
        return [*found, *filter(is_real, along)]

    def traced() -> Any:
        with jax.enable_x64(any(x.dtype.itemsize == 8 for x in types)):
            return jax.make_jaxpr(both)(types, [*itertools.compress(types, moving)])

    if eqn.primitive.name == "custom_jvp_call":
        return traced()
    if (key := (eqn.primitive, *eqn.params.items(), *types, *moving)) not in _traced:
        _traced[key] = traced()
    return _traced[key]
