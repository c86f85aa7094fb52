"""`diffcar doctor`."""

from diffcar.cli.device import use_device
from diffcar.cli.flags import Changes, Device, Json, Plugins, all_at_home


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
    from diffcar.cli.doctor import doctor_command

    return doctor_command(car, bands, changes or [], json, plugins=all_at_home(plugin))
