"""A fit's search: with every guard, then for any green car, and then back to the guards."""

import dataclasses
import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from diffcar.tuning.conflicts import MAX_EXPLAINED, red_bands
from diffcar.tuning.solver.feasibility import SMALL_STEPS, fit_alone
from diffcar.tuning.solver.goals import Goal, Tier
from diffcar.tuning.solver.loss import Loss
from diffcar.tuning.solver.search import Search, Trial

# Searches from some trials, until the steps taken so far reach a count.
Optimize = Callable[[Search, Sequence[Trial], int], None]

# Shares of the steps by which each stage ends.
_GUARDED_SHARE, _GREEN_SHARE, _MENDED_SHARE = 0.45, 0.7, 0.875
# A band's weight grows by the first each time it stays red. In the last stage it is the second.
_RED_WEIGHT, _HELD_WEIGHT = 3.0, 10.0


def search_in_stages(
    search: Search, starts: Sequence[Trial], optimize: Optimize, max_steps: int
) -> None:
    bands = [goal for goal in search.loss.goals if not goal.guard]
    guards = [goal for goal in search.loss.goals if goal.guard]
    stability = [goal for goal in guards if goal.tier == Tier.STABILITY]
    first = search.steps

    def best() -> Trial:
        return search.best or starts[0]

    def until(share: float, trials: Sequence[Trial]) -> None:
        optimize(search, trials, first + math.ceil(max_steps * share))

    until(_GUARDED_SHARE, starts)
    if search.steps == first:
        return
    reachable, far = _reachable(search, best(), max_steps)
    # The loss lets a band that is far out pull weakly. These can be met, so they now pull harder:
    # from the best car, from those that meet one of them, and at last with no guard at all.
    weights = {goal.name: 1.0 for goal in bands}
    for trials, kept in (
        ([], stability),
        ([], stability),
        (far, stability),
        ([], stability),
        ([], []),
    ):
        if red := reachable.intersection(red_bands(search, best())):
            weights |= {name: _RED_WEIGHT * weights[name] for name in red}
            search.steering_loss = Loss([*_reweighted(bands, weights), *kept], direct=bool(kept))
            until(_GREEN_SHARE, [best(), *trials])
    if reachable or not Loss(stability or bands).holds(best().values).all():
        red = red_bands(search, best())
        held = _reweighted(bands, {name: 1.0 if name in red else _HELD_WEIGHT for name in weights})
        search.steering_loss = Loss([*held, *guards, *stability])
        until(_MENDED_SHARE, [best()])


def _reachable(search: Search, best: Trial, max_steps: int) -> tuple[set[str], list[Trial]]:
    """The red bands that are worth searching on for, and cars that meet one of them."""
    red = red_bands(search, best)
    if len(red) > MAX_EXPLAINED or max_steps < SMALL_STEPS:
        return set(red), []
    singles = {name: fit_alone(search, best, name)[1] for name in red}
    points = {name: trial.point for name, trial in singles.items() if not trial.score.red}
    return set(points), search.evaluate(np.array([*points.values()])) if points else []


def _reweighted(bands: Sequence[Goal], weights: Mapping[str, float]) -> list[Goal]:
    """And with half the margin: green matters more now than the middle of the band."""
    return [
        dataclasses.replace(goal, weight=goal.weight * weights[goal.name], margin=goal.margin / 2)
        for goal in bands
    ]
