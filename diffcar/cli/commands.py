"""The commands and their flags. Each does its work in the module of its name."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import App, Parameter, Token

from diffcar.base.errors import InputError
from diffcar.cli.device import use_device
from diffcar.cli.shell import matching

if TYPE_CHECKING:
    from diffcar.io.outputs import Destination

app = App(
    name="diffcar",
    help="A differentiable vehicle model: state how the car should drive, and get the dials.",
    default_parameter=Parameter(negative=(), show_default=False, json_list=False),
    result_action="return_value",
    # Or Ctrl-C would take a normal exit, past `main`, and wait for the work under way.
    suppress_keyboard_interrupt=False,
)

Changes = Annotated[
    list[str] | None,
    Parameter(name="--set", help="PATH=VALUE: change a dial, or a maneuver's setting. Repeats."),
]
DialChanges = Annotated[
    list[str] | None, Parameter(name="--set", help="PATH=VALUE: change a dial. Repeats.")
]
Device = Annotated[
    Literal["cpu", "gpu"] | None,
    Parameter(help="Where to simulate. By default, on a GPU if JAX finds one."),
]
OneCarDevice = Annotated[
    Literal["cpu", "gpu"],
    Parameter(help="Where to simulate. By default on the CPU, which is quicker for one car."),
]
Free = Annotated[
    list[str] | None,
    Parameter(help="Move only these dials. Repeats. `default` stands for the usual set."),
]
Fix = Annotated[list[str] | None, Parameter(help="Do not move this dial. Repeats.")]
Json = Annotated[bool, Parameter(help="Print one JSON object and nothing else.")]
Plugins = Annotated[
    list[Path] | None, Parameter(help="A Python file with maneuvers of your own. Repeats.")
]
Replace = Annotated[bool, Parameter(help="Replace a file even if it holds something else.")]
Report = Annotated[
    Path | None, Parameter(help="Also write an HTML report, which opens offline, to this file.")
]


@app.command
def fit(
    car: str,
    /,
    *,
    bands: str | None = None,
    free: Free = None,
    fix: Fix = None,
    tie: list[str] | None = None,
    starts: int | None = None,
    robust: bool = False,
    unguard: list[str] | None = None,
    optimizer: str | None = None,
    max_steps: int | None = None,
    out: Path | None = None,
    report: Report = None,
    replace: Replace = False,
    plugin: Plugins = None,
    changes: Changes = None,
    device: Device = None,
    json: Json = False,
) -> int:
    """Fit a car's dials to its bands, and save the tuned car.

    Parameters
    ----------
    car
        A car file, a recipe file, or a bundled class: hatch, coupe, kart, pickup, cop, offroader
        or chase.
    bands
        A bands file or a bundled name.
    tie
        PATH or PATH,PATH: these dials move together and keep their ratio; a bare per-axle path
        ties its two axles. Repeats.
    starts
        Search from this many cars at once: yours, and seeded others.
    robust
        Stay green with 5% more mass and on 5% less friction, or across the recipe's [robust] table.
    unguard
        Let this change, though it has no band: stability, character, a maneuver or a metric.
        Repeats.
    optimizer
        gauss-newton (the default), or the name of an optax optimizer, such as adam.
    max_steps
        Stop after this many steps.
    out
        Where to save the tuned car. By default here, as CAR-tuned.toml.
    """
    use_device(device)
    from diffcar.cli.fit import fit_command

    out = out and _at_home(out)
    return fit_command(
        car, bands, free, fix or [], optimizer, max_steps, out, changes or [], json,
        tied=tie or [], starts=starts, robust=robust, unguarded=unguard or [],
        plugins=_all_at_home(plugin), report=_report(report, replace), replace=replace,
    )  # fmt: skip


@app.command
def new(
    sheet: str,
    /,
    *,
    out: Path,
    torque_curve: Path | None = None,
    column: list[str] | None = None,
    replace: Replace = False,
    changes: DialChanges = None,
    json: Json = False,
) -> int:
    """Make a car from a spec sheet, and bands and a recipe from its test results.

    Parameters
    ----------
    sheet
        A spec sheet, or a bundled one: 370z, mustang or mx5.
    out
        Where to save the car. The bands and the recipe go beside it, as -bands.toml and -fit.toml.
    torque_curve
        A dyno's CSV or an Assetto Corsa .lut, in place of the sheet's curve.
    column
        NAME=COLUMN:UNIT: where the curve's file has its rpm, torque or power. Repeats.
    """
    from diffcar.cli.new import new_command

    return new_command(
        sheet, _at_home(out), changes or [], json,
        curve_path=torque_curve and _at_home(torque_curve), columns=column or [], replace=replace,
    )  # fmt: skip


@app.command
def battery(
    car: str,
    /,
    *,
    bands: str | None = None,
    only: list[str] | None = None,
    report: Report = None,
    replace: Replace = False,
    plugin: Plugins = None,
    changes: Changes = None,
    device: Device = None,
    json: Json = False,
) -> int:
    """Measure a car, and compare it with its bands.

    Parameters
    ----------
    car
        A car file or a bundled name.
    bands
        A bands file or a bundled name. Without it, the car is only measured.
    only
        Run only this maneuver. Repeats.
    """
    use_device(device)
    from diffcar.cli.battery import battery_command

    return battery_command(
        car, bands, only or [], changes or [], json,
        plugins=_all_at_home(plugin), report=_report(report, replace),
    )  # fmt: skip


@app.command
def sensitivity(
    car: str,
    /,
    *,
    bands: str | None = None,
    only: list[str] | None = None,
    free: list[str] | None = None,
    samples: int | None = None,
    top: int | None = None,
    report: Report = None,
    replace: Replace = False,
    plugin: Plugins = None,
    changes: Changes = None,
    device: Device = None,
    json: Json = False,
) -> int:
    """Show which dial moves which metric, and how far each can go.

    Parameters
    ----------
    car
        A car file or a bundled name.
    bands
        A bands file or a bundled name. By default, the bundled bands of the car's name, if any.
    only
        Study only this maneuver, which is much quicker. Repeats.
    free
        Let only these dials roam for the Sobol indices. Repeats. By default, those of a fit.
    samples
        Cars for each dial's Sobol indices: 64 by default, or 0 to leave them out.
    top
        How many dials to list for each metric: 5 by default.
    """
    use_device(device)
    from diffcar.cli.sensitivity import sensitivity_command

    return sensitivity_command(
        car, bands, only or [], changes or [], json, free=free, samples=samples, top=top,
        plugins=_all_at_home(plugin), report=_report(report, replace),
    )  # fmt: skip


@app.command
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

    return doctor_command(car, bands, changes or [], json, plugins=_all_at_home(plugin))


@app.command
def diff(
    before: str,
    after: str,
    /,
    *,
    bands: str | None = None,
    only: list[str] | None = None,
    report: Report = None,
    replace: Replace = False,
    plugin: Plugins = None,
    changes: Changes = None,
    device: Device = None,
    json: Json = False,
) -> int:
    """Show what differs between two cars, in dials and in metrics.

    Parameters
    ----------
    before
        A car file or a bundled name.
    after
        Another, or the same one. A dial that --set names changes in this car alone.
    bands
        A bands file or a bundled name. By default, the bundled bands of the second car's name.
    only
        Run only this maneuver. Repeats.
    """
    use_device(device)
    from diffcar.cli.diff import diff_command

    return diff_command(
        (before, after), bands, only or [], changes or [], json,
        plugins=_all_at_home(plugin), report=_report(report, replace),
    )  # fmt: skip


@app.command
def sweep(
    car: str,
    /,
    *,
    out: Path,
    grid: list[str] | None = None,
    sobol: int | None = None,
    vary: list[str] | None = None,
    seed: int | None = None,
    table: Path | None = None,
    bands: str | None = None,
    only: list[str] | None = None,
    replace: bool = False,
    chunk: int | None = None,
    coordinator: str | None = None,
    processes: int | None = None,
    process_id: int | None = None,
    wait_s: int | None = None,
    plugin: Plugins = None,
    changes: Changes = None,
    device: Device = None,
    json: Json = False,
) -> int:
    """Measure many variants of a car. The same command resumes a sweep that was stopped.

    Parameters
    ----------
    car
        A car file or a bundled name.
    out
        Where to write the rows: a .csv or .parquet file.
    grid
        PATH=LOW:HIGH:COUNT or PATH=A,B,C. Repeats, for every combination.
    sobol
        Draw this many variants from a Sobol sequence.
    vary
        PATH or PATH=LOW:HIGH: what the sample varies. Repeats. By default, the dials of a fit.
    seed
        Picks the sample: 0 by default.
    table
        CSV with a column for each dial, a row for each variant, and perhaps a name column.
    bands
        A bands file or a bundled name. With it, each row says which bands are red.
    only
        Run only this maneuver, or `core` for the six of the core battery. Repeats.
    replace
        Replace an existing output, and drop the progress of a different sweep.
    chunk
        How many variants to measure between saves: 4096 by default.
    coordinator
        HOST:PORT, where process 0 listens, for a sweep on several machines.
    processes
        How many processes share the sweep.
    process_id
        This one's number, from 0. Process 0 writes the output.
    wait_s
        How long to wait for all processes to start: 60 by default.
    """
    use_device(device)
    from diffcar.cli.sweep import sweep_command
    from diffcar.cli.variants import Asked
    from diffcar.sweeps.process_group import read_place

    table = table and _at_home(table)
    return sweep_command(
        car, bands, only or [], changes or [], json,
        asked=Asked(grid=grid or [], sobol=sobol, vary=vary or [], seed=seed, table=table),
        out=_at_home(out), replace=replace, chunk=chunk, plugins=_all_at_home(plugin),
        place=read_place(coordinator, processes, process_id, wait_s),
    )  # fmt: skip


@app.command
def identify(
    car: str,
    /,
    *logs: Path,
    out: Path | None = None,
    column: list[str] | None = None,
    steering_ratio: float | None = None,
    rate_hz: float | None = None,
    check: bool = False,
    free: Free = None,
    fix: Fix = None,
    window_s: float | None = None,
    report: Report = None,
    replace: Replace = False,
    changes: DialChanges = None,
    device: Device = None,
    json: Json = False,
) -> int:
    """Fit a car's dials to recordings, so that the logged inputs give the logged motion.

    Parameters
    ----------
    car
        The car to start from: a file or a bundled name. Its mass and sizes should be right.
    logs
        One or more tables with the time, a speed, the pedals, and any other channels.
    out
        Where to save the car.
    column
        CHANNEL=COLUMN:UNIT, as in speed=GPS2:km/h, speed=:mph, yaw_rate=-Gyro or roll=none.
        Repeats.
    steering_ratio
        The steering wheel's angle over the front wheels', for a log of the first.
    rate_hz
        Rows a second, for a log with no time.
    check
        Only read the logs, and say what is in them.
    window_s
        How far ahead the model must predict: 2 s by default.
    """
    use_device(device)
    from diffcar.cli.identify import hints_of, identify_command

    return identify_command(
        car, matching(_all_at_home(logs)), out and _at_home(out), changes or [], json,
        hints=hints_of(column or [], steering_ratio, rate_hz), check=check, free=free,
        fixed=fix or [], window_s=window_s, report=_report(report, replace), replace=replace,
    )  # fmt: skip


@app.command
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

    script, out = _at_home(script), _at_home(out)
    return run_command(car, script, track, out, speed_kmh, changes or [], json, replace=replace)


@app.command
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
    from diffcar.cli.drive import drive_command

    return drive_command(
        car, bands, track, against, changes or [], json,
        outputs=[path and _at_home(path) for path in (out, bands_out, record)],
        plugins=_all_at_home(plugin), port=port, browse=not no_browser, replace=replace,
    )  # fmt: skip


@app.command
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
            _at_home(Path(file)), car, _at_home(script), track, speed_kmh or 0.0, changes or [],
            json, update=update, replace=replace,
        )  # fmt: skip
    if track is not None or speed_kmh is not None:
        raise InputError("--track and --speed-kmh go with --script. Else, edit the replay's file.")
    return replay_command(file, car, changes or [], json, update=update)


@app.command
def export(
    car: str,
    /,
    *,
    to: Literal["c", "csharp", "json"],
    out: Path = Path(),
    replace: Replace = False,
    changes: DialChanges = None,
    json: Json = False,
) -> int:
    """Write the vehicle as code for a game engine, or a car's dials for that code to load.

    Parameters
    ----------
    car
        A car file or a bundled name.
    to
        c writes diffcar.c and diffcar.h, and csharp Diffcar.cs: each runs any car, and has this one
        built in. json writes the dials alone, as CAR.json.
    out
        The folder to write to, which is made if need be. By default, this one.
    """
    from diffcar.cli.export import export_command

    return export_command(car, to, _at_home(out), changes or [], json, replace=replace)


@app.command
def dials(car: str | None = None, /, *, changes: DialChanges = None, json: Json = False) -> int:
    """List the dials, with value, unit, ranges and meaning.

    Parameters
    ----------
    car
        A car file or a bundled name. Without it, the defaults.
    """
    from diffcar.cli.dials import dials_command

    return dials_command(car, changes or [], json)


def _as_typed(_: type, tokens: Sequence[Token]) -> str:
    # Otherwise the word "none" would mean that the flag was not given.
    return tokens[0].value


Text = Annotated[str | None, Parameter(converter=_as_typed)]
bands_app = app.command(App(name="bands", help="Work on a bands file."))


@bands_app.command
def revise(
    bands: str,
    metric: str,
    /,
    *,
    reason: str,
    min: Text = None,
    max: Text = None,
    out: Path | None = None,
    replace: Replace = False,
    plugin: Plugins = None,
    json: Json = False,
) -> int:
    """Change a band's limits, and keep the old ones in the file with the reason.

    Parameters
    ----------
    bands
        A bands file, or a bundled name with --out.
    metric
        The band, such as launch.time_s.
    reason
        Why it changes.
    min
        The new lower limit, or none for an open end.
    max
        The new upper limit, or none for an open end.
    out
        Where to save the bands. By default, over their file.
    """
    from diffcar.cli.bands import revise_command

    limits, out = {"min": min, "max": max}, out and _at_home(out)
    plugins = _all_at_home(plugin)
    return revise_command(bands, metric, limits, reason, out, plugins, json, replace=replace)


def _report(path: Path | None, replace: bool) -> "Destination | None":
    from diffcar.cli.report import report_at

    return path and report_at(_at_home(path), replace)


def _at_home(path: Path) -> Path:
    # A shell leaves the ~ of --out=~/car.toml as it is.
    return Path(os.path.expanduser(path))


def _all_at_home(paths: Sequence[Path] | None) -> list[Path]:
    return [_at_home(path) for path in paths or []]
