"""`diffcar battery`."""

from diffcar.cli.device import use_device
from diffcar.cli.flags import (
    Changes,
    Device,
    Json,
    Plugins,
    Replace,
    Report,
    all_at_home,
    report_of,
)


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
    from diffcar.cli.battery import battery_command

    return battery_command(
        car, bands, only or [], changes or [], json,
        plugins=all_at_home(plugin), report=report_of(report, replace),
    )  # fmt: skip
