"""Packs a car, a state or inputs into one array, to make a call from plain Python fast.

JAX spends about a microsecond on each array that enters or leaves a compiled call, which is the
time of a whole tick. A car and its state have hundreds.
"""

import dataclasses
import functools
import itertools
import math
import weakref
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from diffcar.base.jax_internals import is_traced
from diffcar.base.safe_math import floats
from diffcar.car import Car
from diffcar.physics import Inputs, State
from diffcar.runtime.backend import is_float64
from diffcar.runtime.primitive import can_use_kernels

# A larger leaf, such as a grid of ruts, is not worth copying.
_LARGEST_PACKED = 128


@dataclasses.dataclass(frozen=True, eq=False)
class _Layout:
    """There is one of each, so JAX compares it by identity."""

    structure: Any
    shapes: tuple[tuple[int, ...], ...]  # of the leaves that are packed
    x64: bool


_layout = functools.cache(_Layout)


@jax.tree_util.register_dataclass
@dataclasses.dataclass
class Packed:
    """A pytree whose small leaves lie end to end in `numbers`. The rest are `loose`."""

    numbers: Array | np.ndarray
    loose: dict[int, Any]  # by their places among the leaves
    layout: _Layout = dataclasses.field(metadata={"static": True})


def pack(tree: Any) -> Packed:
    leaves, structure = jax.tree.flatten(tree)
    loose = {n: x for n, x in enumerate(leaves) if np.size(x) > _LARGEST_PACKED}
    parts = [floats(x) for n, x in enumerate(leaves) if n not in loose]
    layout = _layout(structure, tuple(x.shape for x in parts), is_float64())
    return Packed(jnp.concatenate([x.ravel() for x in parts]), loose, layout)


def unpack(given: Any) -> Any:
    """The pytree that was packed. Anything else is returned as it is."""
    if not isinstance(given, Packed):
        return given
    layout = given.layout
    ends = list(itertools.accumulate(map(math.prod, layout.shapes)))
    leaves = list(map(jnp.reshape, jnp.split(given.numbers, ends[:-1]), layout.shapes))
    for place, leaf in sorted(given.loose.items()):
        leaves.insert(place, leaf)
    return jax.tree.unflatten(layout.structure, leaves)


_pack, _unpack = jax.jit(pack), jax.jit(unpack)
# By the identity of a module, for as long as that lives.
_CACHED: dict[int, tuple[weakref.ref, Packed]] = {}


def pack_arguments(car: Any, state: Any, driver: Any = None) -> tuple[Any, Any, Any]:
    """Pack them if they can be. Traced arrays need no packing: their number costs nothing."""
    x64 = is_float64()
    dials = _cached(car, x64) or _pack_arrays(car)
    if numbers := dials and (_cached(state, x64) or _pack_arrays(state)):
        if type(driver) is Inputs:
            driver = _cached(driver, x64) or _pack_scalars(driver, x64)
        return dials, numbers, driver
    return car, state, driver


def _cached(module: Any, x64: bool) -> Packed | None:
    """A module never changes, so it is packed just once."""
    _, packed = _CACHED.get(id(module), (None, None))
    return packed if packed and packed.layout.x64 == x64 else None


def _pack_arrays(module: Any) -> Packed | None:
    """None unless it holds only JAX's own arrays, since NumPy's can be written to."""
    if type(module) not in (Car, State) or not can_use_kernels():
        return None
    if any(is_traced(x) or not isinstance(x, Array) for x in jax.tree.leaves(module)):
        return None
    with jax.ensure_compile_time_eval():
        return _cache(module, _pack(module))


def _pack_scalars(inputs: Inputs, x64: bool) -> Packed:
    """Pack only its NumPy scalars, which takes no call to JAX."""
    leaves, structure = jax.tree.flatten(inputs)
    loose = {n: x for n, x in enumerate(leaves) if not isinstance(x, np.floating)}
    numbers = np.array([x for x in leaves if isinstance(x, np.floating)])
    return _cache(inputs, Packed(numbers, loose, _layout(structure, ((),) * len(numbers), x64)))


def as_state(given: Any) -> State:
    """The state that a call returned. A packed one stays packed until its fields are read."""
    if not isinstance(given, Packed):
        return given
    if is_traced(given.numbers):
        return unpack(given)

    def make() -> State:
        with jax.ensure_compile_time_eval(), jax.enable_x64(given.layout.x64):
            return _unpack(given)

    _cache(state := State.later(make), given)
    return state


def _cache(module: Any, packed: Packed) -> Packed:
    # The callback gets the dead reference, which serves as the default of `pop`.
    _CACHED[id(module)] = weakref.ref(module, functools.partial(_CACHED.pop, id(module))), packed
    return packed
