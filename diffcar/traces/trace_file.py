"""Traces: CSV with a row per tick."""

import csv
from collections.abc import Iterable, Mapping

import numpy as np

from diffcar.base.errors import InputError
from diffcar.io.outputs import Destination
from diffcar.physics.controls.inputs import LETTERS, REQUESTS
from diffcar.physics.observe import COLUMNS

_WHOLE = ("gear", *REQUESTS, "manual")
_LAST_IN_ALL = "gap_rr_m"


def is_trace(text: str) -> bool:
    """Later releases add columns at the end. A header with any of the user's own is no trace's."""
    header = text.partition("\n")[0].split(",")
    return _LAST_IN_ALL in header and header == list(COLUMNS)[: len(header)]


def write_trace(
    out: Destination, stretches: Iterable[Mapping[str, np.ndarray]], tick_hz: float
) -> None:
    with out.writing() as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(COLUMNS)
        done = 0
        for stretch in stretches:
            times = (done + 1 + np.arange(len(stretch["time_s"]))) / tick_hz
            finite = np.isfinite([stretch[name] for name in COLUMNS]).all(axis=0)
            if not finite.all():
                raise InputError(
                    f"the simulation diverged at {times[~finite][0]:g} s, so {out.path} was not "
                    "written. Raise world.tick_hz, or soften the car."
                )
            # Adding zero turns -0.0 into 0.0.
            text = {name: (stretch[name] + 0).astype(str) for name in COLUMNS}
            text["time_s"] = times.round(9).astype(str)
            text |= {name: stretch[name].round().astype(int).astype(str) for name in _WHOLE}
            text["selector"] = np.array([LETTERS[value] for value in stretch["selector"].tolist()])
            writer.writerows(zip(*(text[name].tolist() for name in COLUMNS), strict=True))
            done += len(times)
