"""`diffcar run`."""

from pathlib import Path

from diffcar.cli.device import use_device
from diffcar.cli.flags import Changes, Device, Json, Replace, at_home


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
    from diffcar.cli.run import run_command

    script, out = at_home(script), at_home(out)
    return run_command(car, script, track, out, speed_kmh, changes or [], json, replace=replace)
