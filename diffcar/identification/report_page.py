"""The report of an identification: the log against the model."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from diffcar.identification import tables
from diffcar.identification.log_check import LogCheck
from diffcar.identification.logs.channels import CHANNELS
from diffcar.identification.scores import Prediction
from diffcar.io.html.chart import Line, chart
from diffcar.io.html.document import charts, document
from diffcar.io.html.markup import Html, fold, from_terminal, tag

if TYPE_CHECKING:
    from diffcar.identification.result import Identified

_MOST_STRETCHES = 10
_KEY = (
    "Held-out windows, which were not fitted. Black is the log, dashed gray the car before, and "
    "blue the car after. At the start of each window, the car is put back on the log."
)


def page(found: Identified) -> str:
    logs = [log.name for log in found.logs]
    remarks = [tag("p", line) for line in tables.remark_lines(found)]
    errors = tag("p", tables.errors_intro(found)), from_terminal(tables.errors_table(found))
    dials = tag("p", tables.DIALS_INTRO), from_terminal(tables.dials_table(found)), remarks
    setting = *tables.road_lines(found), *tables.pedal_lines(found)
    caveats = *tables.caveats(found), *tables.sensor_lines(found)
    sections = [
        ("Errors", (errors, [tag("p", x) for x in caveats])),
        ("Road and pedals", [tag("p", x) for x in setting]),
        ("Log against model", (tag("p", _KEY), _stretches(found.held_out, logs))),
        ("Dials", (dials, [tag("p", line) for line in tables.undetermined_lines(found)])),
    ]
    rough = sum(dial.is_rough for dial in found.dials.values())
    tally = (
        f"Dials: {len(found.dials) - rough} determined, {rough} rough, "
        f"{len(found.undetermined)} left alone."
    )
    cars = f"Before: {found.source}." + (f" After: {found.out}." if found.out else "")
    notes = [cars, *LogCheck(found.logs).parts()]
    return document(f"{found.name}, identified", tally, notes, sections)


def _stretches(held_out: Prediction, logs: Sequence[str]) -> Iterator[Html]:
    """Some, evenly spread, and the worst."""
    begins, ends = held_out.time_s[:, 0], held_out.time_s[:, -1]
    apart = (np.diff(held_out.log) != 0) | (begins[1:] > ends[:-1] + (ends - begins)[1:] / 2)
    stretches = np.split(np.arange(len(begins)), 1 + np.flatnonzero(apart))
    squares = np.nan_to_num(held_out.after - held_out.logged) ** 2
    shares = (squares.sum(axis=2) / (squares.sum(axis=(0, 2)) + 1e-30)).sum(axis=1)
    worst = int(np.argmax([shares[windows].mean() for windows in stretches]))
    shown = np.linspace(0, len(stretches) - 1, _MOST_STRETCHES).round().astype(int)
    for index in sorted({*shown.tolist(), worst}):
        windows = stretches[index]
        said = f"{logs[int(held_out.log[windows[0]])]}, from {begins[windows[0]]:.1f} s"
        remark = tag("span", "the worst") if index == worst and len(stretches) > 1 else None
        plotted = charts(_channel(held_out, windows, n) for n in range(len(held_out.channels)))
        yield fold((said, remark), plotted, is_open=index in (0, worst))


def _channel(held_out: Prediction, windows: np.ndarray, index: int) -> Html:
    name = held_out.channels[index]
    series = {"before": held_out.before, "logged": held_out.logged, "after": held_out.after}
    lines = [
        Line(held_out.time_s[window], values[window, index] / CHANNELS[name].size, style)
        for style, values in series.items()
        for window in windows
    ]
    return chart(", ".join(dict.fromkeys([name, CHANNELS[name].unit])), "time, s", lines)
