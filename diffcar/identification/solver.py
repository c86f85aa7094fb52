"""Damped Gauss-Newton over many windows.

Each window has unknowns of its own, its kicks: three at its start, and its road's shapes. They are
solved out of each step, so its size is that of the dials, however long the log.
"""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from diffcar.base.threads import cores, start
from diffcar.identification import road
from diffcar.identification.loss import LOST, Weights
from diffcar.identification.model_inputs import KICKS, Batch
from diffcar.identification.multiple_shooting import OUTPUTS
from diffcar.identification.residuals import Replica
from diffcar.identification.windows import Windows

_LANES, _MOST_IN_BATCH, _MOST_SLOPES = 16, 128, 12_000_000
# Neighboring windows share their errors, such as a hill. So they are left out together.
_BLOCKS = 40
# Each step tries these: a damping, in shares of the loss per prior variance, and a length.
_TRIES = ((0, 1), (0, 1.6), (0.01, 1), (0.1, 1), (0.1, 1.6), (1, 1), (1, 1.6), (10, 1))
_LAST_TRIES = ((10, 0.5), (100, 0.5), (1000, 0.2), (0, 0.3))
_MOST_STEPS = 40
# In a short log, a small gain may still be much of the loss. A descent goes on above this share.
_LEAST_GAIN = 0.02
_SAME_ROAD = 2.0
_OVERFLOWING = 1e15

OnStep = Callable[[np.ndarray], None]
Guess = tuple[np.ndarray, np.ndarray]  # a point, and the kicks


@dataclasses.dataclass(frozen=True)
class Linear:
    """The loss near a point, without the prior: a matrix and a gradient for each block."""

    curvature: np.ndarray
    gradient: np.ndarray
    # For each window, the best change of its kick: per step of the point, and then for no step.
    kicks: np.ndarray
    # For each window, the curvature in its road's shapes, and the pull on them from level.
    road: np.ndarray


class Solver:
    """Fits some windows. `prior` is each coordinate's standard deviation around the start."""

    def __init__(self, replica: Replica, windows: Windows, prior: np.ndarray) -> None:
        self.replica, self.windows, self.prior, self.steps = replica, windows, prior, 0
        count, per_window = len(windows), len(prior) * len(replica.channels) * replica.feed.ticks
        most = min(_MOST_IN_BATCH, _MOST_SLOPES // per_window, count // cores() + _LANES - 1)
        size = max(most // _LANES, 1) * _LANES
        parts = [slice(first, first + size) for first in range(0, count, size)]
        self._batches = [(Batch(replica.feed, windows[part]), part) for part in parts]
        self._blocks = np.arange(count) * min(_BLOCKS, count) // count
        self.known = np.concatenate([batch.sampled for batch, _ in self._batches])
        self.kicks = np.zeros((count, len(replica.feed.kicks)), np.float32)

    def unaided(self) -> np.ndarray:
        """The kicks, less those at the windows' starts."""
        return self.kicks * (np.arange(self.kicks.shape[1]) >= len(KICKS))

    def survey(self, linear: Linear) -> bool:
        """Learn how much the road varies. Returns whether that is clearly other than was taken."""
        feed = self.replica.feed
        before, after = feed.spreads, road.likeliest(linear.road, feed.spreads)
        if not (np.maximum(before, after) > _SAME_ROAD * np.minimum(before, after)).any():
            return False
        self.kicks[:, len(KICKS) :] *= np.divide(before, after, out=0 * after, where=after > 0)
        feed.spreads = after
        return True

    def departures(self) -> np.ndarray:
        """Of each window's grade and bank from the steady ones, by its own ticks."""
        tilts = [batch.departures(self.kicks[part]) for batch, part in self._batches]
        return np.concatenate(tilts)[:, self.replica.feed.run_in - 1 :, :2]

    def misses(self, point: np.ndarray) -> np.ndarray:
        return np.concatenate(
            _each(self._misses, [((point, self.kicks), *b) for b in self._batches])
        )

    def lost(self, point: np.ndarray) -> int:
        """In how many windows the car tips over."""
        return int((self.misses(point) == LOST).any(axis=(1, 2)).sum())

    def outputs(self, point: np.ndarray, names: Sequence[str]) -> np.ndarray:
        """Some of the model's, by the ticks of all the windows."""
        which = [OUTPUTS.index(name) for name in names]

        def of(batch: Batch, part: slice) -> np.ndarray:
            outputs = self.replica.outputs(point, batch, self.kicks[part])
            return outputs[:, which].swapaxes(0, 1)[:, batch.known.any(axis=1)]

        return np.concatenate(_each(of, self._batches), axis=1)

    def weights(self, point: np.ndarray) -> tuple[Weights, float]:
        """And the loss there."""
        misses = self.misses(point)
        weights = Weights.of(misses, self.known, self.replica.channels)
        return weights, weights.loss(misses) + self._price(point, self.kicks)

    def losses(self, guesses: Sequence[Guess], weights: Weights) -> np.ndarray:
        work = [(guess, *batch) for guess in guesses for batch in self._batches]
        parts = _each(lambda *given: weights.loss(self._misses(*given)), work)
        prices = [self._price(*guess) for guess in guesses]
        return np.reshape(parts, (len(guesses), -1)).sum(axis=1) + prices

    def linear(self, point: np.ndarray, weights: Weights, free: np.ndarray) -> Linear:
        which, size, count = np.flatnonzero(free), len(point), self._blocks[-1] + 1
        own, shared = slice(len(which), -1), np.r_[: len(which), -1]
        units = self.replica.feed.kicks
        used = np.flatnonzero(units)

        def of(batch: Batch, part: slice) -> tuple[np.ndarray, ...]:
            kicks = self.kicks[part]
            outputs = self.replica.outputs(point, batch, kicks)
            misses = self.replica.misses(point, batch, outputs)
            slopes = self.replica.slopes(point, batch, kicks, outputs, which.tolist())
            with np.errstate(all="ignore"):
                rows = weights.rows(slopes, np.where(batch.sampled, misses, LOST))
                rows = rows.reshape(*rows.shape[:2], -1)
                # The curvature, with the gradient as a last row and column.
                both = rows @ rows.swapaxes(1, 2)
            # A window that spins is chaotic, and its slopes may overflow.
            both[~(np.abs(both) < _OVERFLOWING).all(axis=(1, 2))] = 0
            seen = _road(both[:, own, len(which) :], kicks[:, used], units[used])
            both[:, own, own] += np.eye(len(used))
            both[:, own, -1] += kicks[:, used]
            coupling = both[:, own][:, :, shared]
            best = -np.linalg.solve(both[:, own, own], coupling)
            reduced = both[:, shared][:, :, shared] + coupling.swapaxes(1, 2) @ best
            blocks = self._blocks[part] == np.arange(count)[:, None]
            return np.tensordot(blocks, reduced, 1), best, seen

        sums, kicks, roads = zip(*_each(of, self._batches), strict=True)
        both, places = np.zeros((count, size + 1, size + 1)), np.r_[which, size]
        both[:, places[:, None], places] = np.sum(sums, axis=0)
        best = np.zeros((*self.kicks.shape, size + 1))
        best[:, used[:, None], places] = np.concatenate(kicks)
        shapes = used[len(KICKS) :] - len(KICKS)
        seen = np.zeros((len(best), len(road.USUAL), len(road.USUAL) + 1))
        seen[:, shapes[:, None], np.r_[shapes, -1]] = np.concatenate(roads)
        return Linear(both[:, :-1, :-1], both[:, :-1, -1], best, seen)

    def solve(
        self,
        point: np.ndarray,
        free: np.ndarray,
        enough: float,
        on_step: OnStep,
    ) -> np.ndarray:
        """The best point. It stops at a step that gains less than `enough`."""
        last = self.steps + _MOST_STEPS
        while True:
            self.replica.follow(point)
            weights, here = self.weights(point)
            linear, gain = self.linear(point, weights, free), 0.0
            self.steps += 1
            for tries in (_TRIES, _LAST_TRIES):
                guesses = [self._moved(point, linear, free, here * d, x) for d, x in tries]
                losses = self.losses(guesses, weights)
                if (gain := here - losses.min()) > 0:
                    point, self.kicks = guesses[int(losses.argmin())]
                    on_step(point)
                    break
            if gain < min(enough, _LEAST_GAIN * here) or self.steps == last:
                return point

    def _price(self, point: np.ndarray, kicks: np.ndarray) -> float:
        away = (point - self.replica.start) / self.prior
        return float(away @ away + np.sum(kicks**2, dtype=float)) / 2

    def _misses(self, guess: Guess, batch: Batch, part: slice) -> np.ndarray:
        outputs = self.replica.outputs(guess[0], batch, guess[1][part])
        return self.replica.misses(guess[0], batch, outputs) * batch.sampled

    def _moved(
        self, point: np.ndarray, linear: Linear, free: np.ndarray, damping: float, length: float
    ) -> Guess:
        curvature = linear.curvature.sum(axis=0) + np.diag((1 + damping) / self.prior**2)
        gradient = linear.gradient.sum(axis=0) + (point - self.replica.start) / self.prior**2
        step, moving, low, high = 0 * point, free.copy(), self.replica.low, self.replica.high
        # A dial that would pass its bound stops there, and the others are solved for again.
        while moving.any():
            step[moving] = 0
            pull = (length * gradient + curvature @ step)[moving]
            step[moving] = -np.linalg.solve(curvature[np.ix_(moving, moving)], pull)
            stopped = moving & ((point + step < low) | (point + step > high))
            if not stopped.any():
                break
            step[stopped], moving = (
                (np.clip(point + step, low, high) - point)[stopped],
                moving & ~stopped,
            )
        kicks = self.kicks + linear.kicks @ np.r_[step, length]
        return np.clip(point + step, low, high), kicks.astype(np.float32)


def _road(both: np.ndarray, kicks: np.ndarray, units: np.ndarray) -> np.ndarray:
    """As `Linear` has it, from the curvature in all the kicks with their gradient beside it."""
    count, curvature = len(KICKS), both[..., :-1]
    seen = np.concatenate([curvature, curvature @ kicks[..., None] - both[..., -1:]], axis=2)
    start = np.linalg.solve(seen[:, :count, :count] + np.eye(count), seen[:, :count, count:])
    seen = seen[:, count:, count:] - seen[:, count:, :count] @ start
    return seen / np.outer(units[count:], np.r_[units[count:], 1])


def _each(work: Callable[..., Any], arguments: Sequence[tuple]) -> list[Any]:
    tasks = [start(work, *given) for given in arguments]
    try:
        return [task.result() for task in tasks]
    finally:
        for task in tasks:
            task.wanted = False
