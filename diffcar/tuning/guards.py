"""Guards: goals that no band asked for, against a car that meets its bands and drives badly."""

import dataclasses
import math
from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np

from diffcar.base.errors import InputError, suggest
from diffcar.battery.maneuvers import CORE
from diffcar.tuning.bands import maneuver_of
from diffcar.tuning.design_checks import Figure
from diffcar.tuning.solver.evaluator import Evaluator
from diffcar.tuning.solver.goals import Goal, Tier, failures_of
from diffcar.tuning.solver.loss import Loss

# Measured in every fit of a car that has the parts for them, with or without a band.
GUARDED = (*CORE, "tap", "brake_in_turn", "wind_on", "power_corner", "sway")
# A car inside these is stable at speed with no assists, and has some to spare.
STABLE = {
    "skidpad.understeer_deg_per_g": (1.5, math.inf),
    "tap.sideslip_deg": (-math.inf, 10.0),
    "tap.heading_deg": (-math.inf, 22.0),
    "tap.settle_s": (-math.inf, 2.7),
    "brake_in_turn.sideslip_deg": (-math.inf, 8.0),
}
# Past these, a car is on its way to locking in.
LOCK_IN = {"power_corner.peak_slip_ratio": 1.5, "power_corner.recover_s": 1.0}
# These hold or get no worse. At the limit of grip, the tail stays in and the car still turns.
# A trailer's swing dies away.
_NO_WORSE = {
    "wind_on.slide": (-math.inf, 1.45),
    "wind_on.grip_used": (0.75, math.inf),
    "sway.damping_ratio": (0.15, math.inf),
    **{metric: (-math.inf, most) for metric, most in LOCK_IN.items()},
}
# A metric that moves by more than this is a side effect. A core one is guarded against that.
SIDE_EFFECT_PCT = 5.0
# Design figures that stay near their start, as multiples, unless this metric has a band. Else a
# fit would spend braking grip that weak brakes hide, or hold a stronger car's top speed by drag.
_KEPT_WITHOUT = {
    "drive_grip": ("brake.distance_m", 1 - SIDE_EFFECT_PCT / 100, math.inf),
    "drag_coefficient": ("top_speed.speed_kmh", 0.75, 1.25),
}
STABILITY, CHARACTER = "stability", "character"
# The name of the fit's own maneuver, which no run in a bands file can have.
PLAYTEST = "(playtest)"

_MARGIN = 0.01
_CHARACTER_WEIGHT = 0.1
# Explicit steps make a quick response early, by up to this many ticks against fine ones.
_EARLY_TICKS = 2


@dataclasses.dataclass(frozen=True, kw_only=True)
class BrokenGuard:
    """An end is None where it is open, and a value where the run does not finish."""

    name: str  # a metric, a design figure, or "MANEUVER.rolled"
    kind: str  # "stability", "design" or "character"
    min: float | None
    max: float | None
    before: float | None
    after: float | None
    held_before: bool


def lifted(unguarded: Collection[str] | str) -> set[str]:
    """The metrics that these names stand for. "character" lifts only that kind of guard."""
    core = [f"{name}.{key}" for name, kind in CORE.items() for key in kind.metrics]
    metrics, stable = [*core, *STABLE, *_NO_WORSE], [*STABLE, *_NO_WORSE]
    groups = {STABILITY: stable, CHARACTER: [CHARACTER]}
    groups |= {name: [m for m in metrics if maneuver_of(m) == name] for name in GUARDED}
    groups |= {metric: [metric] for metric in metrics}
    if not isinstance(unguarded, str | list | tuple | set):
        raise InputError(f'unguarded is {unguarded!r}. Use a list, such as ["{STABILITY}"].')
    names = [unguarded] if isinstance(unguarded, str) else unguarded
    for name in names:
        if not isinstance(name, str) or name not in groups:
            raise InputError(f"there is no guard {name} to lift. {suggest(str(name), groups)}")
    return {metric for name in names for metric in groups[name]}


def metric_guards(
    evaluator: Evaluator, given: np.ndarray, exempt: Collection[str], *, mend: bool
) -> list[Goal]:
    """On every metric but the `exempt`. With `mend`, a `given` car that is unstable must change."""
    steady = list(_stability(evaluator, given, mend))
    is_stable = Loss(steady).holds(given).all() if steady else True
    # The way that an unstable car turns is nothing to keep.
    turning = () if is_stable else ("skidpad.understeer", "step_steer.")
    kept = () if CHARACTER in exempt else _character(evaluator, given)
    kept = [goal for goal in kept if not goal.name.startswith(turning)]
    return [goal for goal in (*steady, *kept) if goal.name not in exempt]


def _stability(evaluator: Evaluator, given: np.ndarray, mend: bool) -> Iterator[Goal]:
    for metric, (low, high) in (STABLE | _NO_WORSE).items():
        # A user's own maneuver may have taken the name.
        if metric not in evaluator.battery.columns:
            continue
        size = min(abs(low), abs(high))
        if not (mend and metric in STABLE):
            if (value := _value(evaluator, given, metric)) is None:
                continue
            low, high = min(low, value - 4 * _MARGIN * size), max(high, value + 4 * _MARGIN * size)
        yield _on_metric(evaluator, metric, Tier.STABILITY, low, high, size / 10)


def _character(evaluator: Evaluator, given: np.ndarray) -> Iterator[Goal]:
    for name in CORE:
        for key, metric in evaluator.battery.maneuvers[name].metrics.items():
            value = _value(evaluator, given, path := f"{name}.{key}")
            if value is not None and not metric.count:
                room = max(SIDE_EFFECT_PCT / 100 * abs(value), metric.felt, 1e-3)
                goal = _on_metric(
                    evaluator, path, Tier.CHARACTER, value - room, value + room, room / 3
                )
                yield dataclasses.replace(goal, weight=_CHARACTER_WEIGHT)


def rollover_guards(evaluator: Evaluator, given: np.ndarray, banded: Collection[str]) -> list[Goal]:
    """None that the `given` car does not have, in the maneuvers that no band looks at."""
    goals = []
    for name in sorted({*GUARDED}.intersection(evaluator.battery.maneuvers) - {*banded}):
        if not given[rolled := evaluator.column(f"{name}.rolled")]:
            tipping = evaluator.column(f"{name}.shortfall")
            goal = _between(f"{name}.rolled", rolled, Tier.STABILITY, -1, 0.5)
            goals.append(
                dataclasses.replace(
                    goal, maneuver=name, failures=(tipping, tipping), only_rolled=True
                )
            )
    return goals


def playtest_guards(evaluator: Evaluator) -> list[Goal]:
    """On the moves that upset the fit's cars, if it has that maneuver."""
    guard = evaluator.battery.maneuvers.get(PLAYTEST)
    metrics = [f"{PLAYTEST}.{key}" for key in guard.metrics] if guard else []
    return [_on_metric(evaluator, name, Tier.STABILITY, -math.inf, 1, 0.3) for name in metrics]


def tick_guards(evaluator: Evaluator, bands: Sequence[Goal], tick_hz: float) -> list[Goal]:
    """A time whose band is only a few ticks wide leaves room for a higher tick rate."""
    room, goals = _EARLY_TICKS / tick_hz, []
    for goal in bands:
        name, _, key = goal.name.rpartition(".")
        timed = evaluator.battery.maneuvers[name].metrics[key].unit == "s"
        if timed and 2 * room < goal.high - goal.low < 4 * room:
            earlier = dataclasses.replace(goal, high=goal.high - room, margin=room / 10)
            goals.append(dataclasses.replace(earlier, tier=Tier.DESIGN))
    return goals


def design_guards(
    evaluator: Evaluator, given: Mapping[str, Figure], exempt: Collection[str]
) -> list[Goal]:
    """Each figure stays plausible, or gets no worse."""
    goals = []
    for name, figure in given.items():
        low, high = min(figure.low, figure.value), max(figure.high, figure.value)
        if name in _KEPT_WITHOUT:
            metric, least, most = _KEPT_WITHOUT[name]
            if figure.value and not {metric, CHARACTER} & {*exempt}:
                low, high = max(low, least * figure.value), min(high, most * figure.value)
        spare = min(figure.value - low, high - figure.value)
        goal = _between(name, evaluator.column(name), Tier.DESIGN, low - 1e-9, high + 1e-9)
        goals.append(dataclasses.replace(goal, margin=min(goal.margin, spare / 2)))
    return goals


def broken(guards: Sequence[Goal], before: np.ndarray, after: np.ndarray) -> list[BrokenGuard]:
    """The gravest first, and one for each name."""
    found: dict[str, BrokenGuard] = {}
    for goal in sorted(guards, key=lambda goal: goal.tier):
        held_before, holds = (bool(Loss([goal]).holds(values)[0]) for values in (before, after))
        if not holds and goal.name not in found:
            low, high = (x if math.isfinite(x) else None for x in (goal.low, goal.high))
            found[goal.name] = BrokenGuard(
                name=goal.name,
                kind=goal.tier.name.lower(),
                min=low,
                max=high,
                before=goal.value(before),
                after=goal.value(after),
                held_before=held_before,
            )
    return list(found.values())


def _value(evaluator: Evaluator, given: np.ndarray, metric: str) -> float | None:
    value = float(given[evaluator.column(metric)])
    finished = given[failures_of(evaluator, maneuver_of(metric))[0]] <= 0
    return value if finished and math.isfinite(value) else None


def _on_metric(
    evaluator: Evaluator, metric: str, tier: Tier, low: float, high: float, scale: float
) -> Goal:
    shortfall = failures_of(evaluator, maneuver_of(metric))[0]
    return Goal(
        name=metric,
        maneuver=maneuver_of(metric),
        column=evaluator.column(metric),
        low=low,
        high=high,
        margin=scale / 3,
        scale=scale,
        tier=tier,
        failures=(shortfall, shortfall),
    )


def _between(name: str, column: int, tier: Tier, low: float, high: float) -> Goal:
    return Goal(
        name=name,
        maneuver=None,
        column=column,
        low=low,
        high=high,
        margin=_MARGIN * (high - low),
        scale=(high - low) / 10,
        tier=tier,
    )
