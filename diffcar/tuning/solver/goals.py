"""What a fit aims at, and the bands as such goals."""

import dataclasses
import enum
import math
from collections.abc import Sequence

import numpy as np

from diffcar.tuning.bands import Band
from diffcar.tuning.solver.evaluator import Evaluator

# An open-ended band has no middle half. Its margin is this share of its one limit.
_OPEN_MARGIN = 0.1
# A count is steered by a margin, which should stay this far below 0.
_COUNT_MARGIN = 0.1
# While another band leads, a green one keeps this share of its margin.
_HELD_SHARE = 0.4


class Tier(enum.IntEnum):
    """A goal gives way to those of an earlier tier. All but the bands are guards, and never red."""

    BAND = enum.auto()
    STABILITY = enum.auto()
    DESIGN = enum.auto()
    CHARACTER = enum.auto()


@dataclasses.dataclass(frozen=True, kw_only=True)
class Goal:
    """A value that should lie from low to high, and a margin inside that if it can."""

    name: str
    maneuver: str | None
    column: int
    low: float = -math.inf
    high: float = math.inf
    margin: float
    scale: float  # a miss of this size counts as 1
    weight: float = 1.0
    tier: Tier = Tier.BAND
    # The columns that are above 0 unless its run finished, and finished the direct way.
    failures: tuple[int, int] | None = None
    # Whether only a rollover counts as not finishing. Its own column then says so.
    only_rolled: bool = False
    # For a count: the column of its continuous margin.
    steered_by: int | None = None

    @property
    def guard(self) -> bool:
        return self.tier != Tier.BAND

    def value(self, values: np.ndarray) -> float | None:
        """None if its run did not finish."""
        value = float(values[self.column])
        finished = not self.failures or values[self.failures[0]] <= 0
        return value if finished and math.isfinite(value) else None


def band_goals(evaluator: Evaluator, bands: Sequence[Band]) -> list[Goal]:
    goals = []
    for condition in range(len(evaluator.conditions)):
        for band in bands:
            name, _, key = band.metric.rpartition(".")
            width, size = band.high - band.low, min(abs(band.low), abs(band.high))
            margin = width / 4 if math.isfinite(width) else _OPEN_MARGIN * size
            scale, steered_by = 2 * (margin or _OPEN_MARGIN * max(size, 1)), None
            if evaluator.battery.maneuvers[name].metrics[key].count:
                steered_by = evaluator.column(f"{band.metric}_margin", condition)
                margin, scale = _COUNT_MARGIN, 2 * _COUNT_MARGIN
            goal = Goal(
                name=band.metric,
                maneuver=name,
                column=evaluator.column(band.metric, condition),
                low=band.low,
                high=band.high,
                # The conditions spread a metric over its band, which leaves less to spare.
                margin=margin / (2 if len(evaluator.conditions) > 1 else 1),
                scale=scale,
                weight=band.weight,
                failures=failures_of(evaluator, name, condition),
                steered_by=steered_by,
            )
            goals.append(goal)
    return goals


def following_goals(bands: Sequence[Goal], given: np.ndarray, lead: str) -> list[Goal]:
    """One band leads. Of the others, the green ones stay green, and ask for no more."""
    goals = []
    for goal in bands:
        value, finished = given[goal.column], not goal.failures or given[goal.failures[0]] <= 0
        spare = min(value - goal.low, goal.high - value)
        if goal.name == lead:
            goals.append(goal)
        elif finished and spare >= 0:
            margin = goal.margin if goal.steered_by else min(goal.margin * _HELD_SHARE, spare / 2)
            goals.append(dataclasses.replace(goal, margin=margin))
    return goals


def failures_of(evaluator: Evaluator, name: str, condition: int = 0) -> tuple[int, int]:
    shortfall = evaluator.column(f"{name}.shortfall", condition)
    return shortfall, evaluator.column(f"{name}.detour", condition)
