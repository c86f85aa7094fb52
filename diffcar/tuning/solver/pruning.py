"""Undo every change that the result does not need."""

import numpy as np

from diffcar.battery.programs import BATCH
from diffcar.tuning.solver.gauss_newton import PRICE
from diffcar.tuning.solver.linear_model import solve_step
from diffcar.tuning.solver.search import Search, Trial, change_cost

_ROUNDS = 3
_CORRECTIONS = 2
_LEAST_SAVING = 0.25
_DAMPINGS = np.array([0.01, 0.3, 1.5])[:, None]
_PINNED = 1e6
_SAME_LOSS = 0.005


def prune(search: Search) -> None:
    """Leaves `search.best` at least as good, with fewer and smaller changes."""
    for _ in range(_ROUNDS):
        best = search.best
        if not best or best.score.red or not best.moves.any():
            break
        _substitute(search, best)
        if search.best and search.best.cost > best.cost - _LEAST_SAVING:
            break
    while revert_needless_moves(search):
        pass


def _substitute(search: Search, best: Trial) -> None:
    """Let the other dials do the work of one, or of many."""
    start, jacobian = search.space.start, search.jacobian(best)
    residuals, moved = search.loss.residuals(best.values), best.moves > 0
    without_one = np.where(moved & ~np.eye(len(start), dtype=bool)[moved], PRICE, _PINNED)
    points = np.concatenate(
        [
            solve_step([best], residuals, jacobian, start, _DAMPINGS, PRICE),
            solve_step([best], residuals, jacobian, start, _DAMPINGS[1], without_one),
        ]
    )
    predicted = [search.loss.score(best.values + jacobian @ (p - best.point)) for p in points]
    worse = [
        not p.centered and (best.score.centered or p.loss > best.score.loss + _SAME_LOSS)
        for p in predicted
    ]
    order = sorted(range(len(points)), key=lambda i: (worse[i], change_cost(points[i] - start)))
    trials = search.evaluate(points[order[:BATCH]])
    for _ in range(_CORRECTIONS):
        cheapest = search.best.cost if search.best else np.inf
        trials = [trial for trial in trials if trial.cost < cheapest]
        if not trials:
            return
        price = np.where([trial.moves > 0 for trial in trials], PRICE / 5, _PINNED)
        trials = search.evaluate(
            solve_step(trials, residuals, jacobian, start, _DAMPINGS[1], price)
        )


def revert_needless_moves(search: Search) -> bool:
    """Return dials to where they started if that does no harm. True if any went back."""
    best, start = search.best, search.space.start
    if not best or not best.moves.any():
        return False
    each = np.eye(len(start), dtype=bool)[best.moves > 0]
    trials = search.evaluate(np.where(each, start, best.point))
    harmless = sorted(
        (i for i, trial in enumerate(trials) if trial.rank < best.rank),
        key=lambda i: trials[i].rank,
    )
    if len(harmless) > 1:
        search.evaluate(np.where(np.cumsum(each[harmless], axis=0)[1:] > 0, start, best.point))
    return search.best is not best
