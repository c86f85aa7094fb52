"""The robust loss. Its weights come from the misses themselves."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from diffcar.identification.logs.channels import MOTION

# Cauchy's loss at this many standard deviations is 95% efficient on normal noise.
_KNEE = 2.385
_MEAN_ABS_TO_DEVIATION = np.sqrt(np.pi / 2)
_WILD = 10
# A window's own unknowns take up the mean of its misses. So they are also summed in so many parts.
_PARTS = (1, 3, 9)
# The miss of a window that cannot be compared. It costs much, and has no slope.
LOST = 1e4


@dataclasses.dataclass(frozen=True)
class Weights:
    """For each channel: where the loss bends, and what one sample counts for."""

    knee: np.ndarray
    worth: np.ndarray

    @staticmethod
    def of(misses: np.ndarray, known: np.ndarray, channels: Sequence[str]) -> "Weights":
        """From arrays of windows by channels by ticks."""
        known = known & (misses != LOST)
        misses = misses * known
        count, size = np.maximum(known.sum(axis=(0, 2)), 1), np.abs(misses)
        # Once more with the wildest cut down, so that a crash in the log does not set the scale.
        wild = _WILD * size.sum(axis=(0, 2)) / count
        mean = np.minimum(size, wild[:, None]).sum(axis=(0, 2)) / count
        finest = [MOTION[name].finest for name in channels]
        knee = _KNEE * np.maximum(_MEAN_ABS_TO_DEVIATION * mean, finest)[:, None]
        # A miss that lasts is one error, and not as many as it has samples.
        pull = misses / (1 + (misses / knee) ** 2)
        parts = [np.linspace(0, pull.shape[2], n, endpoint=False).astype(int) for n in _PARTS]
        sums = [(np.add.reduceat(pull, at, axis=2) ** 2).sum(axis=(0, 2)) for at in parts]
        lasting = np.max(sums, axis=0) / ((pull**2).sum(axis=(0, 2)) + 1e-30)
        worth = 1 / np.maximum(lasting, 1)[:, None]
        return Weights(knee.astype(np.float32), worth.astype(np.float32))

    def loss(self, misses: np.ndarray) -> float:
        each = np.log1p((misses / self.knee) ** 2).sum(axis=2).sum(axis=0, dtype=float)
        return float(each @ self.worth[:, 0]) * _KNEE**2 / 2

    def rows(self, slopes: np.ndarray, misses: np.ndarray) -> np.ndarray:
        """The slopes and then the misses, so that their products are the curvature and gradient.

        Past its knee the loss bends much less than it pulls. Least squares that merely touch it
        would claim too much curvature, and so too little uncertainty.
        """
        rows = np.concatenate([slopes, misses[:, None]], axis=1, dtype=float)
        rows[:, :-1] /= (1 + (misses / self.knee) ** 2)[:, None]
        rows *= (_KNEE * np.sqrt(self.worth) / self.knee * (misses != LOST))[:, None]
        return rows
