"""`--report`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from diffcar.car.model import Car
from diffcar.cli.output import Output
from diffcar.io.html.document import is_document
from diffcar.io.outputs import Destination, Inputs
from diffcar.report.measurements import measure_cars
from diffcar.report.page import page
from diffcar.tuning.bands import Bands


def report_at(path: Path, replace: bool) -> Destination:
    return Destination(path, replace, is_document)


def check_report(report: Destination | None, files: Inputs) -> None:
    """Before the work begins."""
    if report:
        report.check(files, "--report")


def write_report(
    report: Destination | None,
    output: Output,
    title: str,
    notes: Sequence[str],
    cars: Sequence[tuple[Car, Bands]],
    only: Sequence[str],
    **more: Any,
) -> dict[str, str]:
    """What `--json` says of it."""
    if report is None:
        return {}
    with output.waiting("Driving for the report (the first one compiles)"):
        text = page(title, notes, measure_cars(cars, only or None), **more)
    return save_report(report, text, output)


def save_report(report: Destination, text: str, output: Output) -> dict[str, str]:
    path = report.keep(text)
    output.say(f"Saved the report as {path}.")
    return {"report": str(path)}
