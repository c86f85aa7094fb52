"""`diffcar diff`."""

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
    from diffcar.cli.diff import diff_command

    return diff_command(
        (before, after), bands, only or [], changes or [], json,
        plugins=all_at_home(plugin), report=report_of(report, replace),
    )  # fmt: skip
