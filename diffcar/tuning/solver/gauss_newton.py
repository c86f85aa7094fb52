"""The default optimizer: damped Gauss-Newton (Levenberg-Marquardt), with a price on moving a dial.

Over the points x of the unit cube, with the metrics y(x) and their Jacobian J, it minimizes

    merit(x) = loss(y(x)) + price · |x - start|₁

Each step solves the linear model y + J d at a whole ladder of dampings (see `solve_step`), drives
all of those cars as one batch, and keeps the one with the least merit.
"""

import dataclasses
from collections.abc import Callable, Sequence

import numpy as np

from diffcar.battery.programs import BATCH
from diffcar.tuning.solver.linear_model import solve_step
from diffcar.tuning.solver.search import Search, Trial

MAX_STEPS = 40
PRICE = 0.05
# All are tried at each step, in one batch.
_DAMPINGS = np.geomspace(0.05, 5000, BATCH)[:, None]
_LEAST_GAIN = 0.02
# Below this loss, the last of the centering is not worth moving dials far for.
_GOOD_ENOUGH = 0.1
# From there, a step that gains less than this is the last.
_LAST_GAIN = 0.01
# A search that is stuck with red bands starts again from the best of some nearby cars.
_RESTARTS = 3
_RESTART_CARS = 2 * BATCH
_RESTART_SPREAD = 0.1


@dataclasses.dataclass(frozen=True)
class _Iterate:
    here: Trial
    price: float = PRICE


def gauss_newton(
    search: Search,
    starts: Sequence[Trial],
    max_steps: int,
    restarts: int = _RESTARTS,
    worth_restart: Callable[[Trial], bool] = lambda best: best.score.red > 0,
) -> None:
    """From all the starts at once: each step tries the moves of all of them as one stack."""
    iterates, random = [_Iterate(start) for start in starts], np.random.default_rng(0)
    while search.best and not search.best.score.centered and search.steps < max_steps:
        if not iterates:
            if not (restarts and worth_restart(search.best)):
                return
            restarts -= 1
            offsets = random.normal(0, _RESTART_SPREAD, (_RESTART_CARS, len(search.best.point)))
            nearby = search.evaluate(search.best.point + offsets)
            iterates = [_Iterate(min(nearby, key=lambda trial: _merit(search, trial, PRICE)))]
        iterates = _step(search, iterates)
        search.step_done()


def _step(search: Search, iterates: Sequence[_Iterate]) -> list[_Iterate]:
    """The iterates that are not stuck, a step on. One that gains nothing tries a lower price.

    Each move is corrected once by the same slopes, which costs far less than new ones, and lets it
    follow a valley that bends.
    """
    moved = []
    waiting = list(zip(iterates, search.jacobians([it.here for it in iterates]), strict=True))
    while waiting:
        first = _try_dampings(search, waiting, [[it.here] for it, _ in waiting])
        second, again = _try_dampings(search, waiting, first), []
        for (iterate, slopes), *rounds in zip(waiting, first, second, strict=True):
            here, price, own = iterate.here, iterate.price, [*rounds[0], *rounds[1]]
            merits = [_merit(search, trial, price) for trial in own]
            loss = search.steering_loss.score(here.values).loss
            gained = _merit(search, here, price) - min(merits)
            if gained > (_LEAST_GAIN * min(loss, 1) if loss > _GOOD_ENOUGH else _LAST_GAIN):
                moved.append(_Iterate(own[int(np.argmin(merits))], price))
            elif price == PRICE and loss > _GOOD_ENOUGH:
                again.append((_Iterate(here, PRICE / 20), slopes))
        waiting = again
    return moved


def _try_dampings(
    search: Search,
    waiting: Sequence[tuple[_Iterate, np.ndarray]],
    starts: Sequence[Sequence[Trial]],
) -> list[list[Trial]]:
    """For each iterate, a move at each damping: from one start, or from one for each."""
    points = [
        solve_step(
            own,
            search.steering_loss.residuals(it.here.values),
            slopes,
            search.space.start,
            _DAMPINGS,
            it.price,
        )
        for (it, slopes), own in zip(waiting, starts, strict=True)
    ]
    trials = search.evaluate(np.concatenate(points))
    return [trials[first : first + BATCH] for first in range(0, len(trials), BATCH)]


def _merit(search: Search, trial: Trial, price: float) -> float:
    return search.steering_loss.score(trial.values).loss + price * trial.moves.sum()
