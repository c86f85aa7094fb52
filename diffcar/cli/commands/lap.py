"""The command `lap`."""

import diffcar
from diffcar.cli import flags
from diffcar.cli.process import start


def lap(
    car: flags.CarName,
    /,
    *,
    track: str,
    out: flags.UserPath | None = None,
    report: flags.Report = None,
    replace: flags.Replace = False,
    changes: flags.DialChanges = (),
    device: flags.OneCarDevice = "cpu",
    json: flags.Json = False,
) -> int:
    """Find the line and the inputs of the fastest lap, and show them on a map.

    Args:
        track: A track file with a closed line, a CSV of a center line, or a bundled name such as
            tight or fast.
        out: Where to save the inputs, as a script that `run` and `drive` play.
    """
    output = start(device, json)
    from diffcar.io import find
    from diffcar.laps import lap_files
    from diffcar.report import check_report

    files = [*lap_files(find(car, "cars"), find(track, "tracks")), ("script", out)]
    page = report and check_report(report, replace, files)
    with output.waiting("Searching for the fastest lap (the first search compiles)"):
        result = diffcar.fastest_lap(car, track, changes=changes, out=out, replace=replace)
    output.show(result, page)
    return 1 if result.off_track_m else 0
