"""The dials that hold a red band back: free ones at a bound, and fixed ones that would help."""

import dataclasses
from itertools import compress

import numpy as np

from diffcar.base.dial import significant
from diffcar.battery.programs import BATCH
from diffcar.car import feel
from diffcar.car.model import Car
from diffcar.car.paths import DIALS, entries
from diffcar.tuning.bands import maneuver_of
from diffcar.tuning.dial_space import Bounds, Space, fit_range
from diffcar.tuning.solver.loss import Loss
from diffcar.tuning.solver.search import Search, Trial

# The last sliver of a range may gain too little to be taken.
AT_BOUND = 0.02
_NAMED = 3
# A dial is worth naming if it closes this share of what is still missing.
_WORTH = 0.05
# Of a fixed dial's range: how far it is moved to see which way it helps.
_STEP = 0.02
# Shares of the way to the end of that range. The end alone may be well past the band.
_LADDER = np.geomspace(0.03, 1, 2 * BATCH)
_DIGITS = 3
# The tables of assists and arcade help. A designer would sooner change the car itself.
_FEEL = {f.name for f in dataclasses.fields(Car) if f.type.__module__ == feel.__name__}


def at_bound(search: Search, trial: Trial) -> dict[str, float]:
    falls = _descent(search.loss, trial.values, search.jacobian(trial))
    outward = np.where(
        trial.point > 1 - AT_BOUND, falls, np.where(trial.point < AT_BOUND, -falls, 0)
    )
    paths, bounds = list(search.space.bounds), search.space.bounds
    strongest = [i for i in np.argsort(-outward)[:_NAMED] if outward[i] > _WORTH * outward.max()]
    ends = {paths[i]: bounds[paths[i]][int(trial.point[i] > 0.5)] for i in strongest}
    # A bound at the end of what is valid cannot be widened.
    return {path: end for path, end in ends.items() if end not in search.space.spec(path).valid}


def to_free(search: Search, trial: Trial, own: Loss) -> dict[str, tuple[float, float | None]]:
    """Each helpful dial's value, and the metric there. The first is the one to try first.

    Small moves pick the likely ones, and runs along each one's range find how far it should go.
    """
    space, evaluator, ranges = search.space, search.evaluator, _fixed_ranges(search.space)
    if not (paths := list(ranges)):
        return {}
    car, slots = space.cars(trial.point[None]), [space.all_paths.index(path) for path in paths]
    along, now = np.eye(car.shape[1])[slots], car[0, slots]
    lows, highs = np.array(list(ranges.values())).T
    steps = _STEP * np.where(2 * now > lows + highs, lows - highs, highs - lows)
    nearby = evaluator.values(car + steps[:, None] * along, search.loss.maneuvers)
    falls = _descent(search.loss, trial.values, np.nan_to_num((nearby - trial.values).T / steps))
    ways = np.where(falls > 0, highs, lows) - now
    missing, found = _missing(own, trial.values), []
    for i in np.argsort(-falls * ways)[:BATCH]:
        rungs = np.clip(significant(now[i] + _LADDER * ways[i], _DIGITS), lows[i], highs[i])
        tried = evaluator.values(np.where(along[i] > 0, rungs[:, None], car), search.loss.maneuvers)
        helpful = [
            (bool(own.score(values).red), left, n)
            for n, values in enumerate(tried)
            if (left := _missing(own, values)) < (1 - _WORTH) * missing
            or search.loss.score(values).red < trial.score.red
            if not _harms(search, trial, values)
        ]
        if helpful:
            red, left, n = min(helpful)
            order = maneuver_of(paths[i]) in _FEEL, red, not space.spec(paths[i]).free, left, n
            found.append((order, paths[i], (float(rungs[n]), own.worst_value(tried[n]))))
    found.sort()
    enough = any(order[:2] == (False, False) for order, *_ in found)
    return {path: at for order, path, at in found[:_NAMED] if not (enough and order[0])}


def _fixed_ranges(space: Space) -> dict[str, Bounds]:
    dials = space.dials_given
    names = [name for name, spec in DIALS.items() if spec.fit and not spec.follows]
    paths = [path for name in names for path in entries(name, dials[name]) if not space.moves(path)]
    ranges = {path: fit_range(path, dials) for path in paths}
    # A maneuver's settings are the test itself, unless the fit is already shaping that test.
    shaped = {maneuver_of(path) for path in space.settings if space.moves(path)}
    for path, (_, spec) in space.settings.items():
        if spec.fit and maneuver_of(path) in shaped and not space.moves(path):
            ranges[path] = spec.fit
    return ranges


def _descent(loss: Loss, values: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """How fast the loss falls along each direction."""
    residuals = loss.residuals(values)
    return (
        -np.nan_to_num(residuals.weight * residuals.miss(values[residuals.columns]))
        @ slopes[residuals.columns]
    )


def _harms(search: Search, trial: Trial, values: np.ndarray) -> bool:
    """Whether it only trades one band for another."""
    unmet = (Loss([goal]) for goal in compress(search.loss.goals, ~search.loss.holds(values)))
    return any(_missing(one, values) > (1 + _WORTH) * _missing(one, trial.values) for one in unmet)


def _missing(own: Loss, values: np.ndarray) -> float:
    """How far the metric is from its band. An unfinished run is farther than any finished one."""
    residuals = own.residuals(values)
    miss = float(np.abs(np.nan_to_num(residuals.miss(values[residuals.columns]), nan=1e9)).max())
    return miss if own.worst_value(values) is not None else 1e6 * miss
