"""Why a band stayed red: what it conflicts with, and which dials hold it back.

Each finding comes from small fits of their own, with that band alone or with one other.
"""

import dataclasses
from collections.abc import Sequence

import numpy as np

from diffcar.tuning import limiting_dials
from diffcar.tuning.solver.feasibility import SMALL_STEPS, fit_alone, small_fit
from diffcar.tuning.solver.loss import Loss
from diffcar.tuning.solver.search import Search, Trial

MAX_EXPLAINED = 4
_RIVALS = 3


@dataclasses.dataclass(frozen=True, kw_only=True)
class Conflict:
    """Values are None where the run does not finish."""

    metric: str
    nearest: float | None  # in the car that the fit returns
    alone: float | None  # the nearest with no other band
    reachable: bool  # whether it is green then
    rivals: list[str]  # the bands that it cannot be met with
    together: bool  # it can be met with each rival, but was not with all at once
    at_bound: dict[str, float]  # the free dials that would have to go past this bound
    to_free: dict[str, tuple[float, float | None]]  # a value of a fixed dial, and the metric there


def explain(search: Search, max_steps: int, only: str | None = None) -> list[Conflict]:
    """For the red bands of the best car, the weightiest first."""
    if (best := search.best) is None:
        return []
    # A search that was given fewer steps than these small ones shows no conflict.
    hasty = max_steps < SMALL_STEPS
    red = [name for name in red_bands(search, best) if only in (None, name)]
    return [_explain(search, best, name, hasty) for name in red[:MAX_EXPLAINED]]


def red_bands(search: Search, trial: Trial) -> list[str]:
    goals = zip(search.loss.goals, search.loss.holds(trial.values), strict=True)
    red = sorted((g for g, met in goals if not met and not g.guard), key=lambda g: -g.weight)
    return list(dict.fromkeys(goal.name for goal in red))


def _explain(search: Search, best: Trial, name: str, hasty: bool) -> Conflict:
    small, single = fit_alone(search, best, name)
    rivals, together = [], False
    if single.score.red:
        stuck = single
    elif hasty:
        stuck = None
    else:
        everything = search.evaluator.values(
            search.space.cars(single.point[None]), search.loss.maneuvers
        )
        rivals = _upset(search, name, best.values, everything[0])
        pairs = {rival: _pair(search, (best, single), name, rival) for rival in rivals[:_RIVALS]}
        firm = [rival for rival, (_, trial) in pairs.items() if not _is_met(trial)]
        rivals, together = firm or rivals, not firm
        # The dials that would help are those that the closest conflict runs into.
        small, stuck = pairs[firm[0]] if firm else (search, best)
    own = Loss([goal for goal in search.loss.goals if goal.name == name])
    return Conflict(
        metric=name,
        nearest=own.worst_value(best.values),
        alone=own.worst_value(single.values),
        reachable=not single.score.red,
        rivals=rivals,
        together=together,
        at_bound=limiting_dials.at_bound(small, stuck) if stuck else {},
        to_free=limiting_dials.to_free(small, stuck, own) if stuck else {},
    )


def _is_met(trial: Trial) -> bool:
    return not (trial.score.red or any(trial.score.broken))


def _pair(search: Search, starts: Sequence[Trial], *names: str) -> tuple[Search, Trial]:
    """From each start in turn, until both are met."""
    found = []
    for start in starts:
        found.append(small_fit(search, [start.point], *names))
        if _is_met(found[-1][1]):
            break
    return min(found, key=lambda pair: pair[1].rank)


def _upset(search: Search, name: str, before: np.ndarray, after: np.ndarray) -> list[str]:
    """The other bands that are not met after, the most harmed first. A guard would give way."""
    harm = {}
    for goal, met in zip(search.loss.goals, search.loss.holds(after), strict=True):
        if not met and goal.name != name and not goal.guard:
            single = Loss([goal])
            harm[goal.name] = single.score(after).loss - single.score(before).loss
    return sorted(harm, key=lambda name: -harm[name])
