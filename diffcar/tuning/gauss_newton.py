"""The default optimizer: damped Gauss-Newton, with a price on moving a dial."""

import numpy as np

from diffcar.battery.bench import BATCH
from diffcar.tuning.linear import best_moves
from diffcar.tuning.search import Search, Trial

MAX_STEPS = 24
PRICE = 0.05
# All are tried at each step, in one batch.
_DAMPINGS = np.geomspace(0.02, 500, BATCH)[:, None]
_LEAST_GAIN = 0.02
# A search that is stuck with red bands starts again from the best of some nearby cars.
_RESTARTS = 3
_RESTART_CARS = 2 * BATCH
_RESTART_SPREAD = 0.15


def gauss_newton(search: Search, here: Trial, max_steps: int) -> None:
    price, restarts, random = PRICE, 0, np.random.default_rng(0)

    def merit(trial: Trial) -> float:
        return search.guide.score(trial.values).loss + price * trial.moves.sum()

    while search.best and not search.best.score.centered and search.steps < max_steps:
        rows, jacobian = search.guide.rows(here.values), search.jacobian(here)
        for price in (price, price / 20):  # noqa: B020
            points = best_moves([here], rows, jacobian, search.space.start, _DAMPINGS, price)
            there = min(search.attempt(points), key=merit)
            gained = merit(here) - merit(there)
            if gained > _LEAST_GAIN * min(search.guide.score(here.values).loss, 1):
                here = there
                break
        else:
            if not search.best.score.red or restarts == _RESTARTS:
                search.step_done()
                return
            restarts, price = restarts + 1, PRICE
            kicks = random.normal(0, _RESTART_SPREAD, (_RESTART_CARS, len(here.point)))
            here = min(search.attempt(search.best.point + kicks), key=merit)
        search.step_done()
