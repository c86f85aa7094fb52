"""`diffcar battery`."""

import diffcar
from diffcar.cli.device import use_device
from diffcar.cli.flags import Changes, Device, Json, Plugins, Replace, Report
from diffcar.cli.output import Output
from diffcar.cli.report import early_check, show


def battery(
    car: str,
    /,
    *,
    bands: str | None = None,
    only: list[str] | None = None,
    report: Report = None,
    replace: Replace = False,
    plugin: Plugins = None,
    changes: Changes = None,
    device: Device = None,
    json: Json = False,
) -> int:
    """Measure a car, and compare it with its bands.

    Parameters
    ----------
    car
        A car file or a bundled name.
    bands
        A bands file or a bundled name. Without it, the car is only measured.
    only
        Run only this maneuver. Repeats.
    """
    use_device(device)
    output, target = Output(json), early_check(report, replace, [car], bands, plugin)
    diffcar.use_cache()
    with output.waiting("Measuring (the first run compiles)"):
        result = diffcar.run_battery(car, bands, only=only, changes=changes, plugins=plugin)
    show(output, result, target)
    return 0 if result.ok else 1
