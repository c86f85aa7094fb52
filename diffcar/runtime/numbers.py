"""A car and a world as one row: the car's `to_vector`, and then the world's numbers."""

from collections.abc import Sequence

import jax.numpy as jnp
from jax import Array

from diffcar.car import Car, Structure, assemble, from_vector
from diffcar.car.paths import leaves
from diffcar.world import World, changed
from diffcar.world.model import NUMBERS


def as_numbers(car: Car, world: World) -> Array:
    values = *leaves(car).values(), *(getattr(world, key) for key in NUMBERS)
    return jnp.concatenate([jnp.ravel(value) for value in values])


def with_numbers(
    world: World, structure: Structure, shapes: Sequence[tuple[int, ...]], numbers: Array
) -> tuple[Car, World]:
    car = assemble(from_vector(numbers[: -len(NUMBERS)], shapes) | structure.dials())
    return car, changed(world, **dict(zip(NUMBERS, numbers[-len(NUMBERS) :], strict=True)))
