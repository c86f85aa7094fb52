"""The road under each window: its grade and its bank, which are fitted along with the dials.

Each log has a steady grade. Each window departs from that by a few shapes, whose sizes are unknowns
of its own. How large they tend to be is learned from the log, so level ground costs no precision.
"""

import math

import numpy as np

from diffcar.base.units import RAD_PER_DEG

# How far a straight road's steady grade is from level, as a standard deviation.
_USUAL_GRADE = 0.05
# What a yaw rate may be off by. A straight road would then seem to bend.
_DRIFTS_RAD_PER_S = np.linspace(-1, 1, 41) * RAD_PER_DEG
# The path includes the held-out windows, so it only chooses among so many sizes.
_LEVELS = 20
# Each shape's standard deviation on a hilly road, and the names of some by their place.
USUAL = np.array([0.04, 0.03, 0.02, 0.01, 0.01, 0.03, 0.03], np.float32)
GRADE, BANK, SIDEWAYS = 0, 1, [1, 3, 5, 6]
_HILL_M = 50.0
# The standard deviations to try, in shares of the usual.
_SHARES = np.geomspace(1e-3, 4, 60)
# A shape must make the log more likely by this much, as a natural logarithm, or it is not there.
_EVIDENT = 6.0
_SWEEPS, _MOST_ALIKE = 4, 0.8


def usual_grade(
    forward_m_per_s: np.ndarray, yaw_rad_per_s: np.ndarray, fragments: np.ndarray, tick_hz: float
) -> float:
    """Of a whole log. A car gains no height on laps, so only its way from the start counts."""
    away = gone = 1.0
    for first, end in fragments:
        steps, yaw = (np.nan_to_num(x[first:end]) for x in (forward_m_per_s, yaw_rad_per_s))
        headings = (np.cumsum(yaw + drift) / tick_hz for drift in _DRIFTS_RAD_PER_S)
        away += max(abs(np.sum(steps * np.exp(1j * heading))) for heading in headings)
        gone += np.abs(steps).sum()
    return _USUAL_GRADE * math.ceil(_LEVELS * away / gone) / _LEVELS


def shapes(ahead_m: np.ndarray, turned_rad: np.ndarray) -> np.ndarray:
    """Windows by shapes by ticks by: the grade, the bank, and the grade's change in a meter.

    grade = z₀ + z₂·x + z₄·x² + z₅·turned,    bank = z₁ + z₃·x + z₆·turned
    """
    x, found = ahead_m / _HILL_M, np.zeros((len(ahead_m), len(USUAL), ahead_m.shape[1], 3), "f4")
    found[:, GRADE, :, 0] = found[:, BANK, :, 1] = 1
    found[:, 2, :, 0] = found[:, 3, :, 1] = x
    found[:, 2, :, 2] = 1 / _HILL_M
    found[:, 4, :, 0], found[:, 4, :, 2] = x * x, 2 * x / _HILL_M
    # On open ground, a turn trades bank for grade.
    found[:, 5, :, 0] = found[:, 6, :, 1] = turned_rad
    return found


def likeliest_spreads(seen: np.ndarray, spreads: np.ndarray) -> np.ndarray:
    """The shapes' standard deviations under which the log is most likely.

    `seen` is each window's Hessian in its shapes, with the pull from level as a last column.
    """
    spreads, hessian, pull = spreads.astype(float), seen[..., :-1], seen[..., -1:]
    for shape in [*np.flatnonzero(spreads)] * _SWEEPS:
        # What is left to say of this shape, once the others have made up for what they can.
        others = np.where(np.arange(len(spreads)) == shape, 0, spreads)
        shared, whole = hessian[:, shape, None] * others, others[:, None] * hessian * others
        taken = shared @ np.linalg.solve(whole + np.eye(len(others)), others[:, None] * seen)
        left = seen[:, shape] - taken[:, 0]
        # With a Hessian a and a pull b, a variance v gains ½·Σ (b²·v / (1 + a·v) − ln(1 + a·v)).
        variances = (USUAL[shape] * _SHARES[:, None]) ** 2
        widened = 1 + np.maximum(left[:, shape], 0) * variances
        gains = (left[:, -1] ** 2 * variances / widened - np.log(widened)).sum(axis=1) / 2
        spreads[shape] = USUAL[shape] * _SHARES[gains.argmax()] * (gains.max() > _EVIDENT)
    whole = spreads[:, None] * hessian * spreads + np.eye(len(spreads))
    grades = np.linalg.solve(whole, spreads[:, None] * pull)[:, GRADE, 0]
    # Windows on one hill are one sample of the road, so each counts for less.
    alike = min(persistence(grades[:-1], grades[1:]), _MOST_ALIKE)
    spreads[GRADE] *= np.sqrt((1 + alike) / (1 - alike))
    return spreads.astype(np.float32)


def persistence(earlier: np.ndarray, later: np.ndarray) -> float:
    """The share of a departure that is still there later."""
    return float(np.clip(earlier @ later / (earlier @ earlier + 1e-30), 0, 1))
