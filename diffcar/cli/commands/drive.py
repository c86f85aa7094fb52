"""`diffcar drive`."""

from pathlib import Path

from diffcar.cli.device import use_device
from diffcar.cli.flags import Changes, Json, OneCarDevice, Plugins, Replace, all_at_home, at_home


def drive(
    car: str,
    /,
    *,
    bands: str | None = None,
    track: str = "pad",
    against: str | None = None,
    out: Path | None = None,
    bands_out: Path | None = None,
    record: Path | None = None,
    replace: Replace = False,
    port: int | None = None,
    no_browser: bool = False,
    plugin: Plugins = None,
    changes: Changes = None,
    device: OneCarDevice = "cpu",
    json: Json = False,
) -> int:
    """Drive the car in a browser, and tune it by its dials or by its bands.

    Parameters
    ----------
    car
        A car file, a recipe file, or a bundled name.
    bands
        A bands file or a bundled name. By default, the bundled bands of the car's name, if any.
    track
        A track file or a bundled name: pad (the default), slope, trail or city.
    against
        Car A, which is also the ghost. By default NAME for NAME-tuned, and else CAR as opened.
    out
        Where Save writes the car. Without it, the browser downloads the file.
    bands_out
        The same for the bands, once one has been dragged.
    record
        The same for a recorded drive, which is a golden replay.
    port
        The port on 127.0.0.1. By default 8750, or any free one if that is taken.
    no_browser
        Only print the address.
    """
    use_device(device)
    from diffcar.live.drive import drive_command

    return drive_command(
        car, bands, track, against, changes or [], json,
        outputs=[path and at_home(path) for path in (out, bands_out, record)],
        plugins=all_at_home(plugin), port=port, browse=not no_browser, replace=replace,
    )  # fmt: skip
