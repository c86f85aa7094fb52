"""`--report`. The library is imported late, so that `--help` is instant."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from diffcar.cli.output import Output
from diffcar.io.outputs import Destination


def early_check(
    path: Path | None,
    replace: bool,
    cars: Sequence[str],
    bands: str | None,
    plugins: Sequence[Path] | None,
) -> Destination | None:
    """Where the report on these cars will go, if one is asked for."""
    if path is None:
        return None
    from diffcar.report import check_report
    from diffcar.tuning.car_setup import load_setup

    *others, last = cars
    setups = [*map(load_setup, others), load_setup(last, bands, plugins=plugins, own_bands=True)]
    return check_report(path, replace, [file for setup in setups for file in setup.files()])


def show(output: Output, result: Any, report: Destination | None) -> None:
    output.say(*result.parts())
    output.result(result.as_json() | save_report(output, result, report))


def save_report(output: Output, result: Any, report: Destination | None) -> dict[str, str]:
    """Gives what `--json` says of it."""
    if report is None:
        return {}
    from diffcar.report import report_page

    with output.waiting("Driving for the report (the first one compiles)"):
        path = report.keep(report_page(result))
    output.say(f"Saved the report as {path}.")
    return {"report": str(path)}
