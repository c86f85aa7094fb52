"""The commands that drive a car by hand or by a script: `run`, `drive` and `replay`."""

import signal
import sys
from pathlib import Path

import diffcar
from diffcar.base.errors import InputError
from diffcar.cli import flags
from diffcar.cli.main import STOP_SIGNALS
from diffcar.cli.output import note
from diffcar.cli.process import start


def run(
    car: flags.CarName,
    /,
    *,
    script: Path,
    out: Path,
    track: str | None = None,
    speed_kmh: float | None = None,
    replace: flags.Replace = False,
    changes: flags.Changes = (),
    device: flags.Device = None,
    json: flags.Json = False,
) -> None:
    """Play an input script, and write the trace as CSV.

    Args:
        script: CSV with time_s, and inputs such as throttle, brake, handbrake, steer, selector,
            shift_up. It may be a trace, such as the log of a drive in a game.
        out: Where to write the trace.
        track: A track file, a CSV of a circuit, or a bundled name: pad, slope, trail, city, tight
            or fast. The car starts on its line.
        speed_kmh: Speed at the start. By default 0, or the script's own.
    """
    output = start(device, json)
    with output.waiting("Driving (the first run compiles)"):
        trace = diffcar.run_script(
            car, script, track=track, speed_kmh=speed_kmh, changes=changes, out=out, replace=replace
        )
    output.show(trace)


def drive(
    car: str,
    /,
    *,
    bands: str | None = None,
    track: str | None = None,
    script: Path | None = None,
    speed_kmh: float | None = None,
    against: str | None = None,
    solid: bool = False,
    out: flags.UserPath | None = None,
    bands_out: flags.UserPath | None = None,
    record: flags.UserPath | None = None,
    export: flags.UserPath | None = None,
    replace: flags.Replace = False,
    port: int | None = None,
    no_browser: bool = False,
    plugin: flags.Plugins = (),
    changes: flags.Changes = (),
    device: flags.OneCarDevice = "cpu",
    json: flags.Json = False,
) -> None:
    """Drive the car in a browser, and tune it by its dials or by its bands.

    Args:
        car: A car file, a recipe file, or a bundled name.
        bands: A bands file or a bundled name. By default, the bundled bands of the car's name, if
            any.
        track: A track file, a CSV of a circuit, or a bundled name: pad (the default), slope, trail,
            city, tight or fast.
        script: An input script to watch, as `run` plays it.
        speed_kmh: Speed at the script's start. By default 0, or the script's own.
        against: Car A, which is also the ghost. By default NAME for NAME-tuned, and else CAR as
            opened.
        solid: Make car A a rival that drives itself, and that you can hit.
        out: Where Save writes the car. Without it, the browser downloads the file.
        bands_out: The same for the bands, which are downloaded only if one has changed.
        record: The same for a recorded drive, which is a golden replay.
        export: A JSON file for a running game to load, which gets the tuned car at each change.
        port: The port on 127.0.0.1. By default 8750, or any free one if that is taken.
        no_browser: Only print the address.
    """
    output = start(device, json)
    page = diffcar.drive(
        car,
        bands=bands,
        track=track,
        script=script,
        speed_kmh=speed_kmh,
        against=against,
        solid=solid,
        out=out,
        bands_out=bands_out,
        record=record,
        export=export,
        replace=replace,
        port=port,
        browser=not no_browser,
        changes=changes,
        plugins=plugin,
    )
    # So that a second Ctrl-C cannot cut the saving short.
    for number in (signal.SIGINT, *STOP_SIGNALS):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda *_: page.request_stop())
    output.show(page)
    sys.stdout.flush()
    for line in page.wait():
        note(line)


def replay(
    file: str,
    /,
    *,
    update: bool = False,
    car: str | None = None,
    script: Path | None = None,
    track: str | None = None,
    speed_kmh: float | None = None,
    replace: flags.Replace = False,
    changes: flags.Changes = (),
    device: flags.OneCarDevice = "cpu",
    json: flags.Json = False,
) -> int:
    """Check that a car still drives as a golden replay says, or make one from a script.

    Args:
        file: A replay file, or the name of a bundled car.
        update: Accept a change: rewrite the checkpoints, and keep any --car and --set in the file.
        car: Drive this car in place of the replay's own.
        script: Make FILE anew from this input script, with --car.
        track: For a new replay: a track file, a CSV of a circuit, or a bundled name.
        speed_kmh: For a new replay: speed at the start.
    """
    output = start(device, json)
    if script is None and (track is not None or speed_kmh is not None):
        raise InputError("--track and --speed-kmh go with --script. Else, edit the replay's file.")
    with output.waiting("Driving (the first run compiles)"):
        if script is None:
            play = diffcar.update_replay if update else diffcar.check_replay
            result = play(file, car=car, changes=changes)
        elif car is None:
            raise InputError("--script makes a new replay, which needs a car. Add --car CAR.")
        else:
            result = diffcar.make_replay(
                file,
                car=car,
                script=script,
                track=track,
                speed_kmh=speed_kmh,
                changes=changes,
                update=update,
                replace=replace,
            )
    output.show(result)
    return 0 if result.ok else 1
