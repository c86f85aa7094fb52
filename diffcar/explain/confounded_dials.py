"""Dials that only act together: the runs feel their product or ratio, and nothing else."""

import dataclasses

import numpy as np

from diffcar.explain.elasticities import NUDGE_PCT, Elasticities

_PARALLEL = 0.998
# Any two dials that move only one or two metrics look alike, so it takes more.
_LEAST_METRICS = 3
_LEAST_EFFECT = 0.01
# When one dial undoes the other, at most this share of the change may be left.
_MOST_LEFT = 0.1


@dataclasses.dataclass(frozen=True, kw_only=True)
class ConfoundedPair:
    dial: str
    other: str
    same_as_pct: float  # 1% more of `dial` does what this much more of `other` does
    left_share: float  # of the effect of 2% on `dial`, measured with `other` set to undo it


def confounded_pairs(elasticities: Elasticities) -> list[ConfoundedPair]:
    baseline, idle = elasticities.baseline, set(elasticities.idle)
    # So that one metric near a cliff, or near 0, does not speak for all.
    weights = 1 / np.maximum(np.abs(elasticities.percent).max(axis=0, initial=0), 1)
    effects = {
        path: row * weights
        for path, row in zip(baseline.paths, elasticities.percent, strict=True)
        if baseline[path]
        and path not in idle
        and np.sum(np.abs(row * weights) >= _LEAST_EFFECT) >= _LEAST_METRICS
    }
    pairs, leaders = [], []
    for path, own in effects.items():
        other = next((name for name in leaders if _parallel(own, effects[name])), None)
        if other is None:
            leaders.append(path)
        else:
            # The rate r that best gives own ≈ r · other, by least squares: own·other / other·other.
            pairs.append((path, other, float(own @ effects[other] / (effects[other] ** 2).sum())))

    changes = []
    for path, other, rate in pairs:
        # The way that both dials have room to go.
        scale = 1 + NUDGE_PCT / 100
        if not all(
            baseline.allows(p, baseline[p] * s) for p, s in ((path, scale), (other, scale**-rate))
        ):
            scale = 1 / scale
        alone = {path: baseline[path] * scale}
        changes += [alone, alone | {other: baseline[other] * scale**-rate}]
    measured = baseline.measure(baseline.copies(changes))
    moved = np.nan_to_num(elasticities.changes(measured)) * weights
    sizes = np.linalg.norm(moved, axis=1).reshape(-1, 2)
    return [
        ConfoundedPair(dial=path, other=other, same_as_pct=rate, left_share=float(left / alone))
        for (path, other, rate), (alone, left) in zip(pairs, sizes, strict=True)
        if left < _MOST_LEFT * alone
    ]


def _parallel(one: np.ndarray, other: np.ndarray) -> bool:
    return bool(abs(one @ other) >= _PARALLEL * np.linalg.norm(one) * np.linalg.norm(other))
