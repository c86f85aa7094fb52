"""Cars and results as tables, in a notebook."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from diffcar.base.dial import plain
from diffcar.car.model import Car
from diffcar.car.paths import DIALS, leaves
from diffcar.car.tables import changes_table, value_text
from diffcar.explain.sensitivity import Sensitivity
from diffcar.explain.tables import effects_table
from diffcar.io.html.markup import Html, fold, from_terminal, grid, join, tag
from diffcar.tuning.bands import Bands, maneuver_of
from diffcar.tuning.fit_tables import (
    conditions_table,
    conflict_lines,
    guard_lines,
    side_effects_table,
)
from diffcar.tuning.result import FitResult
from diffcar.tuning.verdict import Verdict
from diffcar.tuning.verdict_tables import limits_text, verdict_table

_OPEN_METRICS = 3


def car_html(car: Car) -> Html:
    """Also of stacked cars, as each dial's range, and of a gradient, so nothing is checked."""
    values, stack = leaves(car), np.shape(car.chassis.mass_kg)

    def text(name: str) -> str:
        value = np.asarray(values[name])
        if not np.isfinite(value).all():
            return "no finite number"
        each = value.reshape(-1, *value.shape[len(stack) :])
        if (each != each[0]).any():
            return f"{value.min():g} to {value.max():g}"
        return value_text(DIALS[name], plain(each[0]))

    tables = []
    for table, names in itertools.groupby(DIALS, lambda name: name.partition(".")[0]):
        rows = [[name, text(name), DIALS[name].unit, DIALS[name].meaning] for name in names]
        content = grid(["dial", "value", "unit", "meaning"], rows, (1,))
        tables.append(fold(table, content, is_open=not tables))
    return join(tag("p", f"{' × '.join(map(str, stack))} cars") if stack else None, tables)


def bands_html(bands: Bands) -> Html:
    rows = [
        [
            band.metric,
            limits_text(band) + (" times another car's" if band.relative_to else ""),
            bands.maneuvers[maneuver_of(band.metric)].metrics[band.metric.split(".")[-1]].meaning,
        ]
        for band in bands.bands
    ]
    return grid(["metric", "band", "meaning"], rows, ())


def fit_html(result: FitResult) -> Html:
    bands = tuple(result.bands.bands)
    unfinished = {maneuver_of(name): "" for name, value in result.metrics.items() if value is None}
    verdict = Verdict(metrics=result.metrics, unfinished=unfinished, bands=bands)
    green = len(bands) - len(result.red)
    return join(
        tag("p", f"Green: {green} of {len(bands)} bands, after {result.iterations} steps."),
        from_terminal(verdict_table(verdict, everything=False)),
        from_terminal(conditions_table(result)) if result.conditions else None,
        from_terminal(changes_table(result.changed, result.at_bound)) if result.changed else None,
        from_terminal(side_effects_table(result.side_effects)) if result.side_effects else None,
        (tag("p", line) for line in guard_lines(result.broken_guards)),
        (tag("p", " ".join(conflict_lines(conflict, bands))) for conflict in result.conflicts),
    )


def sensitivity_html(study: Sensitivity) -> Html:
    return join(
        fold(metric, from_terminal(effects_table(study, metric)), is_open=place < _OPEN_METRICS)
        for place, metric in enumerate(study.effects)
    )


def show_as_tables() -> None:
    """From here, because the classes lie in layers that know nothing of views."""
    views: dict[Any, Callable[[Any], Html]] = {
        Car: car_html,
        Bands: bands_html,
        FitResult: fit_html,
        Sensitivity: sensitivity_html,
    }
    for kind, view in views.items():
        kind._repr_html_ = view
