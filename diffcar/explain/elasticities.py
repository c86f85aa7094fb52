"""Elasticities: each metric's change in percent for 1% more of a dial, checked by real changes."""

import dataclasses
import itertools
import math

import numpy as np

from diffcar.tuning.perturbation.baseline import Baseline
from diffcar.tuning.perturbation.jacobian import jacobian

NUDGE_PCT = 2.0
# A slope is linear if it predicts each real change within this share of it.
TOLERANCE = 0.15
# Percent per percent. Less is rounding error.
NOISE = 0.001
# A dial that moves every metric by less than this does nothing that matters.
_IDLE = 0.005
# A slope this many times both 1% per % and the real changes has blown up, as in a car that shakes.
_BLOWN = 10
# A metric under this, in its own unit, is 0, and has no percentages.
_LEAST_METRIC = 1e-4


@dataclasses.dataclass(frozen=True, kw_only=True)
class Effect:
    """What one dial does to one metric. A positive percent raises it, even a negative one."""

    dial: str
    percent: float  # of the metric, for 1% more of the dial
    slope: float  # in the metric's unit over the dial's
    # The real change, in percent. None where the dial cannot go there, the run does not finish, or
    # it is a lap.
    at_minus_2_pct: float | None
    at_plus_2_pct: float | None
    linear: bool  # `percent` predicts those within 15%


class Elasticities:
    """Arrays have a row for each of the baseline's paths, and a column for each of `metrics`."""

    def __init__(self, baseline: Baseline) -> None:
        self.baseline, paths = baseline, baseline.paths
        values = baseline.measure(baseline.row[None])[0]
        self._nonzero = np.abs(values) >= _LEAST_METRIC
        self.metrics = [
            name for name, nonzero in zip(baseline.metrics, self._nonzero, strict=True) if nonzero
        ]
        self.any_finished = bool(np.isfinite(values).any())
        self._values, self._all_values = values[self._nonzero], values
        sides = [
            {path: baseline[path] + side * NUDGE_PCT / 100 * baseline.size(path)}
            for side in (-1, 1)
            for path in paths
        ]
        allowed = np.array([baseline.allows(*next(iter(side.items()))) for side in sides])
        self._allowed = allowed.reshape(2, -1)
        moved = np.tile(values, (len(sides), 1))
        moved[allowed] = baseline.measure(baseline.copies(sides)[allowed])
        self._moves_any, matters = (
            np.logical_or(*self.differs(moved, least * NUDGE_PCT).reshape(2, -1))
            for least in (NOISE, _IDLE)
        )
        # An idle dial moves no metric enough to matter. An unused one moves none at all.
        self.idle = list(itertools.compress(paths, ~matters))
        self.unused = list(itertools.compress(paths, ~self._moves_any))
        self._real = self.changes(moved).reshape(2, len(paths), -1)
        # E = (∂m/∂x) · x / |m|, for a metric m and a dial x. The Jacobian has the factor x already.
        slopes = jacobian(baseline, paths)[:, baseline.columns(self.metrics)] / np.abs(self._values)
        real = np.nan_to_num(self._real) / NUDGE_PCT
        known = (np.isfinite(self._real) & self._allowed[..., None]).sum(axis=0)
        sane = np.abs(slopes) <= _BLOWN * np.maximum(np.abs(real).max(axis=0), 1)
        # Where E blew up, the central difference stands in, with h = 2% (one-sided at a limit):
        #   E ≈ (m(x + h·x) − m(x − h·x)) / (2·h·|m|)
        self.percent = np.where(sane, slopes, (real[1] - real[0]) / np.maximum(known, 1))

    def changes(self, measured: np.ndarray) -> np.ndarray:
        """In percent, from rows of all the baseline's metrics."""
        return 100 * (measured[:, self._nonzero] - self._values) / np.abs(self._values)

    def differs(self, measured: np.ndarray, least_pct: float) -> np.ndarray:
        """For each row, whether any metric is not the car's own."""
        own = self._all_values
        near = np.abs(measured - own) <= np.maximum(
            np.abs(own) * least_pct / 100, ~self._nonzero * _LEAST_METRIC
        )
        return ~(near | (np.isnan(measured) & np.isnan(own))).all(axis=1)

    def ranked(self, *, at_zero: bool) -> dict[str, list[Effect]]:
        """For each metric, the dials that move it: those that are 0 in this car, or the others."""
        paths = self.baseline.paths
        rows = [i for i, path in enumerate(paths) if (self.baseline[path] == 0) == at_zero]
        # A run that no longer finishes is the largest change of all.
        real = np.nan_to_num(np.abs(self._real), nan=np.inf).max(axis=0) / NUDGE_PCT
        acts = (np.maximum(np.abs(self.percent), real) >= NOISE) & self._moves_any[:, None]
        return {
            metric: sorted(
                (self._effect(row, column) for row in rows if acts[row, column]),
                key=lambda effect: -abs(effect.percent),
            )
            for column, metric in enumerate(self.metrics)
        }

    def _effect(self, row: int, column: int) -> Effect:
        path, percent = self.baseline.paths[row], float(self.percent[row, column])
        real, allowed = self._real[:, row, column], self._allowed[:, row]
        allowed = allowed & (self.metrics[column] not in self.baseline.estimated)
        misses = np.abs(percent * NUDGE_PCT * np.array([-1, 1]) - real)
        down, up = (
            float(change) if there and math.isfinite(change) else None
            for change, there in zip(real, allowed, strict=True)
        )
        return Effect(
            dial=path,
            percent=percent,
            slope=percent * abs(float(self._values[column])) / self.baseline.size(path),
            at_minus_2_pct=down,
            at_plus_2_pct=up,
            linear=bool((misses <= TOLERANCE * np.abs(real))[allowed].all()),
        )
