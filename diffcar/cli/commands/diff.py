"""`diffcar diff`."""

import diffcar
from diffcar.cli.device import use_device
from diffcar.cli.flags import Changes, Device, Json, Plugins, Replace, Report
from diffcar.cli.output import Output
from diffcar.cli.report import early_check, show


def diff(
    before: str,
    after: str,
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
    """Show what differs between two cars, in dials and in metrics.

    Parameters
    ----------
    before
        A car file or a bundled name.
    after
        Another, or the same one. A dial that --set names changes in this car alone.
    bands
        A bands file or a bundled name. By default, the bundled bands of the second car's name.
    only
        Run only this maneuver. Repeats.
    """
    use_device(device)
    output, target = Output(json), early_check(report, replace, [before, after], bands, plugin)
    diffcar.use_cache()
    with output.waiting("Measuring (the first run compiles)"):
        result = diffcar.compare(before, after, bands, only=only, changes=changes, plugins=plugin)
    show(output, result, target)
    return 0
