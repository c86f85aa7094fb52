"""`diffcar run`."""

from pathlib import Path

import diffcar
from diffcar.cli.device import use_device
from diffcar.cli.flags import Changes, Device, Json, Replace
from diffcar.cli.output import Output


def run(
    car: str,
    /,
    *,
    script: Path,
    out: Path,
    track: str | None = None,
    speed_kmh: float = 0.0,
    replace: Replace = False,
    changes: Changes = None,
    device: Device = None,
    json: Json = False,
) -> int:
    """Play an input script, and write the trace as CSV.

    Parameters
    ----------
    car
        A car file or a bundled name.
    script
        CSV with time_s, and inputs such as throttle, brake, handbrake, steer, selector, shift_up.
    out
        Where to write the trace.
    track
        A track file or a bundled name: pad, slope, trail or city. The car starts on its line.
    speed_kmh
        Speed at the start.
    """
    use_device(device)
    diffcar.use_cache()
    output = Output(json)
    with output.waiting("Driving (the first run compiles)"):
        trace = diffcar.run_script(
            car,
            script,
            track=track,
            speed_kmh=speed_kmh,
            changes=changes or (),
            out=out,
            replace=replace,
        )
    output.show(trace)
    return 0
