"""A lap as stints that are all driven at once."""

import math
from typing import NamedTuple

import numpy as np

from diffcar.racing.plan import Plan
from diffcar.racing.proving_ground import LOST_M, ProvingGround
from diffcar.racing.stint import TICKS, TUNED, Terms
from diffcar.runtime.program import Bound

# A stint is cut to at most this share of its ticks, so that it has some to spare.
_FILLED = 0.9
# Those of the narrowest vectors. More would make a small lap's stints short, and its prices late.
_LANES = 8
# The most for the norm of a price, which is usually under 3. In a turn that never ends, a car at
# the limit is unstable, and prices would grow on each time round.
_DEAREST = 6.0


class Turn(NamedTuple):
    """What driving every stint once has shown."""

    slopes: list[np.ndarray]  # to the arguments of `Plan.moved`
    lost: np.ndarray  # at each waypoint, up to 1 if a car soon left the line
    past_edge_m: np.ndarray
    speed_m_per_s: np.ndarray  # on the first of the terms, and NaN where no car passed
    dial_slopes: np.ndarray  # 0 unless the program gives them


class Relay:
    """Each stint has the state that it starts from, and the price of the one that it ends in.

    At each turn, states move on by one stint, and prices back by one. So they trail the plan a
    little, and the lap closes on itself with no run-in. There is such a lap for each of the terms.
    """

    def __init__(self, ground: ProvingGround, plan: Plan, terms: Terms) -> None:
        self._ground, self._random, count = ground, np.random.default_rng(0), len(plan.path)
        ticks = ground.trial(plan, terms).time_s * ground.world.tick_hz
        # The lanes that are left over shorten every stint.
        lanes = _LANES * math.ceil(np.ceil(ticks / (_FILLED * TICKS)).sum() / _LANES)
        stints = np.floor(lanes * ticks / ticks.sum())
        trial = ground.trial(plan, terms._replace(ticks=np.ceil(ticks / stints)))
        laps = [_last_lap(states, count) for states in trial.states]
        sizes = np.array([len(lap) for lap in laps])
        self._lasts = np.cumsum(sizes) - 1
        self._next = np.arange(sizes.sum()) + 1
        self._next[self._lasts] -= sizes
        self._before = np.argsort(self._next)
        self._safe = self._starts = np.concatenate(laps)
        self._prices = np.zeros_like(self._starts)
        until = self._starts[self._next, 0]
        until[self._lasts] += count
        self._terms = Terms(*np.repeat(terms.rows(), sizes, axis=0).T)._replace(until=until)

    def turn(self, plan: Plan, program: Bound | None = None) -> Turn:
        count, table, terms = len(plan.path), self._ground.table(plan), self._terms
        push = terms.push_m_per_s * self._random.uniform(-1, 1, len(self._starts))
        rows = self._starts, self._prices, terms._replace(push_m_per_s=push).rows()
        found = self._ground.drive(table, *rows, program=program)
        waypoint, _, past, off, live, speed, *_ = found.trace.transpose(2, 0, 1)
        sound = np.isfinite(np.c_[found.start_slopes, found.gain_slopes, found.end]).all(axis=1)
        lost = ~sound | (np.abs(off).max(axis=1) > LOST_M)

        found.end[self._lasts, 0] -= count
        self._starts = np.where(lost[self._before, None], self._safe, found.end[self._before])
        prices = np.where(sound[:, None], found.start_slopes, 0)[self._next]
        self._prices = prices / np.maximum(np.linalg.norm(prices, axis=1) / _DEAREST, 1)[:, None]

        places = (waypoint[sound].astype(int)[..., None] + [0, 1]).ravel() % count
        columns = found.waypoint_slopes[sound].reshape(-1, TUNED).T
        summed = np.stack([np.bincount(places, column, count) for column in columns], axis=1)
        near, reach = np.zeros(count), 2 * count * len(self._lasts) // len(lost)
        for end in terms.until[lost].astype(int):
            near[np.arange(end - reach, end) % count] += np.hanning(reach)
        worst, on = np.full(count, -np.inf), (live > 0) & ~lost[:, None]
        np.maximum.at(worst, waypoint[on].astype(int) % count, past[on])
        speeds, on[self._lasts[0] + 1 :] = np.full(count, np.nan), False
        speeds[waypoint[on].astype(int) % count] = speed[on]
        gains, dials = (x[sound].sum(axis=0) for x in (found.gain_slopes, found.dial_slopes))
        return Turn(plan.slopes(summed, gains), near, worst, speeds, dials)


def _last_lap(states: np.ndarray, count: int) -> np.ndarray:
    """Of a trial's states, those that begin the stints of one lap."""
    places = states[:, 0]
    last = np.flatnonzero(places < places[-1] - 2)[-1]
    return states[np.argmax(places > places[last] - count + 2) : last + 1]
