"""Sobol indices: each dial's share of a metric's variance, as all dials roam their fit ranges.

The estimators are those that Saltelli et al. (2010) recommend. They are written out here because
some cars do not finish, and each estimate must leave out just the pairs of cars that lack a value.
"""

import dataclasses
from collections.abc import Callable

import numpy as np

from diffcar.base.errors import InputError
from diffcar.tuning.dial_space import Space
from diffcar.tuning.perturbation.baseline import Baseline

DEFAULT_SAMPLES = 64
_MAX_SAMPLES = 4096
_LEAST_SAMPLES = 16
_RESAMPLES = 200
_INTERVAL_PCT = (2.5, 97.5)
# A metric that varies by less than this share of its size does not vary.
_LEAST_SPREAD = 1e-4

Interval = tuple[float, float]


@dataclasses.dataclass(frozen=True, kw_only=True)
class SobolIndex:
    dial: str
    first: float  # the share that it explains alone
    first_interval: Interval  # 95%, by the bootstrap
    total: float  # with all its interactions
    total_interval: Interval


@dataclasses.dataclass(frozen=True, kw_only=True)
class SobolIndices:
    finished_share: float  # of the sampled cars; the indices speak of those alone
    indices: list[SobolIndex]  # the largest total first


def sobol_indices(baseline: Baseline, space: Space, samples: int) -> dict[str, SobolIndices]:
    def measure(points: np.ndarray) -> np.ndarray:
        return baseline.measure(space.cars(points, rounded=False))

    found = estimate_indices(measure, list(space.bounds), samples)
    return {name: each for name, each in zip(baseline.metrics, found, strict=True) if each}


def estimate_indices(
    measure: Callable[[np.ndarray], np.ndarray], names: list[str], samples: int
) -> list[SobolIndices | None]:
    """For each column of `measure`, a function on the unit cube; None where there is too little."""
    # Late, because it takes a second to import.
    from scipy.stats import qmc

    size = len(names)
    sequence = qmc.Sobol(2 * size, rng=np.random.default_rng(0))
    points = sequence.random_base2((samples - 1).bit_length())[:samples]
    a, b = points[:, :size], points[:, size:]
    at_a, at_b = measure(a), measure(b)
    mixed = np.array([measure(np.where(np.arange(size) == i, b, a)) for i in range(size)])
    # The estimate itself, and then the bootstrap's, as how often each sample counts.
    drawn = np.random.default_rng(1).multinomial(samples, [1 / samples] * samples, _RESAMPLES)
    counts = np.vstack([np.ones(samples), drawn])
    return [
        _of_metric(names, at_a[:, i], at_b[:, i], mixed[:, :, i].T, counts)
        for i in range(at_a.shape[1])
    ]


def _of_metric(
    names: list[str], a: np.ndarray, b: np.ndarray, mixed: np.ndarray, counts: np.ndarray
) -> SobolIndices | None:
    both = np.stack([a, b], axis=1)
    known = both[np.isfinite(both)]
    if np.isfinite(both).all(axis=1).sum() < _LEAST_SAMPLES / 2:
        return None
    if known.std() <= _LEAST_SPREAD * max(np.abs(known).mean(), 1):
        return None

    def mean(terms: np.ndarray) -> np.ndarray:
        there = np.isfinite(terms)
        return counts @ np.where(there, terms, 0) / np.maximum(counts @ there, 1)

    # A and B are two samples of all the dials, and ABᵢ is A with dial i taken from B.
    #   V = variance of f over A and B
    #   first-order  Sᵢ = mean(f(B) · (f(ABᵢ) − f(A))) / V     (Saltelli 2010)
    #   total        Tᵢ = mean((f(ABᵢ) − f(A))²) / (2·V)       (Jansen 1999)
    both = both - known.mean()
    variance = (mean(both**2).mean(axis=1) - mean(both).mean(axis=1) ** 2)[:, None]
    variance = np.maximum(variance, known.var() / len(a))
    change = mixed - a[:, None]
    first, total = mean(both[:, 1:] * change) / variance, mean(change**2) / (2 * variance)
    # Shares cannot lie outside this, though their estimates can.
    total = np.clip(total, 0, 1)
    first = np.clip(first, 0, total)

    def interval(estimates: np.ndarray) -> Interval:
        low, high = np.percentile(estimates[1:], _INTERVAL_PCT)
        return float(low), float(high)

    found = [
        SobolIndex(
            dial=name,
            first=float(first[0, i]),
            first_interval=interval(first[:, i]),
            total=float(total[0, i]),
            total_interval=interval(total[:, i]),
        )
        for i, name in enumerate(names)
    ]
    ranked = sorted(found, key=lambda index: -index.total)
    return SobolIndices(finished_share=len(known) / both.size, indices=ranked)


def check_samples(samples: object) -> None:
    if type(samples) is not int or not (samples == 0 or _LEAST_SAMPLES <= samples <= _MAX_SAMPLES):
        raise InputError(f"samples is {samples!r}. Use a whole number, 16 to {_MAX_SAMPLES}, or 0.")
