"""The search for the gentlest move that upsets a car in each way.

From the best of a random sample, each climber goes up the slope of the severity until the car is
upset. It then slides along that edge toward less effort. The edge is often a cliff, so the slope
gives only the way, and each step drives moves at many distances along it and to either side.
"""

import dataclasses
from collections.abc import Iterator

import numpy as np

from diffcar.base.threads import start
from diffcar.playtesting.drives import Drives
from diffcar.playtesting.moves import SIZE, TRAVEL_S, effort_s, effort_slopes
from diffcar.playtesting.upsets import KINDS

_SAMPLE = 4096
# How many climbers go on, for each kind by keys and by stick, and for how many more steps.
_STAGES = ((12, 5), (4, 12), (2, 30))
_TRIES = 48
_PATIENCE = 6
# In the units of `Moves.scales`.
_SHORTEST_STEP, _LONGEST_STEP = 0.005, 1.5
# Of a step along the edge, the usual share that goes across it.
_ACROSS = 0.3
_LEAST_GAIN = 1e-3


@dataclasses.dataclass(frozen=True)
class Tried:
    """A row for each move that was driven."""

    moves: np.ndarray
    severities: np.ndarray

    def upsets(self, kind: str) -> "Tried":
        """Those that upset the car in this way, the gentlest first."""
        found = np.flatnonzero(self.severities[:, KINDS.index(kind)] >= 1)
        found = found[np.argsort(effort_s(self.moves[found]), kind="stable")]
        return Tried(self.moves[found], self.severities[found])

    @staticmethod
    def joined(parts: "list[Tried]") -> "Tried":
        moves, severities = [x.moves for x in parts], [x.severities for x in parts]
        return Tried(np.concatenate(moves), np.concatenate(severities))


def drive(drives: Drives, moves: np.ndarray) -> Tried:
    return Tried(moves, drives.severities(moves))


def search_moves(drives: Drives) -> Tried:
    """The same moves for the same car, on any number of cores."""
    sample = drive(drives, drives.moves.sample(np.random.default_rng(0), _SAMPLE))
    by_stick = sample.moves[:, TRAVEL_S] > 0
    halves = [Tried(sample.moves[own], sample.severities[own]) for own in (~by_stick, by_stick)]
    jobs = [start(_race, drives, kind, half) for kind in range(len(KINDS)) for half in halves]
    return Tried.joined([sample, *(part for job in jobs for part in job.result())])


def _race(drives: Drives, kind: int, sample: Tried) -> list[Tried]:
    random, tried = np.random.default_rng(kind), []
    climbers = list(map(_Climber, sample.moves, _ranks(sample, kind).tolist()))
    for count, steps in _STAGES:
        climbers = sorted(climbers, key=lambda climber: climber.rank)[:count]
        for climber in climbers:
            tried += climber.climb(drives, kind, steps, random)
    return tried


def _ranks(tried: Tried, kind: int) -> np.ndarray:
    """Lower is better: below 0 by effort for those that upset the car, and else by severity."""
    severity = np.nan_to_num(tried.severities[:, kind])
    # At the same effort, the harsher move has more to spare.
    effort = effort_s(tried.moves) * (1 - _LEAST_GAIN * np.tanh(severity - 1))
    return np.where(severity >= 1, -1 / (effort + 1e-9), 1 / (severity + 1e-9))


@dataclasses.dataclass
class _Climber:
    move: np.ndarray
    rank: float
    waited: int = 0

    def climb(
        self, drives: Drives, kind: int, steps: int, random: np.random.Generator
    ) -> Iterator[Tried]:
        for _ in range(steps):
            if self.waited >= _PATIENCE:
                return
            yield (tried := drive(drives, self._tries(drives, kind, random)))
            ranks = _ranks(tried, kind)
            gained = ranks.min() < self.rank - _LEAST_GAIN * abs(self.rank)
            self.waited = 0 if gained else self.waited + 1
            if ranks.min() <= self.rank:
                self.move, self.rank = tried.moves[ranks.argmin()], ranks.min()

    def _tries(self, drives: Drives, kind: int, random: np.random.Generator) -> np.ndarray:
        move, scales = self.move, drives.moves.scales(self.move)
        free, harsher = scales > 0, np.zeros(SIZE)
        slopes = drives.slopes(move, np.diag(scales)[free])[:, kind]
        harsher[free] = np.where(np.isfinite(slopes), slopes, 0)

        def onward(free: np.ndarray) -> np.ndarray:
            """Up the severity, or once it is upset, down the effort at a level severity."""
            up, gentler = _unit(harsher * free), -effort_slopes(move) * scales * free
            return _unit(gentler - up * (gentler @ up)) if self.rank < 0 else up

        low, high = drives.moves.bounds(move)
        for _ in range(2):
            way = onward(free)
            free &= ~(((move <= low) & (way < 0)) | ((move >= high) & (way > 0)))
        others = drives.moves.variants(move, random)
        shape = _TRIES - len(others), 1
        ways = onward(free) + _unit(harsher * free) * _ACROSS * random.standard_cauchy(shape)
        # One steep number would hold back all the rest, so half of the tries weigh them anew.
        ways *= np.exp(random.normal(0, 1, ways.shape) * random.integers(2, size=shape))
        lengths = _SHORTEST_STEP * (_LONGEST_STEP / _SHORTEST_STEP) ** random.random(shape)
        steps = _unit(ways) * lengths * scales
        return np.concatenate([drives.moves.nearest(move + steps, move), others])


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-30)
