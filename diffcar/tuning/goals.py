"""What a fit aims at: the bands, and guards against a car that meets them badly."""

import dataclasses
import math
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from diffcar.battery.maneuvers import CORE
from diffcar.tuning.bands import Band, maneuver_of
from diffcar.tuning.design import Figure
from diffcar.tuning.probe import Probe

# Measured in every fit, with or without a band.
GUARDED = (*CORE, "power_corner")
# Past these, a car is on its way to locking in.
LOCK_IN = {"power_corner.peak_slip_ratio": 1.5, "power_corner.recover_s": 1.0}

# An open-ended band has no middle half. Its margin is this share of its one limit.
_OPEN_MARGIN = 0.1
_GUARD_MARGIN = 0.01
# A count is steered by a margin, which should stay this far below 0.
_COUNT_MARGIN = 0.1
# Explicit steps make a quick response early, by up to this many ticks against fine ones.
_EARLY_TICKS = 2
# While another band leads, a green one keeps this share of its margin.
_HELD_SHARE = 0.4


@dataclasses.dataclass(frozen=True, kw_only=True)
class Goal:
    """A value that should lie from low to high, and a margin inside that if it can."""

    name: str
    maneuver: str | None
    column: int
    low: float = -math.inf
    high: float = math.inf
    margin: float
    scale: float  # a miss of this size counts as 1
    weight: float = 1.0
    # A guard is never red.
    guard: bool = False
    # The columns that are above 0 unless its run finished, and finished the direct way.
    failures: tuple[int, int] | None = None
    # Whether only a rollover counts as not finishing. Its own column then says so.
    only_rolled: bool = False
    # For a count: the column of its continuous margin.
    steered_by: int | None = None


def band_goals(probe: Probe, bands: Sequence[Band]) -> list[Goal]:
    goals = []
    for condition in range(len(probe.conditions)):
        for band in bands:
            name, _, key = band.metric.rpartition(".")
            width, size = band.high - band.low, min(abs(band.low), abs(band.high))
            margin = width / 4 if math.isfinite(width) else _OPEN_MARGIN * size
            scale, steered_by = 2 * (margin or _OPEN_MARGIN * max(size, 1)), None
            if probe.bench.maneuvers[name].metrics[key].count:
                steered_by = probe.column(f"{band.metric}_margin", condition)
                margin, scale = _COUNT_MARGIN, 2 * _COUNT_MARGIN
            goal = Goal(
                name=band.metric,
                maneuver=name,
                column=probe.column(band.metric, condition),
                low=band.low,
                high=band.high,
                # The conditions spread a metric over its band, which leaves less to spare.
                margin=margin / (2 if len(probe.conditions) > 1 else 1),
                scale=scale,
                weight=band.weight,
                failures=_failures(probe, name, condition),
                steered_by=steered_by,
            )
            goals.append(goal)
    return goals


def following_goals(bands: Sequence[Goal], given: np.ndarray, leads: Collection[str]) -> list[Goal]:
    """Some bands lead. Of the others, the green ones stay green, and ask for no more."""
    goals = []
    for goal in bands:
        value, finished = given[goal.column], not goal.failures or given[goal.failures[0]] <= 0
        spare = min(value - goal.low, goal.high - value)
        if goal.name in leads:
            goals.append(goal)
        elif finished and spare >= 0:
            margin = goal.margin if goal.steered_by else min(goal.margin * _HELD_SHARE, spare / 2)
            goals.append(dataclasses.replace(goal, margin=margin))
    return goals


def safety_goals(probe: Probe, given: np.ndarray, bands: Sequence[Band]) -> list[Goal]:
    """No rollover and no lock-in that the `given` car does not have, where no band looks."""
    goals = []
    for name in sorted({*GUARDED} - {maneuver_of(band.metric) for band in bands}):
        if not given[rolled := probe.column(f"{name}.rolled")]:
            tipping = probe.column(f"{name}.shortfall")
            goal = _guard(f"{name}.rolled", rolled, -1, 0.5, failures=(tipping, tipping))
            goals.append(dataclasses.replace(goal, only_rolled=True))
    for metric, limit in LOCK_IN.items():
        known = metric in probe.bench.columns and metric not in {band.metric for band in bands}
        if known and given[(failures := _failures(probe, maneuver_of(metric), 0))[0]] <= 0:
            column = probe.column(metric)
            most = max(limit, given[column] * (1 + 2 * _GUARD_MARGIN))
            goals.append(_guard(metric, column, -most, most, failures=(failures[0], failures[0])))
    return goals


def tick_goals(probe: Probe, bands: Sequence[Goal], tick_hz: float) -> list[Goal]:
    """A time whose band is only a few ticks wide leaves room for a higher tick rate."""
    room, goals = _EARLY_TICKS / tick_hz, []
    for goal in bands:
        name, _, key = goal.name.rpartition(".")
        timed = probe.bench.maneuvers[name].metrics[key].unit == "s"
        if timed and 2 * room < goal.high - goal.low < 4 * room:
            earlier = dataclasses.replace(goal, high=goal.high - room, margin=room / 10)
            goals.append(dataclasses.replace(earlier, guard=True))
    return goals


def design_goals(probe: Probe, given: Mapping[str, Figure]) -> list[Goal]:
    """Each figure stays plausible, or gets no worse."""
    goals = []
    for name, figure in given.items():
        low, high = min(figure.low, figure.value), max(figure.high, figure.value)
        spare = min(figure.value - low, high - figure.value)
        goal = _guard(name, probe.column(name), low - 1e-9, high + 1e-9)
        goals.append(dataclasses.replace(goal, maneuver=None, margin=min(goal.margin, spare / 2)))
    return goals


def _guard(
    name: str, column: int, low: float, high: float, failures: tuple[int, int] | None = None
) -> Goal:
    return Goal(
        name=name,
        maneuver=maneuver_of(name),
        column=column,
        low=low,
        high=high,
        margin=_GUARD_MARGIN * (high - low),
        scale=(high - low) / 10,
        guard=True,
        failures=failures,
    )


def _failures(probe: Probe, name: str, condition: int) -> tuple[int, int]:
    return probe.column(f"{name}.shortfall", condition), probe.column(f"{name}.detour", condition)
