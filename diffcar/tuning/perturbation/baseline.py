"""One car under study, and copies of it with some numbers changed."""

import copy
import itertools
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from diffcar.base.dial import OFF, Dial
from diffcar.battery.batched import BatchedBattery, Only
from diffcar.battery.maneuver import Maneuver
from diffcar.car import DIALS, Car, from_vector, plain_dials, to_vector
from diffcar.car.model import ORDERED
from diffcar.car.paths import entries
from diffcar.tuning.bands import Bands, maneuver_of, renewed
from diffcar.tuning.dial_space import fit_range, plausible_range
from diffcar.tuning.parts import why_lacking
from diffcar.tuning.verdict import Verdict, absolute, read_verdict
from diffcar.world import World

# How near a dial may come to one that it must stay below.
_ORDER_GAP = 0.99


class Baseline:
    """`paths` are its numbers that can move by degrees, in the parts that it has."""

    def __init__(self, car: Car, world: World, maneuvers: Mapping[str, Maneuver]) -> None:
        self.dials = plain_dials(car)
        self.battery = BatchedBattery(self.dials, world, renewed(maneuvers, self.dials, world))
        self.row = to_vector(self.dials)
        every = [
            (p, name, at) for name in DIALS for p, at in entries(name, self.dials[name]).items()
        ]
        self._slot = {path: index for index, (path, _, _) in enumerate(every)}
        self._specs = {path: DIALS[name] for path, name, _ in every}
        every = [each for each in every if not why_lacking(each[0], self.dials)]
        self.off = [p for p, name, _ in every if DIALS[name].choices == OFF and not self[p]]
        self.paths = [
            path
            for path, name, at in every
            if DIALS[name].shape != "choice"
            and not DIALS[name].static
            and (DIALS[name].shape != "curve" or at[1] == 1)
            and path not in self.off
        ]
        self.metrics = [f"{name}.{key}" for name, m in maneuvers.items() for key in m.metrics]
        # Those that a changed car gets from their slopes, and not from a run.
        self.estimated = [
            f"{name}.{key}"
            for name, run in self.battery.maneuvers.items()
            if run._exact() is not run
            for key in run.metrics
        ]
        gears = list(entries("gearbox.ratios", self.dials["gearbox.ratios"]))
        self._ordered = [*ORDERED, *itertools.pairwise(reversed(gears))]

    def __getitem__(self, path: str) -> float:
        return float(self.row[self._slot[path]])

    def changed(self, change: Mapping[str, float]) -> "Baseline":
        other = copy.copy(self)
        other.row = self.copies([change])[0]
        other.dials = from_vector(other.row, [value.shape for value in self.dials.values()])
        return other

    def spec(self, path: str) -> Dial:
        return self._specs[path]

    def fit_range(self, path: str) -> tuple[float, float]:
        """The dial's fit range, as far as it keeps its order with its neighbors."""
        low, high = fit_range(path, self.dials)
        for below, above in self._ordered:
            if path == below:
                high = min(high, max(self[above] * _ORDER_GAP, self[path]))
            elif path == above:
                low = max(low, min(self[below] / _ORDER_GAP, self[path]))
        return low, high

    def is_plausible(self, path: str, value: float) -> bool:
        low, high = plausible_range(path, self.dials) or self.spec(path).valid
        return low <= value <= high

    def size(self, path: str) -> float:
        """What a percent is taken of: the dial's value or, at 0, its fit range's top."""
        return self[path] or self.fit_range(path)[1]

    def allows(self, path: str, value: float) -> bool:
        low, high = self.spec(path).valid
        return low <= value <= high

    def copies(self, changes: Sequence[Mapping[str, float]]) -> np.ndarray:
        rows = np.tile(self.row, (len(changes), 1))
        for row, change in zip(rows, changes, strict=True):
            row[[self._slot[path] for path in change]] = list(change.values())
        return rows

    def columns(self, names: Collection[str]) -> list[int]:
        return [self.battery.columns.index(name) for name in names]

    def values(self, rows: np.ndarray, only: Only = None) -> np.ndarray:
        """The battery's columns for each row, of which there may be none."""
        if not len(rows):
            return np.zeros((0, len(self.battery.columns)))
        return self.battery.values(rows, only)

    def verdict(self, bands: Bands) -> Verdict:
        return read_verdict(self.battery, self.values(self.row[None])[0], absolute(bands).bands)

    def results(
        self, changes: Sequence[Mapping[str, float]], only: Only = None
    ) -> list[dict[str, float]]:
        """The battery's columns by name, for each changed copy."""
        values = self.values(self.copies(changes), only)
        return [dict(zip(self.battery.columns, row.tolist(), strict=True)) for row in values]

    def measure(self, rows: np.ndarray, only: Only = None) -> np.ndarray:
        """Each row's `metrics`, with NaN for a run that did not finish."""
        values, runs = self.values(rows, only), [maneuver_of(name) for name in self.metrics]
        found = values[:, self.columns(self.metrics)]
        for failure in ("shortfall", "rolled"):
            failed = ~(values[:, self.columns([f"{run}.{failure}" for run in runs])] <= 0)
            found[failed] = np.nan
        return np.where(np.isfinite(found), found, np.nan)
