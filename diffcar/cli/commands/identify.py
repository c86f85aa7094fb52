"""`diffcar identify`."""

from pathlib import Path

from diffcar.cli.device import use_device
from diffcar.cli.flags import (
    Device,
    DialChanges,
    Fix,
    Free,
    Json,
    Replace,
    Report,
    all_at_home,
    at_home,
)
from diffcar.cli.shell import matching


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
        car, matching(all_at_home(logs)), out and at_home(out), changes or [], json,
        hints=hints_of(column or [], steering_ratio, rate_hz), check=check, free=free,
        fixed=fix or [], window_s=window_s, report=report, replace=replace,
    )  # fmt: skip
