"""A car, a state or inputs as one array, for calls from plain Python.

JAX spends about a microsecond on each array that enters or leaves a compiled call, which is the
time of a whole tick. A car and its state have hundreds.
"""

import dataclasses
import functools
import itertools
import math
import operator
import weakref
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from diffcar.base.jax_internals import is_traced
from diffcar.base.safe_math import floats
from diffcar.car.model import Car
from diffcar.physics.controls.inputs import Inputs
from diffcar.physics.step import State
from diffcar.runtime.backend import is_float64
from diffcar.runtime.flat_function import Flags, chosen, merged
from diffcar.runtime.primitive import takes_kernels

# A larger leaf, such as a grid of ruts, is not worth copying.
_MOST_JOINED = 128


@dataclasses.dataclass(frozen=True, eq=False)
class _Form:
    """There is one of each, so JAX compares it by identity."""

    structure: Any
    joined: Flags
    shapes: tuple[tuple[int, ...], ...]  # of those that are joined
    wide: bool


_form = functools.cache(_Form)


@jax.tree_util.register_dataclass
@dataclasses.dataclass
class Bundle:
    numbers: Array | np.ndarray
    loose: Sequence[Any]
    form: _Form = dataclasses.field(metadata={"static": True})


def joined(tree: Any) -> Bundle:
    """For traced code."""
    leaves, structure = jax.tree.flatten(tree)
    small = tuple(np.size(x) <= _MOST_JOINED for x in leaves)
    parts = [floats(x) for x in chosen(leaves, small)]
    form = _form(structure, small, tuple(x.shape for x in parts), is_float64())
    return Bundle(jnp.concatenate([x.ravel() for x in parts]), _others(leaves, small), form)


def opened(given: Any) -> Any:
    """For traced code: the tree in a bundle, and anything else as it is."""
    if not isinstance(given, Bundle):
        return given
    form = given.form
    ends = list(itertools.accumulate(map(math.prod, form.shapes)))
    parts = map(jnp.reshape, jnp.split(given.numbers, ends[:-1]), form.shapes)
    loose = tuple(not flag for flag in form.joined)
    leaves = merged(form.joined, list(parts), merged(loose, given.loose, loose))
    return jax.tree.unflatten(form.structure, leaves)


_joined, _opened = jax.jit(joined), jax.jit(opened)
# By the identity of a module, for as long as that lives.
_KEPT: dict[int, tuple[weakref.ref, Bundle]] = {}


def bundled(car: Any, state: Any, driver: Any = None) -> tuple[Any, Any, Any]:
    """As bundles if they can be. Traced arrays need none: their number costs nothing in a call."""
    wide = is_float64()
    dials = _kept(car, wide) or _of_arrays(car)
    if numbers := dials and (_kept(state, wide) or _of_arrays(state)):
        if type(driver) is Inputs:
            driver = _kept(driver, wide) or _of_scalars(driver, wide)
        return dials, numbers, driver
    return car, state, driver


def _kept(module: Any, wide: bool) -> Bundle | None:
    """A module never changes, so it is joined just once."""
    _, bundle = _KEPT.get(id(module), (None, None))
    return bundle if bundle and bundle.form.wide == wide else None


def _of_arrays(module: Any) -> Bundle | None:
    """None unless it holds only JAX's own arrays, since NumPy's can be written to."""
    if type(module) not in (Car, State) or not takes_kernels():
        return None
    if any(is_traced(x) or not isinstance(x, Array) for x in jax.tree.leaves(module)):
        return None
    with jax.ensure_compile_time_eval():
        return _keep(module, _joined(module))


def _of_scalars(inputs: Inputs, wide: bool) -> Bundle:
    """With its NumPy scalars joined, which takes no call to JAX."""
    leaves, structure = jax.tree.flatten(inputs)
    scalar = tuple(map(isinstance, leaves, itertools.repeat(np.floating)))
    numbers = np.array(chosen(leaves, scalar))
    form = _form(structure, scalar, ((),) * len(numbers), wide)
    return _keep(inputs, Bundle(numbers, _others(leaves, scalar), form))


def as_state(given: Any) -> State:
    """A result. If it is a bundle, it stays one until its fields are read."""
    if not isinstance(given, Bundle):
        return given
    if is_traced(given.numbers):
        return opened(given)

    def make() -> State:
        with jax.ensure_compile_time_eval(), jax.enable_x64(given.form.wide):
            return _opened(given)

    _keep(state := State.later(make), given)
    return state


def _keep(module: Any, bundle: Bundle) -> Bundle:
    # The callback gets the dead reference, which serves as the default of `pop`.
    _KEPT[id(module)] = weakref.ref(module, functools.partial(_KEPT.pop, id(module))), bundle
    return bundle


def _others(items: Sequence[Any], flags: Flags) -> list[Any]:
    return [*itertools.compress(items, map(operator.not_, flags))]
