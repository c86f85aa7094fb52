"""What every optimizer shares: it tries cars, counts steps, and never loses the best car."""

import dataclasses
from collections.abc import Callable, Sequence

import numpy as np

from diffcar.tuning.solver.evaluator import Evaluator
from diffcar.tuning.solver.goals import Goal, Tier
from diffcar.tuning.solver.jacobian_reuse import JacobianCache
from diffcar.tuning.solver.loss import Loss, Score

# Moving one more dial counts as much as moving a dial this share of its range.
_COST_PER_DIAL = 0.1


@dataclasses.dataclass(frozen=True, kw_only=True)
class Progress:
    """The best car so far."""

    step: int
    loss: float
    red: int
    changed: int
    dials: dict[str, float] = dataclasses.field(default_factory=dict)  # the free ones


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
        """Lower is better: fewer red bands, broken guards, loss and change, in that order."""
        return (
            self.score.red_weight,
            *self.score.broken,
            0 if self.score.centered else 1 + round(self.score.loss, 2),
            self.cost,
        )


def change_cost(moves: np.ndarray) -> float:
    return float(np.abs(moves).sum() + _COST_PER_DIAL * np.count_nonzero(moves))


class Search:
    def __init__(
        self, evaluator: Evaluator, loss: Loss, report: Callable[[Progress], None] | None = None
    ) -> None:
        self.evaluator, self.space, self.loss = evaluator, evaluator.space, loss
        # Cars are ranked by `loss`. Optimizers follow `steering_loss`, which may ask for more.
        self.steering_loss = loss
        self.steps = 0
        self.best: Trial | None = None
        self.history: dict[int, Progress] = {}
        # The best points of a wide sample, by the band that it was taken for.
        self.sampled: dict[str, list[np.ndarray]] = {}
        self._report = report
        self._jacobians = JacobianCache(evaluator)
        self._steered: set[str] = set()

    def set_goals(self, goals: Sequence[Goal]) -> None:
        """Go on from the best car with other goals, which may read new columns of the evaluator."""
        self.loss, self.steering_loss = Loss(goals), Loss(goals, direct=True)
        self._jacobians = JacobianCache(self.evaluator)
        if self.best:
            self.best = self.evaluate(self.best.point[None])[0]

    def evaluate(self, points: np.ndarray) -> list[Trial]:
        points = np.clip(points, 0, 1)
        found = self.evaluator.values(self.space.cars(points), self.loss.maneuvers)
        trials = [
            Trial(point, values, self.loss.score(values), np.abs(point - self.space.start))
            for point, values in zip(points, found, strict=True)
        ]
        self.best = min([self.best, *trials] if self.best else trials, key=lambda t: t.rank)
        return trials

    def jacobian(self, trial: Trial) -> np.ndarray:
        """Each value's derivative along each free dial."""
        return self.jacobians([trial])[0]

    def jacobians(self, trials: Sequence[Trial]) -> np.ndarray:
        points = np.array([trial.point for trial in trials])
        pulling = set().union(*(self.steering_loss.pulling(trial.values) for trial in trials))
        # Other ground is slow to drive on, so its slopes wait until a band needs them. So do those
        # of a guard that is far from its limit, which a guard of character never is.
        goals = self.steering_loss.goals
        close = {goal.maneuver for goal in goals if goal.tier in (Tier.BAND, Tier.CHARACTER)}
        self._steered |= pulling | (self.evaluator.battery.on_plain_ground() & close)
        return self._jacobians.at(points, self._steered, pulling)

    def step_done(self) -> None:
        self.steps += 1
        if self.best:
            self.note(self.best)
            if self._report:
                self._report(self.history[self.steps])

    def note(self, trial: Trial) -> None:
        """Record it as the best car of the present step."""
        car = dict(zip(self.space.all_paths, self.space.cars(trial.point[None])[0], strict=True))
        self.history[self.steps] = Progress(
            step=self.steps,
            loss=trial.score.loss,
            red=trial.score.red,
            changed=int(np.count_nonzero(trial.moves)),
            dials={path: float(value) for path, value in car.items() if self.space.moves(path)},
        )
