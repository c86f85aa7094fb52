"""Adam at several scales along a lap.

A line is far stiffer against a wiggle than against a long sweep, so plain steps could only crawl.
Each scale gets its own smoothed gradient, and a step of a size that suits it.
"""

import numpy as np

# For the shift in m, the pace's logarithm and the steering in rad: each scale in s, and its step.
_SCALES = (
    {0.3: 0.003, 0.8: 0.018, 2.0: 0.04},
    {0.1: 0.0015, 0.35: 0.0015, 1.2: 0.001},
    {0.1: 0.0005, 0.5: 0.0005},
)
_GAIN_STEP = 0.008
_MOMENTUM, _MEMORY = 0.8, 0.98
# One gradient counts for at most this many of the usual size.
_OUTLIER = 4.0
_FLOOR = 0.05


class Descent:
    def __init__(self, count: int, lap_s: float) -> None:
        rate = 2 * np.pi * np.fft.rfftfreq(count, lap_s / count)
        self._owners = np.array([i for i, scales in enumerate(_SCALES) for _ in scales])
        scales, steps = np.array([pair for own in _SCALES for pair in own.items()]).T
        self._filters = np.exp(-((scales[:, None] * rate) ** 2) / 2)
        self._sums = (np.arange(len(_SCALES))[:, None] == self._owners) * steps
        self._along, self._gains = _Adam(), _Adam()

    def step(self, slopes: list[np.ndarray], size: float) -> list[np.ndarray]:
        """The arguments of `Plan.moved`, from their slopes."""
        *along, gains = slopes
        count = len(along[0])
        smooth = np.fft.irfft(np.fft.rfft(along)[self._owners] * self._filters, count)
        moves = np.fft.irfft(self._sums @ (np.fft.rfft(self._along(smooth)) * self._filters), count)
        return [*(-size * moves), -size * _GAIN_STEP * self._gains(gains)]


class _Adam:
    def __init__(self) -> None:
        self._mean, self._square, self._weight = 0.0, 0.0, 0.0

    def __call__(self, slope: np.ndarray) -> np.ndarray:
        if self._weight:
            most = _OUTLIER * self._usual() + 1e-6
            slope = np.clip(slope, -most, most)
        self._mean += (1 - _MOMENTUM) * (slope - self._mean)
        self._square += (1 - _MEMORY) * (slope**2 - self._square)
        self._weight += (1 - _MEMORY) * (1 - self._weight)
        usual = self._usual()
        # Where a pedal is floored there is no slope, and only rounding error to follow.
        return self._mean / (usual + _FLOOR * usual.mean(axis=-1, keepdims=True) + 1e-12)

    def _usual(self) -> np.ndarray:
        return np.sqrt(self._square / self._weight)
