"""`diffcar identify`."""

import diffcar
from diffcar.base.errors import InputError
from diffcar.cli.device import use_device
from diffcar.cli.flags import Device, DialChanges, Fix, Free, Json, Replace, Report, UserPath
from diffcar.cli.output import WARNED, Output
from diffcar.cli.report import save_report
from diffcar.cli.shell import matching


def identify(
    car: str,
    /,
    *logs: UserPath,
    out: UserPath | None = None,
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
    from diffcar.report import check_report
    from diffcar.tuning.car_setup import changed_car
    from diffcar.tuning.overrides import Changes

    if not (paths := matching(logs)):
        raise InputError("there is no log. Write: diffcar identify CAR LOG... --out FILE.")
    output, car_path = Output(json), changed_car(car, Changes.parse(changes))[2]
    reading = {"columns": column or (), "steering_ratio": steering_ratio, "rate_hz": rate_hz}
    if check:
        with output.waiting("Reading"):
            read = diffcar.check_logs(paths, **reading)
        output.show(read, warnings=WARNED)
        return 0
    if not out:
        raise InputError("--out is missing. Say where to save the car, or add --check.")
    files = [*(("log", path) for path in paths), ("car", car_path), ("identified car's", out)]
    page = check_report(report, replace, files) if report else None

    diffcar.use_cache()
    with output.waiting("Identifying (the first run compiles)"):
        found = diffcar.identify(
            car,
            paths,
            out=out,
            replace=replace,
            free=free,
            fixed=fix or (),
            window_s=window_s,
            changes=changes or (),
            on_read=lambda read: output.say(*read.parts()),
            **reading,
        )
    times = f"{found.seconds:.1f} s, and {found.compile_seconds:.1f} s to compile or load"
    output.say(*found.parts(), "", f"Saved {found.out} after {found.steps} steps: {times}.")
    output.result(found.as_json() | save_report(output, found, page) | {"warnings": WARNED})
    return 0 if found.ok else 1
