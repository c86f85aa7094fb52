"""`diffcar replay`."""

from pathlib import Path

from diffcar.base.errors import InputError
from diffcar.cli.device import use_device
from diffcar.cli.flags import Changes, Json, OneCarDevice, Replace, at_home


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
    from diffcar.cli.replay import new_replay_command, replay_command

    if script is not None:
        return new_replay_command(
            at_home(Path(file)), car, at_home(script), track, speed_kmh or 0.0, changes or [],
            json, update=update, replace=replace,
        )  # fmt: skip
    if track is not None or speed_kmh is not None:
        raise InputError("--track and --speed-kmh go with --script. Else, edit the replay's file.")
    return replay_command(file, car, changes or [], json, update=update)
