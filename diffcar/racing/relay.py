"""A lap as stints that are all driven at once."""

import math
from typing import NamedTuple

import numpy as np

from diffcar.base.errors import InputError
from diffcar.racing.plan import Plan
from diffcar.racing.proving_ground import LANES, LOST_M, ProvingGround, rows_of
from diffcar.racing.stint import TICKS, TUNED, Stint, Terms
from diffcar.runtime.program import Bound

# A stint is cut to this share of its ticks, so that it has some to spare.
_FILLED = 0.9
# In choosing how hard to begin, a meter past an edge weighs as this share of the lap.
_PAST_EDGE_PER_M = 0.02
# The ground's wetness goes through its range in so many turns.
_WEATHER_TURNS = 37


class Hazards(NamedTuple):
    """What a plan must stand up to. Each is the most that a stint meets."""

    margin_m: float = 0.06  # to keep from the edges
    doubt: float = 0.0  # a share of the grip, either way, that the driver does not feel
    wet: float = 0.0  # a share of the grip that is lost, which it does
    push_m_per_s: float = 0.0


class Turn(NamedTuple):
    """What driving every stint once has shown."""

    slopes: list[np.ndarray]  # to the arguments of `Plan.moved`
    lost: np.ndarray  # at each waypoint, up to 1 if the car soon left the line
    past_edge_m: np.ndarray
    stints: Stint


class Relay:
    """Each stint has the state that it starts from, and the price of the one that it ends in.

    At each turn, states move on by one stint, and prices back by one. So they trail the plan a
    little, and the lap closes on itself with no run-in.
    """

    def __init__(self, track: ProvingGround, plan: Plan, hazards: Hazards) -> None:
        self._track, self._hazards, self._random = track, hazards, np.random.default_rng(0)
        count, skills, spare = len(plan.path), np.linspace(1, 0, LANES), 1 + hazards.wet / 2
        trial = track.trial(plan, skills)
        scores = trial.time_s * (1 + _PAST_EDGE_PER_M * np.maximum(trial.past_edge_m.max(1), 0))
        if not np.isfinite(scores.min()):
            raise InputError(f"the car cannot get round the track, even slowly: {trial.trouble}.")
        self.skill, self.lap_s = skills[scores.argmin()], trial.time_s[scores.argmin()]
        ticks = self.lap_s * track.world.tick_hz
        stints = LANES * math.ceil(ticks * spare / (_FILLED * TICKS * LANES))
        trial = track.trial(plan, np.array([self.skill]), math.ceil(ticks / stints))
        places = trial.minds[0, :, 0]
        last = np.flatnonzero(places < places[-1] - 2)[-1]
        lap = slice(np.argmax(places > places[last] - count * (1 - 0.25 / stints)), last + 1)
        self._safe = self._starts, self._minds = trial.states[0, lap], trial.minds[0, lap]
        self._until = np.append(self._minds[1:, 0], self._minds[0, 0] + count)
        self._prices, self._turns = np.zeros_like(self._starts), 0

    def turn(self, plan: Plan, program: Bound | None = None) -> Turn:
        count, table = len(plan.path), self._track.table(plan)
        rows = self._starts, self._minds, self._prices, self._terms()
        found = self._track.drive(table, *rows, program=program)
        waypoint, _, past, off, live = found.trace.transpose(2, 0, 1)
        sound = np.isfinite(np.c_[found.start_slopes, found.gain_slopes, found.state]).all(axis=1)
        lost = ~sound | (np.abs(off).max(axis=1) > LOST_M)

        found.mind[-1, 0] -= count
        self._starts, self._minds = (
            np.where(np.roll(lost, 1)[:, None], safe, np.roll(end, 1, axis=0))
            for safe, end in zip(self._safe, (found.state, found.mind), strict=True)
        )
        self._prices = np.roll(np.where(sound[:, None], found.start_slopes, 0), -1, axis=0)
        self._turns += 1

        places = (waypoint[sound].astype(int)[..., None] + [0, 1]).ravel() % count
        columns = found.waypoint_slopes[sound].reshape(-1, TUNED).T
        summed = np.stack([np.bincount(places, column, count) for column in columns], axis=1)
        near, reach = np.zeros(count), 2 * count // len(lost)
        for end in self._until[lost].astype(int):
            near[np.arange(end - reach, end) % count] += np.hanning(reach)
        worst, on = np.full(count, -np.inf), (live > 0) & ~lost[:, None]
        np.maximum.at(worst, waypoint[on].astype(int) % count, past[on])
        return Turn(plan.slopes(summed, found.gain_slopes[sound].sum(axis=0)), near, worst, found)

    def _terms(self) -> np.ndarray:
        hazards, stints = self._hazards, len(self._until)
        doubt, push = self._random.uniform(-1, 1, (2, stints))
        # The weather moves on with the state, so that each car keeps its own for a while.
        age = (np.arange(stints) - self._turns) % stints
        wet = np.clip(0.5 + np.sin(age * 2.4 + self._turns / _WEATHER_TURNS), 0, 1)
        grips = 1 + hazards.doubt * doubt, 1 - hazards.wet * wet
        terms = Terms(self._until, TICKS, self.skill, *grips, hazards.push_m_per_s * push)
        return rows_of(stints, *terms)
