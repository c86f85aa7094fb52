"""The battery as two compiled programs over rows of dials: its values, and their derivatives.

Dials, settings and the world are arguments, so any car of the same structure reuses both.
"""

import os
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from diffcar.base.safe import all_floats, floats
from diffcar.battery.maneuver import Maneuver
from diffcar.battery.runner import run_battery
from diffcar.car.model import Car
from diffcar.car.paths import DIALS, STATIC, assemble, from_vector, leaves
from diffcar.runtime.program import Program
from diffcar.world.model import World

# Cars, or directions, per call. One size for both programs lets them share a trace.
BATCH = 16
_USUAL = frozenset(name for name, spec in DIALS.items() if spec.free or spec.follows)

Rows = dict[str, np.ndarray]


class Setup(eqx.Module):
    world: World
    maneuvers: tuple[Maneuver, ...]


@jax.jit
def _values(cars: Car, setup: Setup) -> Array:
    outcomes = run_battery(cars, setup.world, setup.maneuvers)
    columns = []
    for maneuver, outcome in zip(setup.maneuvers, outcomes, strict=True):
        columns += [outcome.metrics[name] for name in maneuver.metrics]
        columns += [outcome.shortfall, outcome.detour, floats(outcome.rolled)]
    return jnp.stack(columns, axis=-1)


def _slopes(cars: Car, directions: dict[str, Array], setup: Setup) -> Array:
    # Forward mode, a lane per direction: it compiles in under half the time of reverse mode.
    dials = leaves(cars)
    moving = {name: dials[name] for name in directions}
    return jax.jvp(lambda m: _values(assemble(dials | m), setup), (moving,), (directions,))[1]


_VALUES, _SLOPES = Program(_values, light=True), Program(_slopes)


class Bench:
    """Measures cars given as rows of `to_vector`. A result has an entry for each of `columns`.

    `moving` names the dials that derivatives will be asked for.
    """

    def __init__(
        self,
        like: Mapping[str, np.ndarray],
        world: World,
        maneuvers: Mapping[str, Maneuver],
        moving: Collection[str] = (),
    ) -> None:
        self._shapes = tuple(value.shape for value in like.values())
        self._setup = all_floats(Setup(world, tuple(maneuvers.values())))
        self._width = sum(value.size for value in like.values())
        self._type = jax.dtypes.canonicalize_dtype(float)
        # Fewer derivatives compile and run sooner, but each set is another program: so, two sets.
        self._moving = _USUAL if _USUAL.issuperset(moving) else DIALS.keys() - STATIC
        self.maneuvers = dict(maneuvers)
        self.columns = [
            f"{name}.{column}"
            for name, maneuver in maneuvers.items()
            for column in (*maneuver.metrics, "shortfall", "detour", "rolled")
        ]

    def compile(self) -> None:
        """Compile both programs now, side by side, and not one by one on first use."""
        blank = self._lanes(np.zeros((BATCH, self._width)))
        values = _VALUES.prepare(assemble(blank), self._setup)
        _SLOPES.prepare(assemble(blank), self._tangents(blank), self._setup).result()
        values.result()

    def values(self, cars: np.ndarray) -> np.ndarray:
        return self._in_batches(_VALUES, lambda lanes: (assemble(lanes),), cars)

    def slopes(self, car: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """The derivative of every column along each direction, a row per direction."""
        copies = assemble(self._lanes(np.tile(car, (BATCH, 1))))
        return self._in_batches(_SLOPES, lambda lanes: (copies, self._tangents(lanes)), directions)

    def _in_batches(
        self, program: Program, arguments: Callable[[Rows], tuple[Any, ...]], rows: np.ndarray
    ) -> np.ndarray:
        padded = np.pad(rows, ((0, -len(rows) % BATCH), (0, 0)), mode="edge")
        batches = padded.reshape(-1, BATCH, self._width)
        calls = [program.bind(*arguments(self._lanes(batch)), self._setup) for batch in batches]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            results = list(pool.map(lambda call: np.asarray(call()[0]), calls))
        return np.concatenate(results, dtype=float)[: len(rows)]

    def _lanes(self, rows: np.ndarray) -> Rows:
        return from_vector(np.tile(rows.astype(self._type), (len(self.maneuvers), 1)), self._shapes)

    def _tangents(self, lanes: Rows) -> Rows:
        return {name: lanes[name] for name in self._moving}
