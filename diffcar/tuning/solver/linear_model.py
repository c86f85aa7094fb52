"""The best move under a linear model of the metrics."""

from collections.abc import Sequence

import numpy as np

from diffcar.tuning.solver.loss import Rows
from diffcar.tuning.solver.search import Trial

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
    # A row with no slope pulls nowhere, and would only cost time.
    sloped = jacobian[rows.columns].any(axis=1)
    rows = Rows(*(part[sloped] for part in (rows.columns, rows.low, rows.high, rows.weight)))
    slopes = jacobian[rows.columns]
    # Unit rows, so that one steep metric does not stall the rest.
    size = np.maximum(np.linalg.norm(slopes, axis=1), 1e-12)
    slopes, weight = slopes / size[:, None], rows.weight * size**2
    values = np.nan_to_num([trial.values[rows.columns] for trial in trials], posinf=0, neginf=0)
    here = np.array([trial.point for trial in trials])
    low, high = (rows.low - values) / size, (rows.high - values) / size
    inverse = np.linalg.inv(slopes.T @ slopes + np.eye(len(start)))

    shape = np.broadcast_shapes(here.shape, np.shape(damping), np.shape(price))
    effect = effect_dual = np.zeros((shape[0], len(size)))
    pull, share = weight / (weight + _STIFFNESS), _STIFFNESS / (_STIFFNESS + damping)
    free, least, most = price / (_STIFFNESS + damping), -start, 1 - start
    moved = here - start
    offset = shift = shift_dual = np.zeros(shape)
    for _ in range(_ROUNDS):
        move = ((effect - effect_dual) @ slopes + shift - shift_dual) @ inverse

        wanted = move @ slopes.T + effect_dual
        effect_dual = (wanted - _clip(wanted, low, high)) * pull
        effect = wanted - effect_dual

        wanted = move + shift_dual
        offset = moved + wanted * share
        offset = _clip(offset - _clip(offset, -free, free), least, most)
        shift = offset - moved
        shift_dual = wanted - shift
    return np.clip(start + offset, 0, 1)


def _clip(x: np.ndarray, low: np.ndarray | float, high: np.ndarray | float) -> np.ndarray:
    # On arrays this small, np.clip takes twice as long.
    return np.minimum(np.maximum(x, low), high)
