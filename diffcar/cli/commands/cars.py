"""The commands that make, list and export a car: `new`, `identify`, `export` and `dials`."""

import glob
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import diffcar
from diffcar.base.errors import InputError
from diffcar.cli import flags
from diffcar.cli.output import WARNED, Output
from diffcar.cli.process import start
from diffcar.io.shell import command_line


def new(
    sheet: str,
    /,
    *,
    out: flags.UserPath,
    torque_curve: flags.UserPath | None = None,
    column: Sequence[str] = (),
    replace: flags.Replace = False,
    changes: flags.DialChanges = (),
    json: flags.Json = False,
) -> None:
    """Make a car from a spec sheet, and bands and a recipe from its test results.

    Args:
        sheet: A spec sheet, or a bundled one: 370z, mustang or mx5.
        out: Where to save the car. The bands and the recipe go beside it, as -bands.toml and
            -fit.toml.
        torque_curve: A dyno's CSV or an Assetto Corsa .lut, in place of the sheet's curve.
        column: NAME=COLUMN:UNIT: where the curve's file has its rpm, torque or power. Repeats.
    """
    made = diffcar.car_from_sheet(sheet, torque_curve=torque_curve, columns=column, changes=changes)
    files, output = [str(file) for file in made.save(out, replace=replace)], Output(json)
    bands, recipe = files[1:] or (None, None)
    step = command_line(["diffcar", *(["fit", recipe] if recipe else ["battery", out])])
    output.show(made, out=str(out), bands_out=bands, recipe_out=recipe, next=step)
    output.say(f"Saved {', '.join(files)}.")
    output.say(f"To {'fit it to its test results' if recipe else 'measure it'}: {step}")


def identify(
    car: str,
    /,
    *logs: flags.UserPath,
    out: flags.UserPath | None = None,
    column: Sequence[str] = (),
    steering_ratio: float | None = None,
    rate_hz: float | None = None,
    check: bool = False,
    free: flags.Free = None,
    fix: flags.Fix = (),
    window_s: float | None = None,
    report: flags.Report = None,
    replace: flags.Replace = False,
    changes: flags.DialChanges = (),
    device: flags.Device = None,
    json: flags.Json = False,
) -> int:
    """Fit a car's dials to recordings, so that the logged inputs give the logged motion.

    Args:
        car: The car to start from: a file or a bundled name. Its mass and sizes should be right.
        logs: One or more tables with the time, a speed, the pedals, and any other channels.
        out: Where to save the car.
        column: CHANNEL=COLUMN:UNIT, as in speed=GPS2:km/h, speed=:mph, yaw_rate=-Gyro or roll=none.
            Repeats.
        steering_ratio: The steering wheel's angle over the front wheels', for a log of the first.
        rate_hz: Rows a second, for a log with no time.
        check: Only read the logs, and say what is in them.
        window_s: How far ahead the model must predict: 2 s by default.
    """
    output = start(device, json)
    from diffcar.report import check_report
    from diffcar.tuning.car_setup import changed_car
    from diffcar.tuning.overrides import Changes

    paths = [path for log in logs for path in _matching(log)]
    if not paths:
        raise InputError("there is no log. Write: diffcar identify CAR LOG... --out FILE.")
    car_path = changed_car(car, Changes.parse(changes))[2]
    reading = {"columns": column, "steering_ratio": steering_ratio, "rate_hz": rate_hz}
    if check:
        with output.waiting("Reading"):
            read = diffcar.check_logs(paths, **reading)
        output.show(read, warnings=WARNED)
        return 0
    if not out:
        raise InputError("--out is missing. Say where to save the car, or add --check.")
    files = [*(("log", path) for path in paths), ("car", car_path), ("identified car's", out)]
    page = report and check_report(report, replace, files)
    with output.waiting("Identifying (the first run compiles)"):
        found = diffcar.identify(
            car,
            paths,
            out=out,
            replace=replace,
            free=free,
            fixed=fix,
            window_s=window_s,
            changes=changes,
            on_read=lambda read: output.say(*read.parts()),
            **reading,
        )
    times = f"{found.seconds:.1f} s, and {found.compile_seconds:.1f} s to compile or load"
    output.say(*found.parts(), "", f"Saved {found.out} after {found.steps} steps: {times}.")
    output.result(found.as_json() | output.save_report(found, page) | {"warnings": WARNED})
    return 0 if found.ok else 1


def _matching(pattern: Path) -> list[Path]:
    """The shells of Windows leave *.csv as it is."""
    found = [] if os.path.exists(pattern) else sorted(glob.glob(str(pattern)))
    return [Path(name) for name in found] or [pattern]


def export(
    car: flags.CarName,
    /,
    *,
    to: Literal["godot", "web", "unity", "sbox", "c", "csharp", "json"],
    out: Path | None = None,
    track: str | None = None,
    no_driver: bool = False,
    bands: str | None = None,
    replace: flags.Replace = False,
    changes: flags.DialChanges = (),
    json: flags.Json = False,
) -> None:
    """Write the vehicle as a package or as code for a game engine, or a car's dials for it to load.

    Args:
        to: godot and web write a package with a demo, and need the games extra. unity and sbox
            write a package. c writes diffcar.c and diffcar.h, and csharp Diffcar.cs. Each runs any
            car. json writes the dials alone, as CAR.json.
        out: The folder to write to, which is made if need be. By default, CAR-godot or the like for
            a package, and this one for other files.
        track: A closed track: a file or a bundled name. A driver is tuned for it, and saved beside
            the car. By default godot and web get one for tight, which drives their demos' rivals.
        no_driver: Leave that default driver out, which is quicker.
        bands: A bands file or a bundled name, for its world and its maneuvers' settings.
    """
    output = start(None, json)
    with output.waiting("Exporting (the first driver, or package for Godot or the web, compiles)"):
        result = diffcar.export_car(
            car, to=to, out=out, track=track, driver=not no_driver, bands=bands, changes=changes,
            replace=replace,
        )  # fmt: skip
    output.show(result)


def dials(
    car: str | None = None, /, *, changes: flags.DialChanges = (), json: flags.Json = False
) -> None:
    """List the dials, with value, unit, ranges and meaning.

    Args:
        car: A car file or a bundled name. Without it, the defaults.
    """
    Output(json).show(diffcar.list_dials(car, changes=changes))
