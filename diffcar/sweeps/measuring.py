"""Runs the battery on a range of variants, and turns the results into the output's columns."""

import functools
import itertools
from collections.abc import Sequence

import numpy as np

from diffcar.battery.batched import BatchedBattery
from diffcar.car.build import plain_dials
from diffcar.io.column_table import Columns
from diffcar.sweeps.layout import Layout, Variable
from diffcar.sweeps.variants import Variants
from diffcar.tuning.bands import Band, maneuver_of, relative_limit


class Sweep:
    """Measures variants. The result of each is a row of `width` numbers.

    A row has each metric, or NaN for none. Then it has a 1 for each maneuver that did not finish,
    and last the reference car's value for each relative band.
    """

    def __init__(self, layout: Layout, variants: Variants) -> None:
        self.layout, self.variants = layout, variants
        runs = layout.maneuvers
        self.metrics = [f"{name}.{key}" for name, run in runs.items() for key in run.metrics]
        self._relative = [band for band in layout.bands.bands if band.relative_to is not None]
        self.width = len(self.metrics) + len(runs) + len(self._relative)

    @functools.cached_property
    def battery(self) -> BatchedBattery:
        return BatchedBattery(self.layout.dials, self.layout.bands.world, self.layout.maneuvers)

    @functools.cached_property
    def _references(self) -> list["_ReferenceCar"]:
        return [_ReferenceCar(band, self.layout) for band in self._relative]

    def measure(self, start: int, stop: int) -> np.ndarray:
        rows = self.layout.rows(self.variants.variables, self.variants.values(start, stop))
        own = _results(self.battery, rows).values()
        return np.stack([*own, *(other.values(rows) for other in self._references)], axis=1)

    def columns(self, start: int, results: np.ndarray) -> Columns:
        """The rows of the output from `start` on."""
        stop, runs = start + len(results), list(self.layout.maneuvers)
        columns: Columns = {"index": np.arange(start, stop)}
        for name, labels in self.variants.labels.items():
            columns[name] = np.array(labels[start:stop], object)
        values = self.variants.values(start, stop)
        for variable, column in zip(self.variants.variables, values.T, strict=True):
            columns[variable.path] = _in_words(variable, column) if variable.in_words else column
        columns |= dict(zip(self.metrics, results.T, strict=False))
        flags, others = np.split(results[:, len(self.metrics) :], [len(runs)], axis=1)
        columns["unfinished"], theirs = _listed(runs, flags != 0), iter(others.T)

        def is_red(band: Band) -> np.ndarray:
            ends, value = (band.low, band.high), columns[band.metric]
            if band.relative_to is not None:
                other = next(theirs)
                ends = [relative_limit(x, other) if np.isfinite(x) else x for x in ends]
            inside = (value >= ends[0]) & (value <= ends[1])
            return (flags[:, runs.index(maneuver_of(band.metric))] != 0) | ~inside

        if bands := self.layout.bands.bands:
            red = np.stack([*map(is_red, bands)], axis=1)
            columns["ok"] = red.sum(axis=1) == 0
            columns["red"] = _listed([band.metric for band in bands], red)
        return columns


class _ReferenceCar:
    """The car that a relative band refers to, in the world and maneuver of each row of a sweep."""

    def __init__(self, band: Band, swept: Layout) -> None:
        assert band.relative_to is not None
        self._metric = band.metric
        self._layout = own = Layout(
            plain_dials(band.relative_to), swept.bands, [maneuver_of(band.metric)]
        )
        self._battery = BatchedBattery(own.dials, own.bands.world, own.maneuvers)
        self._varied = [own.variable(path) for path in own.settings]
        self._slots = [swept.variable(path).slots[0] for path in own.settings]

    def values(self, rows: np.ndarray) -> np.ndarray:
        settings, which = np.unique(rows[:, self._slots], axis=0, return_inverse=True)
        found = _results(self._battery, self._layout.rows(self._varied, settings))
        return found[self._metric][which.ravel()]


def _results(battery: BatchedBattery, rows: np.ndarray) -> Columns:
    """By the rules of `read_verdict`, for many cars at once."""
    found = dict(zip(battery.columns, battery.values(rows).T, strict=True))
    metrics, unfinished = {}, {}
    for name, maneuver in battery.maneuvers.items():
        own = {key: found[f"{name}.{key}"] for key in maneuver.metrics}
        shortfall = found[f"{name}.shortfall"]
        finite = np.isfinite([*own.values(), shortfall]).all(axis=0)
        finished = finite & (found[f"{name}.rolled"] == 0) & (shortfall <= 0)
        for key, values in own.items():
            counts = finished | (finite & maneuver.metrics[key].count & (values > 0))
            metrics[f"{name}.{key}"] = np.where(counts, values, np.nan)
        unfinished[name] = ~finished
    return metrics | unfinished


def _listed(names: Sequence[str], chosen: np.ndarray) -> np.ndarray:
    return np.array([" ".join(itertools.compress(names, row)) for row in chosen.tolist()], object)


def _in_words(variable: Variable, column: np.ndarray) -> np.ndarray:
    words = {number: word for word, number in variable.spec.choices.items()}
    return np.array([words.get(value, str(value)) for value in column.tolist()], object)
