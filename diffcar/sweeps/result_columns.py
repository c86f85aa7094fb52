"""Runs the battery on a range of variants, and turns the results into the output's columns."""

import itertools
from collections.abc import Sequence

import numpy as np

from diffcar.car import plain_dials
from diffcar.io.display import Columns
from diffcar.sweeps.layout import Layout, Variable, Variants
from diffcar.tuning import Band, maneuver_of
from diffcar.tuning.bands import relative_limit
from diffcar.tuning.verdict import read_run


class Sweep:
    """Measures variants. The result of each is a row of numbers.

    A row has each metric, or NaN for none. Then it has a 1 for each maneuver that did not finish,
    and last the reference car's value for each relative band.
    """

    def __init__(self, layout: Layout, variants: Variants) -> None:
        self.layout, self.variants = layout, variants
        runs = layout.maneuvers
        self.metrics = [f"{name}.{key}" for name, run in runs.items() for key in run.metrics]
        # The metric of each relative band, and the car that it refers to.
        self.references = [
            (band.metric, Layout(plain_dials(car), layout.bands, [maneuver_of(band.metric)]))
            for band in layout.bands.bands
            if (car := band.relative_to) is not None
        ]

    def measure(self, start: int, stop: int) -> np.ndarray:
        rows = self.layout.rows(self.variants.variables, self.variants.values(start, stop))
        own = _results(self.layout, rows).values()
        others = (self._reference_values(*each, rows) for each in self.references)
        return np.stack([*own, *others], axis=1)

    def _reference_values(self, metric: str, reference: Layout, rows: np.ndarray) -> np.ndarray:
        """Of the car that a relative band refers to, in the world and maneuver of each row."""
        slots = [self.layout.variable(path).slots[0] for path in reference.settings]
        settings, which = np.unique(rows[:, slots], axis=0, return_inverse=True)
        varied = [reference.variable(path) for path in reference.settings]
        return _results(reference, reference.rows(varied, settings))[metric][which.ravel()]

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


def _results(layout: Layout, rows: np.ndarray) -> Columns:
    found = dict(zip(layout.battery.columns, layout.battery.values(rows).T, strict=True))
    metrics, unfinished = {}, {}
    for name, maneuver in layout.maneuvers.items():
        own, _, finished = read_run(name, maneuver, found)
        metrics |= own
        unfinished[name] = ~finished
    return metrics | unfinished


def _listed(names: Sequence[str], chosen: np.ndarray) -> np.ndarray:
    return np.array([" ".join(itertools.compress(names, row)) for row in chosen.tolist()], object)


def _in_words(variable: Variable, column: np.ndarray) -> np.ndarray:
    words = {number: word for word, number in variable.spec.choices.items()}
    return np.array([words.get(value, str(value)) for value in column.tolist()], object)
