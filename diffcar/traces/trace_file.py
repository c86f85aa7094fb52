"""Traces: CSV with a row per tick."""

import csv
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from diffcar.base.errors import InputError
from diffcar.io.column_table import Columns
from diffcar.io.outputs import Destination
from diffcar.physics.controls.inputs import LETTERS, REQUESTS
from diffcar.physics.observe import COLUMNS

_WHOLE = ("gear", *REQUESTS, "manual")
_LAST_IN_ALL = "gap_rr_m"


def is_trace(text: str) -> bool:
    """Later releases add columns at the end. A header with any of the user's own is no trace's."""
    header = text.partition("\n")[0].split(",")
    return _LAST_IN_ALL in header and header == list(COLUMNS)[: len(header)]


def trace_columns(played: Iterable[Columns], tick_hz: float, out: Path | None) -> Iterator[Columns]:
    """As a file has them: exact times, whole numbers for gears and letters for the selector."""
    done = 0
    for stretch in played:
        times = (done + 1 + np.arange(len(stretch["time_s"]))) / tick_hz
        finite = np.isfinite([stretch[name] for name in COLUMNS]).all(axis=0)
        if not finite.all():
            unsaved = f", so {out} was not written" if out else ""
            raise InputError(
                f"the simulation diverged at {times[~finite][0]:g} s{unsaved}. "
                "Raise world.tick_hz, or soften the car."
            )
        # Adding zero turns -0.0 into 0.0.
        columns = {name: stretch[name] + 0 for name in COLUMNS}
        columns["time_s"] = times.round(9)
        columns |= {name: stretch[name].round().astype(int) for name in _WHOLE}
        columns["selector"] = np.array([LETTERS[value] for value in stretch["selector"].tolist()])
        yield columns
        done += len(times)


def write_trace(out: Destination, stretches: Iterable[Columns]) -> None:
    with out.writing() as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(COLUMNS)
        for columns in stretches:
            writer.writerows(zip(*(x.astype(str).tolist() for x in columns.values()), strict=True))
