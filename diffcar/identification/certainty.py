"""How well a log pins each dial down, and which it cannot.

Dials are measured here as shares of their values, so 0.01 is one percent.
"""

import numpy as np

from diffcar.identification.solver import Linear

# An uncertainty is so many standard errors: it holds the truth about 19 times in 20.
COVERAGE = 2.0
# A dial is determined within this, or within the next if the log rules out its given value.
DETERMINED, ROUGHLY = 0.1, 0.5
_RULED_OUT = 2.0
# How far off a dial that is left alone is taken to be.
LEFT_OFF = 0.3


def spread(linear: Linear, prior: np.ndarray, away: np.ndarray, free: np.ndarray) -> np.ndarray:
    """Each free coordinate's standard error, `away` from the start.

    It is the larger of what the curvature says, and of how far the answer moves as each block of
    windows is left out. The second also sees where the model is not the car.
    """
    blocks, pulls = linear.curvature[:, free][:, :, free], linear.gradient[:, free]
    whole = blocks.sum(axis=0) + np.diag(prior[free] ** -2)
    pull = pulls.sum(axis=0) + away[free] / prior[free] ** 2
    moves = np.linalg.solve(whole - blocks, (pull - pulls)[..., None])[..., 0]
    scattered = (len(moves) - 1) * moves.var(axis=0)
    errors = np.full(len(free), np.inf)
    errors[free] = np.sqrt(np.maximum(np.diag(np.linalg.inv(whole)), scattered))
    return errors


def step(linear: Linear, prior: np.ndarray, away: np.ndarray, free: np.ndarray) -> np.ndarray:
    """To the least loss, were it all linear."""
    whole = linear.curvature.sum(axis=0) + np.diag(prior**-2)
    pull, moves = linear.gradient.sum(axis=0) + away / prior**2, np.zeros(len(free))
    moves[free] = -np.linalg.solve(whole[np.ix_(free, free)], pull[free])
    return moves


def loose(
    linear: Linear, prior: np.ndarray, away: np.ndarray, free: np.ndarray, shares: np.ndarray
) -> list[int]:
    """The dials to leave alone. `shares` turns the dials' coordinates into shares of their values.

    The worst goes first. Of two that only count together, the other is then determined.
    """
    free, found, count = free.copy(), [], len(shares)
    while free[:count].any():
        wide = COVERAGE * spread(linear, prior, away, free)[:count]
        allowed = np.where(np.abs(away[:count]) > _RULED_OUT * wide, ROUGHLY, DETERMINED)
        wide = np.where(free[:count] & (wide * shares > allowed), wide * shares, 0)
        if not wide.any():
            break
        found.append(int(wide.argmax()))
        free[found[-1]] = False
    return found


def leaning(linear: Linear, prior: np.ndarray, free: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Dials by dials: how far the first would move, were the second off by `LEFT_OFF`."""
    whole, count = linear.curvature.sum(axis=0) + np.diag(prior**-2), len(shares)
    moves = np.zeros_like(whole)
    pushed = np.linalg.solve(whole[np.ix_(free, free)], whole[np.ix_(free, ~free)])
    moves[np.ix_(free, ~free)] = np.abs(pushed)
    return LEFT_OFF * moves[:count, :count] * shares[:, None] / shares
