"""Margins that fit each metric's nerves.

Near a cliff, a metric can be in the middle of its band and still leave it at the slightest change.
So a green car is shaken, and a band that it comes close to leaving gets a wider margin.
"""

import dataclasses
from collections.abc import Sequence

import numpy as np

from diffcar.battery.programs import BATCH
from diffcar.car.paths import DIALS, to_vector
from diffcar.tuning.goals import Goal
from diffcar.tuning.loss import Loss
from diffcar.tuning.search import Search, Trial
from diffcar.tuning.space import Dials

_SHARE = 0.01
# Of the limit. Half the shake would leave such a car green, or very nearly.
_FORGIVEN = 0.02
_CARS = 2 * BATCH
# Of the band's width. With more, the zone that the loss aims at would close.
_WIDEST_MARGIN = 0.38
_GROWTH = 1.5


def shaken(dials: Dials, row: np.ndarray, share: float, count: int, seed: int = 0) -> np.ndarray:
    """Copies of a row with every dial moved by a share: all up, all down, and then at random."""
    # A layout or an assist level is a choice, and a curve's positions end at 0 and 1.
    movable = {name: np.full(value.shape, not DIALS[name].choices) for name, value in dials.items()}
    movable["engine.torque_curve"][:, 0] = False
    mask = to_vector(movable)
    signs = np.random.default_rng(seed).choice([-1, 1], (count, len(mask)))
    signs[:2] = [[1], [-1]]
    valid = [{k: np.full(v.shape, DIALS[k].valid[end]) for k, v in dials.items()} for end in (0, 1)]
    rows = np.tile(row, (count, 1))
    moved = np.clip(row[: len(mask)] * (1 + share * signs), *map(to_vector, valid))
    rows[:, : len(mask)] = np.where(mask, moved, row[: len(mask)])
    return rows


def widened(search: Search, best: Trial) -> Sequence[Goal] | None:
    """The goals with wider margins, or None if the shaken cars keep to their bands."""
    space, loss = search.space, search.loss
    cars = shaken(space.dials_given, space.cars(best.point[None])[0], _SHARE, _CARS)
    found = search.probe.values(cars, loss.maneuvers)

    def wider(goal: Goal) -> Goal:
        low, high = goal.low - _FORGIVEN * abs(goal.low), goal.high + _FORGIVEN * abs(goal.high)
        lenient = Loss([dataclasses.replace(goal, low=low, high=high)])
        here = best.values[goal.column]
        moves = [abs(row[goal.column] - here) for row in found if not lenient.holds(row)[0]]
        if not moves:
            return goal
        inside = min(here - goal.low, goal.high - here)
        # A move past a cliff says little of how near the cliff is.
        margin = _GROWTH * max(
            goal.margin, min(np.nan_to_num(max(moves)), 2 * inside + goal.margin)
        )
        margin = min(margin, _WIDEST_MARGIN * (goal.high - goal.low), max(abs(here), goal.margin))
        return dataclasses.replace(goal, margin=float(margin))

    goals = [g if g.guard or g.steered_by is not None else wider(g) for g in loss.goals]
    return None if goals == loss.goals else goals
