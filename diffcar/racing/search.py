"""Steps down the gradient of a lap's time, from a smooth line to the edges of the track."""

import collections
import dataclasses
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from diffcar.base.errors import InputError
from diffcar.racing.descent import Descent
from diffcar.racing.first_line import smooth_lines
from diffcar.racing.plan import Plan, first_plan
from diffcar.racing.point_mass import times_s
from diffcar.racing.proving_ground import LANES, ProvingGround
from diffcar.racing.relay import Relay, Turn
from diffcar.racing.stint import Terms
from diffcar.runtime.program import Bound

_SURVEY_TURNS, _WARM_UP_TURNS = 25, 20
# The steps shrink over this last share of the turns.
_COOLING = 0.67
# The pace falls by this share where a car was lost, which no gradient can be trusted to mend.
_SLOWED = 0.003
# In a turn, a margin moves by a share of what it lacks, within these limits.
_MARGIN_RATE, _LACKING_M, _MOST_MARGIN_M = 0.02, (-0.1, 0.5), 1.5
_USUAL_RATE = 0.05
# A first lap is slowed by this share, so many times at most, until it strays no further than this.
_SLOWING, _SLOWINGS, _RECOVERABLE_M = 0.05, 20, 3.0
# A line is moved in, so many times at most, by a bump over so many waypoints each way.
_MENDS, _MEND_WAYPOINTS, _MEND_SHARE = 12, 6, 1.3
_CLEAR_M = 0.02
# About what that costs, by the square of how far the car was past an edge.
_MENDING_S_PER_M2 = 0.7
# For ranking the laps that are still past one.
_OFF_S_PER_M = 20.0
_SAME_SHARE = 0.001
_WARMINGS = 0.6, 0.8, 0.4, 0.7, 0.25, 0.5, 0.01


class CannotLap(InputError):
    def __init__(self, at: complex) -> None:
        super().__init__(
            "the car cannot get round the track, even slowly. It leaves it or sticks near "
            f"x = {at.real:.0f} m, y = {at.imag:.0f} m. Widen or clear the track there, or use "
            "another car."
        )


class Hazards(NamedTuple):
    """What a plan must stand up to."""

    margin_m: float = 0.06  # to keep from the edges
    terms: Terms = Terms()


class Candidate(NamedTuple):
    past_edge_m: float
    time_s: float
    plan: Plan
    skill: float


def starting_plan(ground: ProvingGround) -> Plan:
    """On the smooth line that a point mass likes best."""
    lines, steps = smooth_lines(ground.edges)
    line = min(lines, key=lambda line: times_s(line, ground.limits).sum())
    return first_plan(line, steps, ground.limits).surveyed(ground.edges, ground.grip)


def improved(
    ground: ProvingGround, plan: Plan, hazards: Hazards, rounds: Sequence[tuple[int, float]]
) -> list[tuple[float, Plan]]:
    """Each round's plan, best first, with about what its lap will take once it is mended.

    A round has its turns and its size of step, and starts from the best plan so far: the prices
    trail the plan, so large steps can spoil it.
    """
    plans: list[tuple[float, Plan]] = []
    for turns, size in rounds:
        ((found, _),) = collections.deque(descend(ground, plan, hazards, turns, size), maxlen=1)
        trial = ground.trial(found := found.surveyed(ground.edges, ground.grip), hazards.terms)
        cost_s = trial.time_s.sum() + _MENDING_S_PER_M2 * trial.flying_past_m.max() ** 2
        plans = sorted([(cost_s, found), *plans], key=lambda each: each[0])
        plan = plans[0][1]
    return plans


def descend(
    ground: ProvingGround, plan: Plan, hazards: Hazards, turns: int, size: float = 1.0,
    program: Bound | None = None,
) -> Iterator[tuple[Plan, Turn]]:  # fmt: skip
    """The plan after each turn. The steps shrink from `size` to nothing."""
    plan, lap_s = _within_reach(ground, plan, hazards.terms)
    relay, least = Relay(ground, plan, hazards.terms), hazards.margin_m
    descent = Descent(len(plan.path), lap_s)
    for turn in range(turns):
        if turn % _SURVEY_TURNS == 0:
            plan = plan.surveyed(ground.edges, ground.grip)
        found = relay.turn(plan, program)
        margin = plan.margin_m + _MARGIN_RATE * np.clip(found.past_edge_m + least, *_LACKING_M)
        margin = np.clip(margin, least, least + _MOST_MARGIN_M)
        usual = np.where(found.speed_m_per_s > 1, found.speed_m_per_s, plan.usual_m_per_s)
        usual = plan.usual_m_per_s + _USUAL_RATE * (usual - plan.usual_m_per_s)
        plan = dataclasses.replace(plan, margin_m=margin, usual_m_per_s=usual)
        share = min(turn / _WARM_UP_TURNS, 1, (1 - turn / turns) / _COOLING)
        shift, pace, *rest = descent.step(found.slopes, size * share)
        plan = plan.moved(shift, pace - _SLOWED * found.lost, *rest).tamed(ground.limits)
        yield plan, found


def on_track(ground: ProvingGround, plans: Sequence[tuple[float, Plan]]) -> list[Candidate]:
    """Best first, from as many of the `improved` plans as could still be the best."""
    found: list[Candidate] = []
    for cost_s, plan in plans:
        if found and not found[0].past_edge_m and found[0].time_s <= cost_s * (1 + _SAME_SHARE):
            break
        found += _mended(ground, _warmed(ground, plan))
        found.sort(key=lambda each: rank(each.past_edge_m, each.time_s))
    return found


def rank(past_edge_m: float, time_s: float) -> tuple[bool, float]:
    return past_edge_m > 0, time_s + _OFF_S_PER_M * past_edge_m


def _warmed(ground: ProvingGround, plan: Plan) -> Plan:
    """With the out lap that strays least."""
    tried: list[tuple[float, Plan]] = []
    for each in (dataclasses.replace(plan, warming=share) for share in _WARMINGS):
        trial = ground.trial(each, Terms())
        if (past_m := trial.past_edge_m.max()) <= trial.flying_past_m[0] + _CLEAR_M:
            return each
        tried.append((past_m, each))
    return min(tried, key=lambda each: each[0])[1]


def _mended(ground: ProvingGround, plan: Plan) -> list[Candidate]:
    """The line is moved in wherever a whole drive from rest still crosses an edge."""
    skills, tried = 1 - np.linspace(0, 1, LANES) ** 3, []
    for _ in range(_MENDS):
        trial = ground.trial(plan, Terms(skill=skills))
        past, whole = np.maximum(trial.past_edge_m + _CLEAR_M, 0), np.isfinite(trial.time_s)
        if not whole.any():
            break
        lanes = zip(past[whole].max(axis=1), trial.time_s[whole], skills[whole], strict=True)
        tried += [Candidate(most, time_s, plan, skill) for most, time_s, skill in lanes]
        if not (worst := past[whole][0]).any():
            break
        worst += _CLEAR_M * (worst > 0)
        bump = ndimage.maximum_filter1d(worst, 2 * _MEND_WAYPOINTS + 1, mode="wrap")
        bump *= _MEND_SHARE * np.sign(plan.left_m - plan.right_m)
        shift = ndimage.gaussian_filter1d(bump, _MEND_WAYPOINTS, mode="wrap")
        plan = plan.moved(shift).surveyed(ground.edges, ground.grip)
    return tried


def _within_reach(ground: ProvingGround, plan: Plan, terms: Terms) -> tuple[Plan, float]:
    """Slowed as much as it takes to get round on all the terms, and its lap time then."""
    for _ in range(_SLOWINGS):
        trial = ground.trial(plan, terms)
        strayed = max(trial.past_edge_m.max(), trial.off_line_m.max())
        if np.isfinite(trial.time_s).all() and strayed < _RECOVERABLE_M:
            return plan, trial.time_s[0]
        plan = plan.moved(0, -_SLOWING)
    raise CannotLap(ground.trial(plan, terms).ended)
