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
from diffcar.car.paths import assemble, from_vector
from diffcar.runtime.program import Program
from diffcar.world.model import World

# Cars per call. Both are whole numbers of a CPU's vectors.
VALUE_BATCH = 8
SLOPE_BATCH = 32


class Setup(eqx.Module):
    world: World
    maneuvers: tuple[Maneuver, ...]
    shapes: tuple[tuple[int, ...], ...] = eqx.field(static=True)


def _values(dials: Array, setup: Setup) -> Array:
    outcomes = run_battery(assemble(from_vector(dials, setup.shapes)), setup.world, setup.maneuvers)
    columns = []
    for maneuver, outcome in zip(setup.maneuvers, outcomes, strict=True):
        columns += [outcome.metrics[name] for name in maneuver.metrics]
        columns += [outcome.shortfall, floats(outcome.rolled)]
    return jnp.stack(columns, axis=-1)


def _slopes(dials: Array, directions: Array, setup: Setup) -> Array:
    # Forward mode, a lane per direction: it compiles in under half the time of reverse mode.
    return jax.jvp(lambda rows: _values(rows, setup), (dials,), (directions,))[1]


_VALUES, _SLOPES = Program(_values), Program(_slopes)


class Bench:
    """Measures cars given as rows of `to_vector`. A result has an entry for each of `columns`."""

    def __init__(
        self, like: Mapping[str, np.ndarray], world: World, maneuvers: Mapping[str, Maneuver]
    ) -> None:
        shapes = tuple(value.shape for value in like.values())
        self._setup = all_floats(Setup(world, tuple(maneuvers.values()), shapes))
        self._width = sum(value.size for value in like.values())
        self._type = jax.dtypes.canonicalize_dtype(float)
        self.maneuvers = dict(maneuvers)
        self.columns = [
            f"{name}.{column}"
            for name, maneuver in maneuvers.items()
            for column in (*maneuver.metrics, "shortfall", "rolled")
        ]

    def compile(self, *, slopes: bool) -> None:
        def blank(rows: int) -> np.ndarray:
            return np.zeros((rows, self._width), self._type)

        pending = [_VALUES.prepare(blank(VALUE_BATCH), self._setup)]
        if slopes:
            pending.append(_SLOPES.prepare(blank(SLOPE_BATCH), blank(SLOPE_BATCH), self._setup))
        for program in pending:
            program.result()

    def values(self, cars: np.ndarray) -> np.ndarray:
        results = [_VALUES(rows, self._setup) for rows in self._batches(cars, VALUE_BATCH)]
        return np.concatenate(results)[: len(cars)]

    def slopes(self, car: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """The derivative of every column along each direction, a row per direction."""
        copies = np.tile(car.astype(self._type), (SLOPE_BATCH, 1))
        batches = self._batches(directions, SLOPE_BATCH)
        results = [_SLOPES(copies, rows, self._setup) for rows in batches]
        return np.concatenate(results)[: len(directions)]

    def _batches(self, rows: np.ndarray, size: int) -> np.ndarray:
        padded = np.pad(rows.astype(self._type), ((0, -len(rows) % size), (0, 0)), mode="edge")
        return padded.reshape(-1, size, self._width)
