"""`write_report`: a result as one HTML file."""

from pathlib import Path
from typing import Protocol, runtime_checkable

from diffcar.base.errors import InputError
from diffcar.comparison import Comparison
from diffcar.explain import Sensitivity
from diffcar.io import Destination, Inputs, Source, user_path
from diffcar.io.files import typed_name
from diffcar.io.html.document import is_document
from diffcar.report.measurements import Measurements
from diffcar.report.page import page
from diffcar.tuning import Setup, maneuver_of
from diffcar.tuning.result import FitResult
from diffcar.tuning.run_battery import BatteryResult


@runtime_checkable
class HasPage(Protocol):
    """A result that makes its own report."""

    def report_page(self) -> str: ...

    def files(self) -> Inputs: ...


Reportable = FitResult | BatteryResult | Comparison | Sensitivity | HasPage


def write_report(result: Reportable, path: Source, *, replace: bool = False) -> Path:
    """Write the HTML report of a result, as `--report` does, and return the file's path.

    The page has no script and fetches nothing, so it opens offline.

    Args:
        result: That of `fit`, `run_battery`, `compare`, `sensitivity`, `identify` or `fastest_lap`.
        path: The file to write. An earlier report there is replaced.
    """
    sources = [result] if isinstance(result, HasPage) else _setups(result)
    inputs = [file for source in sources for file in source.files()]
    if isinstance(result, FitResult):
        inputs += [("tuned car's", result.out), ("fitted bands'", result.bands_out)]
    return check_report(path, replace, inputs, "the report").keep(report_page(result))


def check_report(
    path: Source, replace: bool, inputs: Inputs, label: str = "--report"
) -> Destination:
    """Where a report will go. Ask before the work begins, so that a refusal wastes none."""
    destination = Destination(user_path(path), replace, is_document)
    destination.check(inputs, label)
    return destination


def report_page(result: Reportable) -> str:
    if isinstance(result, HasPage):
        return result.report_page()
    setups = _setups(result)
    cars, last = [(setup.car, setup.bands) for setup in setups], setups[-1]
    if isinstance(result, Comparison):
        names = " against ".join(dict.fromkeys(setup.name for setup in reversed(setups)))
        return page(f"Diff of {names}", result.notes, Measurements(cars, last.only))
    source = last.car_path and typed_name(last.car_path, "cars")
    if isinstance(result, FitResult):
        notes = [f"{when}: {x}." for when, x in (("Before", source), ("After", result.out)) if x]
        driven = [maneuver_of(metric) for metric in result.metrics]
        measured = Measurements([*cars, (result.car, result.bands)], driven)
        return page(f"Fit of {last.name}", notes + last.notes(), measured, fit=result)
    notes = [f"Car: {source}.", *last.notes()] if source else last.notes()
    measured = Measurements(cars, last.only)
    if isinstance(result, Sensitivity):
        return page(f"Sensitivity of {last.name}", notes, measured, study=result)
    return page(f"Battery of {last.name}", notes, measured)


def _setups(result: Reportable) -> tuple[Setup, ...]:
    """The cars and the bands that a result was made from."""
    match result:
        case FitResult():
            return (result.before,)
        case Comparison():
            return result.setups
        case BatteryResult() | Sensitivity():
            return (result.setup,)
    raise InputError(
        f"a {type(result).__name__} has no report. "
        "Give the result of fit, run_battery, compare, sensitivity, identify or fastest_lap."
    )
