"""The battery over stretches of variants, and the columns that it gives."""

import functools
import itertools
from collections.abc import Sequence

import numpy as np

from diffcar.analysis.layout import Layout, Varied
from diffcar.analysis.variants import Variants
from diffcar.battery.bench import Bench
from diffcar.tuning.bands import Band, maneuver_of

Columns = dict[str, np.ndarray]


class Sweep:
    """A result has each metric, or NaN for none, and then whether each maneuver did not finish."""

    def __init__(self, layout: Layout, variants: Variants) -> None:
        self.layout, self.variants = layout, variants
        runs = layout.maneuvers
        self.metrics = [f"{name}.{key}" for name, run in runs.items() for key in run.metrics]
        self.width = len(self.metrics) + len(runs)

    @functools.cached_property
    def bench(self) -> Bench:
        return Bench(self.layout.dials, self.layout.bands.world, self.layout.maneuvers)

    def measure(self, start: int, stop: int) -> np.ndarray:
        """By the rules of `read_verdict`, for many cars at once."""
        rows = self.layout.rows(self.variants.varied, self.variants.values(start, stop))
        found = dict(zip(self.bench.columns, self.bench.values(rows).T, strict=True))
        metrics, unfinished = [], []
        for name, maneuver in self.layout.maneuvers.items():
            own = {key: found[f"{name}.{key}"] for key in maneuver.metrics}
            shortfall = found[f"{name}.shortfall"]
            finite = np.isfinite([*own.values(), shortfall]).all(axis=0)
            rolled = finite & (found[f"{name}.rolled"] != 0)
            finished = finite & ~rolled & (shortfall <= 0)
            for key, values in own.items():
                counts = finished | rolled if key == "flips" else finished
                metrics.append(np.where(counts, values, np.nan))
            unfinished.append(~finished)
        return np.stack([*metrics, *unfinished], axis=1)

    def columns(self, start: int, results: np.ndarray, bands: Sequence[Band]) -> Columns:
        """The rows of the output from `start` on. The `bands` must be absolute."""
        stop, runs = start + len(results), list(self.layout.maneuvers)
        columns: Columns = {"index": np.arange(start, stop)}
        for name, labels in self.variants.labels.items():
            columns[name] = np.array(labels[start:stop], object)
        values = self.variants.values(start, stop)
        for varied, column in zip(self.variants.varied, values.T, strict=True):
            columns[varied.path] = _in_words(varied, column) if varied.in_words else column
        columns |= dict(zip(self.metrics, results.T, strict=False))
        unfinished = results[:, len(self.metrics) :] != 0
        columns["unfinished"] = _listed(runs, unfinished)
        if bands:
            red = np.stack(
                [
                    unfinished[:, runs.index(maneuver_of(band.metric))]
                    | (columns[band.metric] < band.low)
                    | (columns[band.metric] > band.high)
                    for band in bands
                ],
                axis=1,
            )
            columns["ok"] = red.sum(axis=1) == 0
            columns["red"] = _listed([band.metric for band in bands], red)
        return columns


def _listed(names: Sequence[str], chosen: np.ndarray) -> np.ndarray:
    return np.array([" ".join(itertools.compress(names, row)) for row in chosen.tolist()], object)


def _in_words(varied: Varied, column: np.ndarray) -> np.ndarray:
    words = {number: word for word, number in varied.spec.choices.items()}
    return np.array([words.get(value, str(value)) for value in column.tolist()], object)
