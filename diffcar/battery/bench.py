"""The battery as two compiled programs over rows of dials: its values, and their derivatives.

Dials, settings and the world are arguments, so any car of the same structure reuses both.
"""

from collections.abc import Mapping

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from diffcar.base.safe import all_floats, floats
from diffcar.battery.maneuver import Maneuver
from diffcar.battery.runner import run_battery
from diffcar.car.model import Car
from diffcar.car.paths import assemble, from_vector
from diffcar.runtime.program import Program
from diffcar.world.model import World

# Cars per call. Both are whole numbers of a CPU's vectors.
VALUE_BATCH = 8
SLOPE_BATCH = 32


class Setup(eqx.Module):
    world: World
    maneuvers: tuple[Maneuver, ...]


def _values(cars: Car, setup: Setup) -> Array:
    outcomes = run_battery(cars, setup.world, setup.maneuvers)
    columns = []
    for maneuver, outcome in zip(setup.maneuvers, outcomes, strict=True):
        columns += [outcome.metrics[name] for name in maneuver.metrics]
        columns += [outcome.shortfall, floats(outcome.rolled)]
    return jnp.stack(columns, axis=-1)


def _slopes(cars: Car, directions: Car, setup: Setup) -> Array:
    # Forward mode, a lane per direction: it compiles in under half the time of reverse mode.
    return jax.jvp(lambda cars: _values(cars, setup), (cars,), (directions,))[1]


_VALUES, _SLOPES = Program(_values), Program(_slopes)


class Bench:
    """Measures cars given as rows of `to_vector`. A result has an entry for each of `columns`."""

    def __init__(
        self, like: Mapping[str, np.ndarray], world: World, maneuvers: Mapping[str, Maneuver]
    ) -> None:
        self._shapes = tuple(value.shape for value in like.values())
        self._setup = all_floats(Setup(world, tuple(maneuvers.values())))
        self._width = sum(value.size for value in like.values())
        self._type = jax.dtypes.canonicalize_dtype(float)
        self.maneuvers = dict(maneuvers)
        self.columns = [
            f"{name}.{column}"
            for name, maneuver in maneuvers.items()
            for column in (*maneuver.metrics, "shortfall", "rolled")
        ]

    def compile(self, *, slopes: bool) -> None:
        few, many = (self._lanes(np.zeros((n, self._width))) for n in (VALUE_BATCH, SLOPE_BATCH))
        pending = [_SLOPES.prepare(many, many, self._setup)] if slopes else []
        for program in (*pending, _VALUES.prepare(few, self._setup)):
            program.result()

    def values(self, cars: np.ndarray) -> np.ndarray:
        results = [_VALUES(lanes, self._setup) for lanes in self._batches(cars, VALUE_BATCH)]
        return np.concatenate(results, dtype=float)[: len(cars)]

    def slopes(self, car: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """The derivative of every column along each direction, a row per direction."""
        copies = self._lanes(np.tile(car, (SLOPE_BATCH, 1)))
        batches = self._batches(directions, SLOPE_BATCH)
        results = [_SLOPES(copies, lanes, self._setup) for lanes in batches]
        return np.concatenate(results, dtype=float)[: len(directions)]

    def _batches(self, rows: np.ndarray, size: int) -> list[Car]:
        padded = np.pad(rows, ((0, -len(rows) % size), (0, 0)), mode="edge")
        return [self._lanes(batch) for batch in padded.reshape(-1, size, self._width)]

    def _lanes(self, rows: np.ndarray) -> Car:
        lanes = np.tile(rows.astype(self._type), (len(self.maneuvers), 1))
        return assemble(from_vector(lanes, self._shapes))
