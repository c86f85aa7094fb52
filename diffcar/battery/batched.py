"""The battery over rows of numbers: its values, and their derivatives.

Each maneuver is a call of its own, on whichever core is free, so none waits for a longer one.
"""

import itertools
import time
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from diffcar.base.dial import Dial, declared, plain
from diffcar.base.errors import InputError
from diffcar.base.threads import Task, cores, start
from diffcar.battery.maneuver import Maneuver
from diffcar.battery.programs import BATCH, ManeuverRunner, Trace
from diffcar.car.paths import STATIC
from diffcar.runtime.backend import is_native
from diffcar.runtime.sharded import rows_per_call
from diffcar.world import World
from diffcar.world.model import NUMBERS

Only = Collection[str] | None

_BATCHES_PER_CORE = 4
_LARGEST_BATCHES = 16


class BatchedBattery:
    """Measures cars. A result has an entry for each of `columns`: 0 where it was not asked for.

    A maneuver is `lacking`, and never finishes, if it needs a part that is not compiled in.

    A row is a car's `to_vector`, and then, if they differ from those given here, the numbers of
    the world and of each maneuver, which `extras` lists by path.
    """

    def __init__(
        self, like: Mapping[str, np.ndarray], world: World, maneuvers: Mapping[str, Maneuver]
    ) -> None:
        self.maneuvers = dict(maneuvers)
        self.waited_s = 0.0  # for programs to compile or load
        self.extras = extras(world, maneuvers)
        self.columns = [f"{name}.{key}" for name, m in maneuvers.items() for key in m._results()]
        self._dials = sum(value.size for value in like.values())
        slots = {path: self._dials + i for i, path in enumerate(self.extras)}
        programs = {}

        def runner(name: str, m: Maneuver) -> ManeuverRunner:
            # A prelude takes its settings from the maneuver that it is run for.
            own = [slots[f"{name}.{key}"] for key in m._numbers()]
            return m._search(own, like, world) or ManeuverRunner(m, own, like, world, programs)

        self.lacking = {
            name: need
            for name, maneuver in maneuvers.items()
            if (need := maneuver._needs) and need.dial in STATIC and not need.is_met(like)
        }
        self._chains = {
            name: [runner(name, m) for m in (maneuver._prelude(), maneuver) if m]
            for name, maneuver in maneuvers.items()
            if name not in self.lacking
        }
        self._preludes = {type(m._prelude()) for m in maneuvers.values()}

    def prepare(self, only: Only = None, *, slopes: bool = False) -> None:
        """Start to compile in the background, so that several programs compile side by side."""
        # The plain ground's programs hold the most pilots, and take longest.
        for name in reversed(self._names(only)):
            for runner in self._chains[name]:
                runner.prepare(slopes)

    def wait(self, *, slopes: bool) -> None:
        began = time.perf_counter()
        for runner in itertools.chain(*self._chains.values()):
            runner.wait(slopes)
        self.waited_s += time.perf_counter() - began

    def on_plain_ground(self) -> set[str]:
        return {name for name, chain in self._chains.items() if chain[-1].plain}

    def why_unfinished(self, name: str) -> str:
        need = self.lacking.get(name)
        return f"needs {need.part}" if need else self.maneuvers[name]._why_unfinished()

    def values(self, rows: np.ndarray, only: Only = None) -> np.ndarray:
        return np.concatenate(self._run(_batches(self._whole(rows)), only, slopes=False))

    def slopes(self, rows: np.ndarray, directions: np.ndarray, only: Only = None) -> np.ndarray:
        """The derivative of every column along each direction, a row per direction.

        It takes one row and its directions, or a stack of each.
        """
        if rows.ndim == 1:
            return self.slopes(rows[None], directions[None], only)[0]
        rows, (count, length, width) = self._whole(rows), directions.shape
        along = np.pad(directions, ((0, 0), (0, 0), (0, rows.shape[1] - width)))
        pairs = zip(rows, along, strict=True)
        stacks = [np.vstack([row, batch]) for row, own in pairs for batch in _batches(own)]
        found = np.concatenate([stack[1:] for stack in self._run(stacks, only, slopes=True)])
        return found.reshape(count, length, len(self.columns))

    def traces(self, row: np.ndarray, only: Only = None) -> dict[str, Trace]:
        """The main signals of each maneuver's last leg, for one car."""
        for name, need in self.lacking.items():
            if only and name in only:
                raise InputError(f"{name} needs {need.part}, and this car has none.")
        chains = {k: chain for k, chain in self._chains.items() if only is None or k in only}
        for runner in itertools.chain(*chains.values()):
            runner.prepare_trace()
        row, found = self._whole(row[None])[0], {}
        for name, chain in chains.items():
            earlier = row[:0]
            for runner in chain:
                earlier, found[name] = runner.trace(row, earlier)
        return found

    def _run(self, batches: list[np.ndarray], only: Only, slopes: bool) -> list[np.ndarray]:
        self.prepare(only, slopes=slopes)
        self.wait(slopes=slopes)

        def run(runner: ManeuverRunner, batch: np.ndarray, before: Task | None) -> np.ndarray:
            return runner.run(slopes, batch, before.result() if before else batch[:, :0])

        results = [np.zeros((len(batch), len(self.columns))) for batch in batches]
        for result, name in itertools.product(results, () if slopes else self.lacking):
            result[:, self.columns.index(f"{name}.shortfall")] = 1
        jobs: dict[Any, Task] = {}
        last: dict[tuple[str, int], Task] = {}
        try:
            for name in self._names(only):
                for index, batch in enumerate(batches):
                    job = None
                    for runner in self._chains[name]:
                        # A prelude is most often a run that was asked for anyway.
                        kind, settings = type(runner.maneuver), batch[:, runner.slots].tobytes()
                        key = index, kind, settings, kind in self._preludes or name
                        if key not in jobs:
                            jobs[key] = start(run, runner, batch, job)
                        job = last[name, index] = jobs[key]
            for (name, index), job in last.items():
                first = self.columns.index(f"{name}.shortfall")
                size = len(self.maneuvers[name]._results())
                results[index][:, first : first + size] = job.result()[:, :size]
        finally:
            for job in jobs.values():
                job.wanted = False
        return results

    def _names(self, only: Only) -> list[str]:
        """The slow ones first, so that the cores end together."""
        names = [name for name in self._chains if only is None or name in only]
        return sorted(names, key=lambda name: self._chains[name][-1].plain)

    def _whole(self, rows: np.ndarray) -> np.ndarray:
        rest = [value for value, _ in self.extras.values()][rows.shape[1] - self._dials :]
        return np.concatenate([rows, np.tile(rest, (len(rows), 1))], axis=1)


def _batches(rows: np.ndarray) -> list[np.ndarray]:
    """Enough for every core to have several, and no more, because each costs time in Python."""
    size = BATCH * np.clip(len(rows) // (BATCH * _BATCHES_PER_CORE * cores()), 1, _LARGEST_BATCHES)
    size = size if is_native() else rows_per_call()
    return np.split(rows, range(size, len(rows), size))


def extras(world: World, maneuvers: Mapping[str, Maneuver]) -> dict[str, tuple[float, Dial]]:
    """The numbers of a run that are no part of the car, by path."""
    owners = [("world", world, {key: declared(World)[key] for key in NUMBERS})]
    owners += [(name, maneuver, maneuver._numbers()) for name, maneuver in maneuvers.items()]
    return {
        f"{name}.{key}": (plain(getattr(owner, key)), spec)
        for name, owner, specs in owners
        for key, spec in specs.items()
    }
