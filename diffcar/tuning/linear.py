"""The best move under a linear model of the metrics."""

from collections.abc import Sequence

import numpy as np

from diffcar.tuning.loss import Rows
from diffcar.tuning.search import Trial

_ROUNDS = 200
_STIFFNESS = 2.0


def best_moves(
    trials: Sequence[Trial],
    rows: Rows,
    jacobian: np.ndarray,
    start: np.ndarray,
    damping: np.ndarray | float,
    price: np.ndarray | float,
) -> np.ndarray:
    """Points in the unit cube that minimize, by ADMM,

        weight · miss² / 2  +  damping · |point - trial.point|² / 2  +  price · |point - start|₁

    The last term leaves most dials exactly at their start. The trials, `damping` and `price`
    broadcast to (problems, dials), and the problems are solved together.
    """
    slopes = jacobian[rows.columns]
    # Unit rows, so that one steep metric does not stall the rest.
    size = np.maximum(np.linalg.norm(slopes, axis=1), 1e-12)
    slopes, weight = slopes / size[:, None], rows.weight * size**2
    values = np.nan_to_num([trial.values[rows.columns] for trial in trials], posinf=0, neginf=0)
    here = np.array([trial.point for trial in trials])
    low, high = (rows.low - values) / size, (rows.high - values) / size
    inverse = np.linalg.inv(slopes.T @ slopes + np.eye(len(start)))

    shape = np.broadcast_shapes(here.shape, np.shape(damping), np.shape(price))
    point, point_dual = np.broadcast_to(here, shape), np.zeros(shape)
    effect = effect_dual = np.zeros((shape[0], len(size)))
    for _ in range(_ROUNDS):
        move = ((effect - effect_dual) @ slopes + point - here - point_dual) @ inverse

        wanted = move @ slopes.T + effect_dual
        effect = wanted - (wanted - np.clip(wanted, low, high)) * weight / (weight + _STIFFNESS)
        effect_dual = wanted - effect

        wanted = move + point_dual
        offset = here - start + wanted * _STIFFNESS / (_STIFFNESS + damping)
        offset = np.sign(offset) * np.maximum(np.abs(offset) - price / (_STIFFNESS + damping), 0)
        point = np.clip(start + offset, 0, 1)
        point_dual = wanted - (point - here)
    return point
