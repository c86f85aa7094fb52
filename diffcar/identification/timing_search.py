"""Searches for when things happen, which a gradient cannot see from afar.

A shift or a stab at the brake that comes at the wrong time is simply an outlier. So timings are
also tried across their range.
"""

from collections.abc import Collection, Iterator

import numpy as np

from diffcar.identification import gears, priors
from diffcar.identification.estimates import UPSHIFT
from diffcar.identification.model_inputs import MEMORIES_S
from diffcar.identification.residuals import Replica
from diffcar.identification.sensors import PEDALS_LATE, STEERING_LATE
from diffcar.identification.solver import Solver

_TICKS = (-8, -5, -3, -2, -1, 1, 2, 3, 5, 8)
_LOG_FACTORS = np.outer([-1, 1], np.arange(1, 31) * 0.015).ravel()
# Powers of a factor. With the first, the shifts come at other speeds and the pull stays the same.
_GEARINGS = (
    {"gearbox.final_drive": 1, "engine.peak_torque_nm": -1, "engine.braking_nm": -2},
    {UPSHIFT: 1},
    {"gearbox.shift_down_rpm": 1.5},
    {"gearbox.shift_time_s": 3.5},
)
_YAW_LATE = "yaw_rate.late_s"
_WORTH_A_LEAP = 15.0
_HEIGHT, _HEIGHTS = "chassis.com_height_m", 8


def leap(solver: Solver, point: np.ndarray, left: Collection[str]) -> np.ndarray:
    """The point with each timing where it is clearly best. A flaw may move though it is `left`."""
    # The kicks have made up for the timings as they were.
    replica, kicks, start = solver.replica, solver.kicks, point
    solver.kicks = solver.unaided()
    replica.follow(point)
    weights, least = solver.weights(point)
    for moves in _lines(replica, point, left):
        tries, losses = np.clip(point + moves, replica.low, replica.high), []
        for guess in tries:
            replica.follow(guess)
            losses.append(solver.losses([(guess, solver.kicks)], weights)[0])
        if min(losses) < least - _WORTH_A_LEAP:
            point, least = tries[np.argmin(losses)], min(losses)
    solver.kicks = kicks if point is start else solver.kicks
    replica.follow(point)
    return point


def upright(solver: Solver, point: np.ndarray) -> np.ndarray:
    """With a center of mass so low that the car no longer tips over, if that is free and helps.

    A window in which it does has no slope, and the search would cut the grip to be rid of it.
    """
    replica = solver.replica
    if _HEIGHT not in replica.names or not (fewest := solver.lost(point)):
        return point
    index, best = replica.names.index(_HEIGHT), point
    for height in np.linspace(point[index], replica.low[index], _HEIGHTS)[1:]:
        guess = np.where(np.arange(len(point)) == index, height, point)
        if (lost := solver.lost(guess)) < fewest:
            best, fewest = guess, lost
    return best


def choose_memory(solver: Solver, point: np.ndarray) -> None:
    """Give the run-in the memory with which the model predicts best, unaided by kicks."""
    feed, weights, losses = solver.replica.feed, solver.weights(point)[0], {}
    for memory_s in MEMORIES_S:
        feed.memory_s = memory_s
        losses[memory_s] = solver.losses([(point, solver.unaided())], weights)[0]
    feed.memory_s = min(losses, key=losses.__getitem__)


def _lines(replica: Replica, point: np.ndarray, left: Collection[str]) -> Iterator[np.ndarray]:
    axes, feed = dict(zip(replica.names, np.eye(len(point)), strict=True)), replica.feed
    lags = [axes[k] / replica.flaws[k].usual for k in (PEDALS_LATE, STEERING_LATE) if k in axes]
    # Together too, as when a game logs each input for the tick to come.
    for along in (sum(lags), *lags[: 2 * len(lags) - 2]):
        yield np.outer(_TICKS, along) / feed.tick_hz
    # A late yaw rate misleads the run-in too, and that can hide its slope.
    if _YAW_LATE in axes:
        yield np.outer(_TICKS, axes[_YAW_LATE] / replica.flaws[_YAW_LATE].usual) / feed.tick_hz
    if feed.gears.all() or not gears.shifts(replica.space.dials_given):
        return
    shares = priors.shares(replica.space, point[: replica.dials])
    per_share = dict(zip(replica.space.bounds, 1 / shares, strict=True))
    for powers in _GEARINGS:
        free = [path for path in powers if path in per_share and path not in left]
        if next(iter(powers)) in free:
            yield np.outer(_LOG_FACTORS, sum(axes[p] * powers[p] * per_share[p] for p in free))
