"""What every optimizer shares: it tries cars, counts steps, and never loses the best car."""

import dataclasses
from collections.abc import Callable

import numpy as np

from diffcar.battery.bench import Bench
from diffcar.tuning.loss import Loss, Score
from diffcar.tuning.space import Space

# Moving one more dial counts as much as moving a dial this share of its range.
_COST_PER_DIAL = 0.1


@dataclasses.dataclass(frozen=True, kw_only=True)
class Progress:
    """The best car so far."""

    step: int
    loss: float
    red: int
    changed: int


@dataclasses.dataclass(frozen=True)
class Trial:
    point: np.ndarray
    values: np.ndarray
    score: Score
    moves: np.ndarray  # how far each free dial is from where it started

    @property
    def cost(self) -> float:
        return change_cost(self.moves)

    @property
    def rank(self) -> tuple[float, ...]:
        """Lower is better: fewer red bands, then nearer the middles, then less changed."""
        return (
            self.score.red,
            0 if self.score.centered else 1 + round(self.score.loss, 2),
            self.cost,
        )


def change_cost(moves: np.ndarray) -> float:
    return float(np.abs(moves).sum() + _COST_PER_DIAL * np.count_nonzero(moves))


class Search:
    def __init__(
        self, space: Space, bench: Bench, loss: Loss, report: Callable[[Progress], None] | None
    ) -> None:
        self.space, self.bench, self.loss = space, bench, loss
        # Cars are ranked by `loss`. Optimizers follow `guide`, which may ask for more.
        self.guide = loss
        self.steps = 0
        self.best: Trial | None = None
        self._report = report

    def attempt(self, points: np.ndarray) -> list[Trial]:
        points = np.clip(points, 0, 1)
        trials = [
            Trial(point, values, self.loss.score(values), np.abs(point - self.space.start))
            for point, values in zip(
                points, self.bench.values(self.space.cars(points)), strict=True
            )
        ]
        self.best = min([self.best, *trials] if self.best else trials, key=lambda t: t.rank)
        return trials

    def jacobian(self, trial: Trial) -> np.ndarray:
        """Each bench column's derivative along each free dial, by automatic differentiation."""
        car = self.space.cars(trial.point[None])[0]
        slopes = self.bench.slopes(car, self.space.directions(trial.point)).T
        return np.where(np.isfinite(slopes), slopes, 0.0)

    def step_done(self) -> None:
        self.steps += 1
        if self._report and self.best:
            score, changed = self.best.score, int(np.count_nonzero(self.best.moves))
            self._report(Progress(step=self.steps, loss=score.loss, red=score.red, changed=changed))
