"""Whether a band can be met at all: small fits with that band alone, from near and from far."""

from collections.abc import Sequence

import numpy as np

from diffcar.tuning.solver.gauss_newton import gauss_newton
from diffcar.tuning.solver.pruning import revert_needless_moves
from diffcar.tuning.solver.search import Search, Trial

SMALL_STEPS = 8
WIDE_CARS = 1024
_FAR_STARTS = 4


def small_fit(search: Search, starts: Sequence[np.ndarray], *names: str) -> tuple[Search, Trial]:
    """From these points, with only the goals of these names."""
    small = Search(search.evaluator, search.loss.only(*names))
    first = small.evaluate(np.array(starts))
    gauss_newton(small, first, SMALL_STEPS, restarts=0)
    return small, small.best or first[0]


def fit_alone(search: Search, start: Trial, name: str) -> tuple[Search, Trial]:
    """The nearest that a band comes with no other.

    A metric can be level around the start, and then no slope leads to its band. So before giving
    up, this searches on from the best of a sample of all the bounds.
    """
    near = small_fit(search, [start.point], name)
    if not near[1].score.red:
        return near
    if name not in search.sampled:
        points = np.random.default_rng(0).uniform(0, 1, (WIDE_CARS, len(start.point)))
        alone = Search(search.evaluator, search.loss.only(name))
        sample = sorted(alone.evaluate(points), key=lambda trial: trial.rank)
        search.sampled[name] = [trial.point for trial in sample[:_FAR_STARTS]]
    small, far = small_fit(search, search.sampled[name], name)
    if far.score.red and far.score.loss > near[1].score.loss - 0.01:
        return near
    while revert_needless_moves(small):
        pass
    return small, small.best or far
