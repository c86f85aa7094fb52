"""`diffcar sensitivity`."""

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


def sensitivity(
    car: str,
    /,
    *,
    bands: str | None = None,
    only: list[str] | None = None,
    free: list[str] | None = None,
    samples: int | None = None,
    top: int | None = None,
    report: Report = None,
    replace: Replace = False,
    plugin: Plugins = None,
    changes: Changes = None,
    device: Device = None,
    json: Json = False,
) -> int:
    """Show which dial moves which metric, and how far each can go.

    Parameters
    ----------
    car
        A car file or a bundled name.
    bands
        A bands file or a bundled name. By default, the bundled bands of the car's name, if any.
    only
        Study only this maneuver, which is much quicker. Repeats.
    free
        Let only these dials roam for the Sobol indices. Repeats. By default, those of a fit.
    samples
        Cars for each dial's Sobol indices: 64 by default, or 0 to leave them out.
    top
        How many dials to list for each metric: 5 by default.
    """
    use_device(device)
    from diffcar.cli.sensitivity import sensitivity_command

    return sensitivity_command(
        car, bands, only or [], changes or [], json, free=free, samples=samples, top=top,
        plugins=all_at_home(plugin), report=report_of(report, replace),
    )  # fmt: skip
