"""Why a band stayed red: what it conflicts with, and which dials hold it back.

Each finding comes from small fits of their own, with that band alone or with one other.
"""

import dataclasses
from collections.abc import Sequence
from itertools import compress

import numpy as np

from diffcar.battery.programs import BATCH
from diffcar.car.paths import DIALS, entries
from diffcar.tuning.bands import maneuver_of
from diffcar.tuning.gauss_newton import gauss_newton
from diffcar.tuning.goals import Goal
from diffcar.tuning.loss import Loss
from diffcar.tuning.search import Search, Trial
from diffcar.tuning.space import fit_range

MAX_EXPLAINED = 4
# The last sliver of a range may gain too little to be taken.
AT_BOUND = 0.02
_STEPS = 8
_RIVALS = 3
_NAMED = 3
# A dial is worth naming if it closes this share of what is still missing.
_WORTH = 0.05
# Of a fixed dial's range: how far it is moved to see which way it helps.
_STEP = 0.02


@dataclasses.dataclass(frozen=True, kw_only=True)
class Conflict:
    """Values are None where the run does not finish."""

    metric: str
    nearest: float | None  # in the car that the fit returns
    alone: float | None  # the nearest with no other band
    reachable: bool  # whether it is green then
    rivals: list[str]  # the bands or guards that it cannot be met with
    together: bool  # it can be met with each rival, but was not with all at once
    at_bound: dict[str, float]  # the free dials that would have to go past this bound
    to_free: dict[str, tuple[float, float | None]]  # a fixed dial's range end, and the value there


def explain(search: Search, max_steps: int) -> list[Conflict]:
    """For the red bands of the best car, the weightiest first."""
    best, goals = search.best, search.loss.goals
    if best is None:
        return []
    red = [g for g, met in zip(goals, search.loss.holds(best.values), strict=True) if not met]
    names = dict.fromkeys(g.name for g in sorted(red, key=lambda g: -g.weight) if not g.guard)
    # A search that was given fewer steps than these small ones shows no conflict.
    hasty = max_steps < _STEPS
    return [_explain(search, best, name, hasty) for name in list(names)[:MAX_EXPLAINED]]


def out_of_reach(search: Search, best: Trial) -> bool:
    """Whether each red band stays red even alone, so that searching on is of no use."""
    goals = zip(search.loss.goals, search.loss.holds(best.values), strict=True)
    red = {goal.name for goal, met in goals if not met and not goal.guard}
    return len(red) <= MAX_EXPLAINED and all(_fit(search, best, name)[1].score.red for name in red)


def _explain(search: Search, best: Trial, name: str, hasty: bool) -> Conflict:
    small, alone = _fit(search, best, name)
    rivals, together = [], False
    if alone.score.red:
        stuck = alone
    elif hasty:
        stuck = None
    else:
        everything = search.probe.values(
            search.space.cars(alone.point[None]), search.loss.maneuvers
        )
        rivals = _upset(search, name, best.values, everything[0])
        pairs = {rival: _pair(search, (best, alone), name, rival) for rival in rivals[:_RIVALS]}
        firm = [
            rival for rival, (_, trial) in pairs.items() if trial.score.red or trial.score.broken
        ]
        rivals, together = firm or rivals, not firm
        # The dials that would help are those that the closest conflict runs into.
        small, stuck = pairs[firm[0]] if firm else (search, best)
    own = Loss([goal for goal in search.loss.goals if goal.name == name])
    return Conflict(
        metric=name,
        nearest=_value(own, best.values),
        alone=_value(own, alone.values),
        reachable=not alone.score.red,
        rivals=rivals,
        together=together,
        at_bound=_at_bound(small, stuck) if stuck else {},
        to_free=_to_free(small, stuck, own) if stuck else {},
    )


def _fit(search: Search, start: Trial, *names: str) -> tuple[Search, Trial]:
    small = Search(search.probe, Loss([g for g in search.loss.goals if g.name in names]))
    first = small.attempt(start.point[None])[0]
    gauss_newton(small, [first], _STEPS, restarts=0)
    return small, small.best or first


def _pair(search: Search, starts: Sequence[Trial], *names: str) -> tuple[Search, Trial]:
    """From each start in turn, until both are met."""
    found = []
    for start in starts:
        found.append(_fit(search, start, *names))
        if not (found[-1][1].score.red or found[-1][1].score.broken):
            break
    return min(found, key=lambda pair: pair[1].rank)


def _upset(search: Search, name: str, before: np.ndarray, after: np.ndarray) -> list[str]:
    """The other goals that are not met after, the most harmed first."""
    harm = {}
    for goal, met in zip(search.loss.goals, search.loss.holds(after), strict=True):
        if not met and goal.name != name:
            single = Loss([goal])
            harm[goal.name] = single.score(after).loss - single.score(before).loss
    return sorted(harm, key=lambda name: -harm[name])


def _value(own: Loss, values: np.ndarray) -> float | None:
    """In the condition where it is worst."""
    goal: Goal = max(own.goals, key=lambda goal: Loss([goal]).score(values).loss)
    unfinished = goal.failures and not values[goal.failures[0]] <= 0
    return (
        None if unfinished or not np.isfinite(values[goal.column]) else float(values[goal.column])
    )


def _descent(loss: Loss, values: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """How fast the loss falls along each direction."""
    rows = loss.rows(values)
    return -np.nan_to_num(rows.weight * rows.miss(values[rows.columns])) @ slopes[rows.columns]


def _at_bound(search: Search, trial: Trial) -> dict[str, float]:
    falls = _descent(search.loss, trial.values, search.jacobian(trial))
    outward = np.where(
        trial.point > 1 - AT_BOUND, falls, np.where(trial.point < AT_BOUND, -falls, 0)
    )
    paths, bounds = list(search.space.bounds), search.space.bounds
    strongest = [i for i in np.argsort(-outward)[:_NAMED] if outward[i] > _WORTH * outward.max()]
    ends = {paths[i]: bounds[paths[i]][int(trial.point[i] > 0.5)] for i in strongest}
    # A bound at the end of what is valid cannot be widened.
    return {path: end for path, end in ends.items() if end not in search.space.spec(path).valid}


def _to_free(search: Search, trial: Trial, own: Loss) -> dict[str, tuple[float, float | None]]:
    """Small moves pick the likely ones, and a run at the end of each one's range confirms them."""
    space, probe, dials = search.space, search.probe, search.space.dials_given
    names = [name for name, spec in DIALS.items() if spec.fit and not spec.follows]
    paths = [path for name in names for path in entries(name, dials[name]) if not space.moves(path)]
    ranges = {path: fit_range(path, dials) for path in paths}
    # A maneuver's settings are the test itself, unless the fit is already shaping that test.
    shaped = {maneuver_of(path) for path in space.settings if space.moves(path)}
    for path, (_, spec) in space.settings.items():
        if spec.fit and maneuver_of(path) in shaped and not space.moves(path):
            ranges[path] = spec.fit
    if not (paths := list(ranges)):
        return {}
    car, slots = space.cars(trial.point[None]), [space.all_paths.index(path) for path in paths]
    along = np.eye(car.shape[1])[slots]
    lows, highs = np.array(list(ranges.values())).T
    steps = _STEP * np.where(2 * car[0, slots] > lows + highs, lows - highs, highs - lows)
    nearby = probe.values(car + steps[:, None] * along, search.loss.maneuvers)
    falls = _descent(search.loss, trial.values, np.nan_to_num((nearby - trial.values).T / steps))
    ends = np.where(falls > 0, highs, lows)
    likely = np.argsort(-falls * (ends - car[0, slots]))[:BATCH]
    tried = probe.values(
        np.where(along[likely] > 0, ends[likely, None], car), search.loss.maneuvers
    )
    gains = [_missing(own, trial.values) - _missing(own, values) for values in tried]
    worth = max(_WORTH * _missing(own, trial.values), 0)
    return {
        paths[likely[i]]: (float(ends[likely[i]]), _value(own, tried[i]))
        for i in np.argsort(gains)[::-1][:_NAMED]
        if (gains[i] > worth or search.loss.score(tried[i]).red < trial.score.red)
        and not _harms(search, trial, tried[i])
    }


def _harms(search: Search, trial: Trial, values: np.ndarray) -> bool:
    """Whether it only trades one band for another."""
    unmet = (Loss([goal]) for goal in compress(search.loss.goals, ~search.loss.holds(values)))
    return any(_missing(one, values) > (1 + _WORTH) * _missing(one, trial.values) for one in unmet)


def _missing(own: Loss, values: np.ndarray) -> float:
    """How far the metric is from its band. An unfinished run is farther than any finished one."""
    rows = own.rows(values)
    miss = float(np.abs(np.nan_to_num(rows.miss(values[rows.columns]), nan=1e9)).max())
    return miss if _value(own, values) is not None else 1e6 * miss
