"""The robust loss. Its weights come from the residuals themselves.

It is Cauchy's, summed over the residuals r of all channels, windows and ticks:

    L = Σ w·k²/2 · ln(1 + (r/c)²),    c = k·σ

Each channel has its own noise σ and weight w. A small residual costs w·r²/2σ², as in least squares,
and a glitch or a crash costs little more than its logarithm.
"""

import dataclasses
from collections.abc import Sequence

import numpy as np

from diffcar.identification.logs.channels import MOTION

# Cauchy's loss at this many standard deviations is 95% efficient on normal noise.
_CAUCHY_K = 2.385
_MEAN_ABS_TO_DEVIATION = np.sqrt(np.pi / 2)
_WILD = 10
# A window's own unknowns take up the mean residual, so it is also summed in so many parts.
_PARTS = (1, 3, 9)
# The residual of a window that cannot be compared. It costs much, and has no slope.
DIVERGED = 1e4


@dataclasses.dataclass(frozen=True)
class ChannelWeights:
    """For each channel: the `scale` c at which the loss bends, and a sample's `weight` w."""

    scale: np.ndarray
    weight: np.ndarray

    @staticmethod
    def of(residuals: np.ndarray, known: np.ndarray, channels: Sequence[str]) -> "ChannelWeights":
        """From arrays of windows by channels by ticks."""
        known = known & (residuals != DIVERGED)
        residuals = residuals * known
        count, size = np.maximum(known.sum(axis=(0, 2)), 1), np.abs(residuals)
        # σ = √(π/2)·mean|r|, with the wildest cut down so that a crash does not set the scale.
        wild = _WILD * size.sum(axis=(0, 2)) / count
        mean = np.minimum(size, wild[:, None]).sum(axis=(0, 2)) / count
        finest = [MOTION[name].finest for name in channels]
        scale = _CAUCHY_K * np.maximum(_MEAN_ABS_TO_DEVIATION * mean, finest)[:, None]
        # A residual that lasts is one error, and not as many as it has samples. With the influence
        # ψ = r / (1 + (r/c)²), w = Σψ² / Σ(ψ summed over a part of a window)², and at most 1.
        influence = residuals / (1 + (residuals / scale) ** 2)
        parts = [np.linspace(0, influence.shape[2], n, endpoint=False).astype(int) for n in _PARTS]
        sums = [(np.add.reduceat(influence, at, axis=2) ** 2).sum(axis=(0, 2)) for at in parts]
        lasting = np.max(sums, axis=0) / ((influence**2).sum(axis=(0, 2)) + 1e-30)
        weight = 1 / np.maximum(lasting, 1)[:, None]
        return ChannelWeights(scale.astype(np.float32), weight.astype(np.float32))

    def loss(self, residuals: np.ndarray) -> float:
        each = np.log1p((residuals / self.scale) ** 2).sum(axis=2).sum(axis=0, dtype=float)
        return float(each @ self.weight[:, 0]) * _CAUCHY_K**2 / 2

    def rows(self, jacobian: np.ndarray, residuals: np.ndarray) -> np.ndarray:
        """J̃ = s·J / (1 + (r/c)²) and then r̃ = s·r, where s = √w / σ.

        So J̃ᵀr̃ is the gradient, and J̃ᵀJ̃ stands for the Hessian. The usual reweighted least squares
        divides that by 1 + (r/c)² only once, which claims too little uncertainty.
        """
        rows = np.concatenate([jacobian, residuals[:, None]], axis=1, dtype=float)
        rows[:, :-1] /= (1 + (residuals / self.scale) ** 2)[:, None]
        factor = _CAUCHY_K * np.sqrt(self.weight) / self.scale * (residuals != DIVERGED)
        rows *= factor[:, None]
        return rows
