"""`materialize`: the identity, as a hint that a value should be computed once and stored.

XLA's CPU compiler copies a chain of cheap operations into every kernel that reads it. In the step
that means several times the code, and in its gradient ten times, to compile and to run. It never
copies a division, so on a CPU `materialize` divides by a 1 that the compiler cannot see through.
It is linear, so tangents and cotangents pass through it whole and get the same hint. A native
kernel ignores it.
"""

import functools
from collections.abc import Callable
from typing import Any

import jax
from jax import Array

from diffcar.base.jax_internals import identity_primitive
from diffcar.base.safe_math import Tree


def _divide_by_one(x: Array) -> Array:
    return x / (x * 0 + 1)


@functools.cache
def _primitive() -> Callable[[Array], Array]:
    try:
        return identity_primitive("materialize", _divide_by_one)
    except Exception:  # It is only a hint, and a JAX that cannot take it gives the same results.
        return jax.numpy.asarray


def materialize(tree: Tree) -> Tree:
    return jax.tree.map(_primitive(), tree)


_in_jvp: Any = jax.custom_jvp(lambda x: x)
_in_jvp.defjvp(lambda values, tangents: materialize((values[0], tangents[0])))


def materialize_in_jvp(tree: Tree) -> Tree:
    """For a value with one reader, until it is differentiated. A plain run skips the division."""
    return jax.tree.map(_in_jvp, tree)
