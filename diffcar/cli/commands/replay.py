"""`diffcar replay`."""

from pathlib import Path

import diffcar
from diffcar.base.errors import InputError
from diffcar.cli.device import use_device
from diffcar.cli.flags import Changes, Json, OneCarDevice, Replace
from diffcar.cli.output import Output


def replay(
    file: str,
    /,
    *,
    update: bool = False,
    car: str | None = None,
    script: Path | None = None,
    track: str | None = None,
    speed_kmh: float | None = None,
    replace: Replace = False,
    changes: Changes = None,
    device: OneCarDevice = "cpu",
    json: Json = False,
) -> int:
    """Check that a car still drives as a golden replay says, or make one from a script.

    Parameters
    ----------
    file
        A replay file, or the name of a bundled car.
    update
        Accept a change: rewrite the checkpoints, and keep any --car and --set in the file.
    car
        Drive this car in place of the replay's own.
    script
        Make FILE anew from this input script, with --car.
    track
        For a new replay: a track file or a bundled name.
    speed_kmh
        For a new replay: speed at the start.
    """
    use_device(device)
    if script is None and (track is not None or speed_kmh is not None):
        raise InputError("--track and --speed-kmh go with --script. Else, edit the replay's file.")
    diffcar.use_cache()
    output = Output(json)
    with output.waiting("Driving (the first run compiles)"):
        if script is None:
            drive = diffcar.update_replay if update else diffcar.check_replay
            result = drive(file, car=car, changes=changes or ())
        elif car is None:
            raise InputError("--script makes a new replay, which needs a car. Add --car CAR.")
        else:
            result = diffcar.make_replay(
                file,
                car=car,
                script=script,
                track=track,
                speed_kmh=speed_kmh or 0.0,
                changes=changes or (),
                update=update,
                replace=replace,
            )
    output.show(result)
    return 0 if result.ok else 1
