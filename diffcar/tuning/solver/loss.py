"""The loss: how far each value is from its band, and from the middle of it."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from diffcar.tuning.solver.goals import Goal, Tier

# Each goal has two zones, given in margins inside its limits, and in shares of its scale. The first
# is just green, and steep: so no band is traded for the centering of others. The second is a
# little inside the middle half, so that a search gets there in a finite time.
_INSETS = np.array([0.35, 1.3])[:, None]
_SCALES = np.array([0.25, 1.0])[:, None]
# Any finished run beats any unfinished one, whose loss falls with its shortfall.
_UNFINISHED_LOSS = 30.0
_SHORTFALL_SCALE = 0.2
_SHORTFALL_AIM = -0.05


@dataclasses.dataclass(frozen=True)
class Score:
    loss: float
    red: int
    red_weight: float
    broken: tuple[int, ...]  # guards, by tier
    centered: bool  # every metric is in the middle half of its band, and no guard is broken


class Residuals(NamedTuple):
    """The loss near one car, as rows whose values should lie from low to high."""

    columns: np.ndarray  # of the evaluator
    low: np.ndarray
    high: np.ndarray
    weight: np.ndarray  # of the squared miss

    def miss(self, values: np.ndarray) -> np.ndarray:
        return values - np.clip(values, self.low, self.high)


class Loss:
    """A Cauchy loss on how far each value y lies outside each of its goal's two zones:

        miss = y - clip(y, low, high)
        loss = Σ weight · log(1 + (miss / scale)²) / 2  +  Σ_unfinished weight · _UNFINISHED_LOSS

    A band that is far out of reach then pulls weakly, and does not drag the others out of theirs.
    A `direct` loss counts a run that finished the long way round as unfinished.
    """

    def __init__(self, goals: Sequence[Goal], *, direct: bool = False) -> None:
        def each(field: str) -> np.ndarray:
            return np.array([getattr(goal, field) for goal in goals])

        self.goals = list(goals)
        self.maneuvers = {goal.maneuver for goal in goals if goal.maneuver}
        self._column, self._low, self._high = each("column"), each("low"), each("high")
        self._margin, self._scale, self._weight = each("margin"), each("scale"), each("weight")
        self._guard, self._only_rolled = each("guard"), each("only_rolled")
        self._guard_tiers = each("tier") == np.array(list(Tier)[1:])[:, None]
        self._driven = np.array([goal.failures is not None for goal in goals])
        self._failure = np.array([(goal.failures or (0, 0))[direct] for goal in goals])
        self._count = np.array([goal.steered_by is not None for goal in goals])
        self._steered = np.where(self._count, [g.steered_by or 0 for g in goals], self._column)

    def only(self, *names: str) -> "Loss":
        return Loss([goal for goal in self.goals if goal.name in names])

    def holds(self, values: np.ndarray) -> np.ndarray:
        """Whether each goal is met, for one row of values or for several."""
        return self._finished(values) & (self._inside(values) >= 0)

    def score(self, values: np.ndarray) -> Score:
        finished, holds = self._finished(values), self.holds(values)
        residuals, scale = self._zones(values)
        miss = _finite(residuals.miss(values[residuals.columns]), 1e6)
        loss = residuals.weight @ np.log1p((miss / scale) ** 2) / 2
        return Score(
            loss=float(loss + _UNFINISHED_LOSS * self._weight @ ~finished),
            red=int(np.sum(~holds & ~self._guard)),
            red_weight=float(self._weight @ (~holds & ~self._guard)),
            broken=tuple((self._guard_tiers & ~holds).sum(axis=1).tolist()),
            centered=bool(holds.all() and self._centered(values).all()),
        )

    def worst_value(self, values: np.ndarray) -> float | None:
        """Of the goal that fares worst."""
        return max(self.goals, key=lambda goal: Loss([goal]).score(values).loss).value(values)

    def residuals(self, values: np.ndarray) -> Residuals:
        """The least squares that have this loss's gradient here, as in reweighted least squares:

        d loss / d y = W · miss,   with W = weight / (scale² + miss²)
        """
        residuals, scale = self._zones(values)
        miss = residuals.miss(_finite(values[residuals.columns], 0))
        return residuals._replace(weight=residuals.weight / (scale**2 + miss**2))

    def gradient(self, values: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        """Along each direction that the values have these slopes in."""
        residuals = self.residuals(values)
        pull = np.nan_to_num(residuals.weight * residuals.miss(values[residuals.columns]))
        return pull @ slopes[residuals.columns]

    def pulling(self, values: np.ndarray) -> set[str]:
        """The maneuvers with a goal that is not met with its margin."""
        easy = self._centered(values) & (~self._guard | (self._inside(values) > 10 * self._margin))
        return {g.maneuver for g, ok in zip(self.goals, easy, strict=True) if g.maneuver and not ok}

    def _centered(self, values: np.ndarray) -> np.ndarray:
        spare = self._guard | self._count | (self._inside(values) >= self._margin)
        return self.holds(values) & spare

    def _zones(self, values: np.ndarray) -> tuple[Residuals, np.ndarray]:
        """Two rows per goal: on its value, or on its run's shortfall while that is unfinished."""
        finished, inset = self._finished(values), _INSETS * self._margin
        # A count that may be over 0 is pushed down only while it is too high.
        counted = np.where((self._high < 1) | (values[self._column] > self._high), 0.0, np.inf)
        low = np.where(finished & ~self._count, self._low + inset, -np.inf)
        high = np.where(
            finished, np.where(self._count, counted, self._high) - inset, _SHORTFALL_AIM
        )
        scale = np.where(finished, self._scale * _SCALES, _SHORTFALL_SCALE)
        columns = np.where(finished, self._steered, self._failure)
        twice = len(_INSETS)
        residuals = Residuals(
            np.tile(columns, twice), low.ravel(), high.ravel(), np.tile(self._weight, twice)
        )
        return residuals, scale.ravel()

    def _inside(self, values: np.ndarray) -> np.ndarray:
        value = _finite(values[..., self._column], 0)
        return np.minimum(value - self._low, self._high - value)

    def _finished(self, values: np.ndarray) -> np.ndarray:
        failure = values[..., np.where(self._only_rolled, self._column, self._failure)]
        return (~self._driven | (failure <= 0)) & np.isfinite(values[..., self._column])


def _finite(values: np.ndarray, otherwise: float) -> np.ndarray:
    return np.where(np.isfinite(values), values, otherwise)
