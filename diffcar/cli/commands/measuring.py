"""The commands that measure a car: `battery`, `sensitivity`, `doctor` and `diff`."""

from collections.abc import Sequence
from pathlib import Path

import diffcar
from diffcar.cli import flags
from diffcar.io import Destination

_MEASURING = "Measuring (the first run compiles)"


def battery(
    car: flags.CarName,
    /,
    *,
    bands: str | None = None,
    only: flags.Only = None,
    report: flags.Report = None,
    replace: flags.Replace = False,
    shared: flags.Shared = flags.Shared(),
) -> int:
    """Measure a car, and compare it with its bands.

    Args:
        bands: A bands file or a bundled name. Without it, the car is only measured.
    """
    output = shared.start()
    page = report and _check_report(report, replace, [car], bands, shared)
    with output.waiting(_MEASURING):
        result = diffcar.run_battery(car, bands, only=only, **shared.keywords())
    output.show(result, page)
    return 0 if result.ok else 1


def sensitivity(
    car: flags.CarName,
    /,
    *,
    bands: str | None = None,
    only: list[str] | None = None,
    free: list[str] | None = None,
    samples: int = 64,
    top: int = 5,
    report: flags.Report = None,
    replace: flags.Replace = False,
    shared: flags.Shared = flags.Shared(),
) -> None:
    """Show which dial moves which metric, and how far each can go.

    Args:
        bands: A bands file or a bundled name. By default, the bundled bands of the car's name, if
            any.
        only: Study only this maneuver, which is much quicker. Repeats.
        free: Let only these dials roam for the Sobol indices. Repeats. By default, those of a fit.
        samples: Cars for each dial's Sobol indices: 64 by default, or 0 to leave them out.
        top: How many dials to list for each metric: 5 by default.
    """
    output = shared.start()
    page = report and _check_report(report, replace, [car], bands, shared)
    with output.waiting(_MEASURING) as status:
        result = diffcar.sensitivity(
            car,
            bands,
            only=only,
            free=free,
            samples=samples,
            top=top,
            on_stage=status.update,
            **shared.keywords(),
        )
    output.show(result, page)


def doctor(
    car: flags.CarName, /, *, bands: str | None = None, shared: flags.Shared = flags.Shared()
) -> int:
    """Find out why a car feels wrong, and what cures it.

    Args:
        bands: The bands that a remedy should keep green: a file or a bundled name. By default, the
            bundled bands of the car's name, if any.
    """
    output = shared.start()
    with output.waiting("Examining (the first run compiles)") as status:
        result = diffcar.diagnose(car, bands, on_stage=status.update, **shared.keywords())
    output.show(result)
    return 1 if result.symptoms else 0


def diff(
    before: flags.CarName,
    after: str,
    /,
    *,
    bands: str | None = None,
    only: flags.Only = None,
    report: flags.Report = None,
    replace: flags.Replace = False,
    shared: flags.Shared = flags.Shared(),
) -> None:
    """Show what differs between two cars, in dials and in metrics.

    Args:
        after: Another, or the same one. A dial that --set names changes in this car alone.
        bands: A bands file or a bundled name. By default, the bundled bands of the second car's
            name.
    """
    output = shared.start()
    page = report and _check_report(report, replace, [before, after], bands, shared)
    with output.waiting(_MEASURING):
        result = diffcar.compare(before, after, bands, only=only, **shared.keywords())
    output.show(result, page)


def _check_report(
    path: Path, replace: bool, cars: Sequence[str], bands: str | None, shared: flags.Shared
) -> Destination:
    """Where the report on these cars will go."""
    from diffcar.report import check_report
    from diffcar.tuning.car_setup import load_setup

    *others, last = cars
    setups = [load_setup(car) for car in others]
    setups.append(load_setup(last, bands, plugins=shared.plugin, own_bands=True))
    return check_report(path, replace, [file for setup in setups for file in setup.files()])
