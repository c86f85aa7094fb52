"""`diffcar drive`."""

import contextlib
import signal
import sys

import diffcar
from diffcar.cli.device import use_device
from diffcar.cli.flags import Changes, Json, OneCarDevice, Plugins, Replace, UserPath
from diffcar.cli.output import Output
from diffcar.cli.shell import STOP_SIGNALS


def drive(
    car: str,
    /,
    *,
    bands: str | None = None,
    track: str = "pad",
    against: str | None = None,
    out: UserPath | None = None,
    bands_out: UserPath | None = None,
    record: UserPath | None = None,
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
    diffcar.use_cache()
    page = diffcar.drive(
        car,
        bands=bands,
        track=track,
        against=against,
        out=out,
        bands_out=bands_out,
        record=record,
        replace=replace,
        port=port,
        browser=not no_browser,
        changes=changes or (),
        plugins=plugin or (),
    )
    # So that a second Ctrl-C cannot cut the saving short.
    for number in (signal.SIGINT, *STOP_SIGNALS):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda *_: page.request_stop())
    Output(json).show(page)
    sys.stdout.flush()
    unsaved = page.wait()
    with contextlib.suppress(OSError):  # The terminal has closed.
        print(*unsaved, sep="\n", end="\n" * bool(unsaved), file=sys.stderr, flush=True)
    return 0
