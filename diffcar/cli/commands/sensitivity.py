"""`diffcar sensitivity`."""

import diffcar
from diffcar.cli.device import use_device
from diffcar.cli.flags import Changes, Device, Json, Plugins, Replace, Report
from diffcar.cli.output import Output
from diffcar.cli.report import early_check, show


def sensitivity(
    car: str,
    /,
    *,
    bands: str | None = None,
    only: list[str] | None = None,
    free: list[str] | None = None,
    samples: int = 64,
    top: int = 5,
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
    output, target = Output(json), early_check(report, replace, [car], bands, plugin)
    diffcar.use_cache()
    with output.waiting("Measuring (the first run compiles)") as status:
        result = diffcar.sensitivity(
            car,
            bands,
            only=only,
            free=free,
            samples=samples,
            top=top,
            changes=changes,
            plugins=plugin,
            on_stage=status.update,
        )
    show(output, result, target)
    return 0
