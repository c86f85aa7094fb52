"""Searches for when things happen, which a gradient cannot see from afar.

A shift or a stab at the brake that comes at the wrong time is simply an outlier. So timings are
also tried across their range.
"""

from collections.abc import Collection, Iterator

import numpy as np

from diffcar.identification import gears, priors
from diffcar.identification.model_inputs import TIME_CONSTANTS_S
from diffcar.identification.residuals import Problem
from diffcar.identification.sensors import PEDALS_LATE, STEERING_LATE
from diffcar.identification.solver import Solver

_TICKS = (-8, -5, -3, -2, -1, 1, 2, 3, 5, 8)
_LOG_FACTORS = np.outer([-1, 1], np.arange(1, 31) * 0.015).ravel()
# Powers of a factor. With the first, the shifts come at other speeds and the pull stays the same.
_GEARINGS = (
    {"gearbox.final_drive": 1, "engine.peak_torque_nm": -1, "engine.braking_nm": -2},
    {gears.UPSHIFT: 1},
    {"gearbox.shift_down_rpm": 1.5},
    {"gearbox.shift_time_s": 3.5},
)
_YAW_LATE = "yaw_rate.late_s"
_LEAST_GAIN = 15.0
_HEIGHT, _HEIGHTS = "chassis.com_height_m", 8


def scan_timings(solver: Solver, point: np.ndarray, held: Collection[str]) -> np.ndarray:
    """The point with each timing where it is clearly best. A flaw may move though it is `held`."""
    # The corrections at the windows' starts have made up for the timings as they were.
    problem, local, start = solver.problem, solver.local, point
    solver.local = solver.road_only()
    problem.update_start_gears(point)
    weights, least = solver.weights(point)
    for moves in _scans(problem, point, held):
        tries, losses = np.clip(point + moves, problem.low, problem.high), []
        for guess in tries:
            problem.update_start_gears(guess)
            losses.append(solver.losses([(guess, solver.local)], weights)[0])
        if min(losses) < least - _LEAST_GAIN:
            point, least = tries[np.argmin(losses)], min(losses)
    solver.local = local if point is start else solver.local
    problem.update_start_gears(point)
    return point


def lower_center_of_mass(solver: Solver, point: np.ndarray) -> np.ndarray:
    """With a center of mass so low that the car no longer tips over, if that is free and helps.

    A window in which it does has no slope, and the search would cut the grip to be rid of it.
    """
    problem = solver.problem
    if _HEIGHT not in problem.names or not (fewest := solver.count_diverged(point)):
        return point
    index, best = problem.names.index(_HEIGHT), point
    for height in np.linspace(point[index], problem.low[index], _HEIGHTS)[1:]:
        guess = np.where(np.arange(len(point)) == index, height, point)
        if (diverged := solver.count_diverged(guess)) < fewest:
            best, fewest = guess, diverged
    return best


def choose_time_constant(solver: Solver, point: np.ndarray) -> None:
    """Give the run-in the time constant with which the model predicts best, uncorrected."""
    inputs, weights, losses = solver.problem.inputs, solver.weights(point)[0], {}
    for time_constant_s in TIME_CONSTANTS_S:
        inputs.time_constant_s = time_constant_s
        losses[time_constant_s] = solver.losses([(point, solver.road_only())], weights)[0]
    inputs.time_constant_s = min(losses, key=losses.__getitem__)


def _scans(problem: Problem, point: np.ndarray, held: Collection[str]) -> Iterator[np.ndarray]:
    axes, inputs = dict(zip(problem.names, np.eye(len(point)), strict=True)), problem.inputs
    lags = [axes[k] / problem.flaws[k].usual for k in (PEDALS_LATE, STEERING_LATE) if k in axes]
    # Together too, as when a game logs each input for the tick to come.
    for along in (sum(lags), *lags[: 2 * len(lags) - 2]):
        yield np.outer(_TICKS, along) / inputs.tick_hz
    # A late yaw rate misleads the run-in too, and that can hide its slope.
    if _YAW_LATE in axes:
        yield np.outer(_TICKS, axes[_YAW_LATE] / problem.flaws[_YAW_LATE].usual) / inputs.tick_hz
    if inputs.gears.all() or not gears.shifts(problem.space.dials_given):
        return
    shares = priors.shares(problem.space, point[: problem.dials])
    per_share = dict(zip(problem.space.bounds, 1 / shares, strict=True))
    for powers in _GEARINGS:
        free = [path for path in powers if path in per_share and path not in held]
        if next(iter(powers)) in free:
            yield np.outer(_LOG_FACTORS, sum(axes[p] * powers[p] * per_share[p] for p in free))
