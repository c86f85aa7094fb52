"""One Gauss-Newton step: the best move under a linear model of the metrics."""

from collections.abc import Sequence

import numpy as np

from diffcar.tuning.solver.loss import Residuals
from diffcar.tuning.solver.search import Trial

_ROUNDS = 200
_PENALTY = 2.0


def solve_step(
    trials: Sequence[Trial],
    residuals: Residuals,
    jacobian: np.ndarray,
    start: np.ndarray,
    damping: np.ndarray | float,
    price: np.ndarray | float,
) -> np.ndarray:
    """The damped Gauss-Newton step d from each trial's point x, where the values are y:

        minimize    Σ W · miss(y + J d)² / 2  +  damping · |d|² / 2  +  price · |x + d - start|₁
        subject to  0 ≤ x + d ≤ 1

    This gives x + d. The last term leaves most dials exactly at their start. The trials, `damping`
    and `price` broadcast to (problems, dials), and the problems are solved together.

    ADMM splits off effect = J d and shift = d, with the scaled duals u and v and the penalty ρ:

        d      ← (JᵀJ + I)⁻¹ (Jᵀ (effect - u) + shift - v)
        effect ← J d + u, drawn toward its zone by W / (W + ρ)
        shift  ← d + v, shrunk by the damping, soft-thresholded by the price, and kept in bounds
        u, v   ← u + J d - effect,  v + d - shift
    """
    # A row with no slope pulls nowhere, and would only cost time.
    sloped = jacobian[residuals.columns].any(axis=1)
    residuals = Residuals(*(part[sloped] for part in residuals))
    slopes = jacobian[residuals.columns]
    # Unit rows, so that one steep metric does not stall the rest.
    size = np.maximum(np.linalg.norm(slopes, axis=1), 1e-12)
    slopes, weight = slopes / size[:, None], residuals.weight * size**2
    values = np.nan_to_num(
        [trial.values[residuals.columns] for trial in trials], posinf=0, neginf=0
    )
    here = np.array([trial.point for trial in trials])
    low, high = (residuals.low - values) / size, (residuals.high - values) / size
    inverse = np.linalg.inv(slopes.T @ slopes + np.eye(len(start)))

    shape = np.broadcast_shapes(here.shape, np.shape(damping), np.shape(price))
    effect = effect_dual = np.zeros((shape[0], len(size)))
    pull, shrink = weight / (weight + _PENALTY), _PENALTY / (_PENALTY + damping)
    threshold, least, most = price / (_PENALTY + damping), -start, 1 - start
    moved = here - start
    offset = shift = shift_dual = np.zeros(shape)
    for _ in range(_ROUNDS):
        move = ((effect - effect_dual) @ slopes + shift - shift_dual) @ inverse

        wanted = move @ slopes.T + effect_dual
        effect_dual = (wanted - _clip(wanted, low, high)) * pull
        effect = wanted - effect_dual

        wanted = move + shift_dual
        offset = moved + wanted * shrink
        offset = _clip(offset - _clip(offset, -threshold, threshold), least, most)
        shift = offset - moved
        shift_dual = wanted - shift
    return np.clip(start + offset, 0, 1)


def _clip(x: np.ndarray, low: np.ndarray | float, high: np.ndarray | float) -> np.ndarray:
    # On arrays this small, np.clip takes twice as long.
    return np.minimum(np.maximum(x, low), high)
