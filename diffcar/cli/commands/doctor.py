"""`diffcar doctor`."""

import diffcar
from diffcar.cli.device import use_device
from diffcar.cli.flags import Changes, Device, Json, Plugins
from diffcar.cli.output import Output


def doctor(
    car: str,
    /,
    *,
    bands: str | None = None,
    plugin: Plugins = None,
    changes: Changes = None,
    device: Device = None,
    json: Json = False,
) -> int:
    """Find out why a car feels wrong, and what cures it.

    Parameters
    ----------
    car
        A car file or a bundled name.
    bands
        The bands that a remedy should keep green: a file or a bundled name. By default, the
        bundled bands of the car's name, if any.
    """
    use_device(device)
    output = Output(json)
    diffcar.use_cache()
    with output.waiting("Examining (the first run compiles)") as status:
        result = diffcar.diagnose(
            car, bands, changes=changes, plugins=plugin, on_stage=status.update
        )
    output.show(result)
    return 1 if result.symptoms else 0
