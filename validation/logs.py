"""Dials from recordings: of our own model, of Jolt's, and of a real race car."""

import importlib.util
import os
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import diffcar
from diffcar.base.errors import InputWarning
from diffcar.car.build import build_car
from diffcar.identification import Identified
from diffcar.identification.identify import Identification
from diffcar.identification.logs.channels import CHANNELS
from diffcar.identification.windows import FOLDS
from harness import recordings
from validation import jolt
from validation.figures import Unavailable, verdict

WITHIN = 0.03
SPEED_SHARE, YAW_SHARE = 0.03, 0.1
BETTER_THAN_HOLDING = 2
CLASSES = ("hatch", "coupe", "kart", "pickup", "cop", "offroader", "chase")
_STARTS = 3
# All that the recording's authors say of the car. It has no driver and no assists.
_AV21 = {
    "chassis.mass_kg": 790,
    "chassis.wheelbase_m": 1.248 + 1.733,
    "chassis.front_weight_share": 1.733 / (1.248 + 1.733),
    "assists.level": "sim",
}
Rows = Iterator[Sequence[str]]


def identified(car: diffcar.Car, columns: recordings.Columns, **options: Any) -> Identified:
    """Through a file, as a user's log goes."""
    with tempfile.TemporaryDirectory() as folder:
        log = diffcar.check_logs(recordings.write_log(Path(folder, "log.csv"), columns)).logs[0]
    return Identification(car, [log], diffcar.World(), **options).run()


def own_rows() -> Rows:
    """Dials from logs of our own model.

    Each tuned class is driven for three minutes, to its limits, on three seeds. The log has the
    inputs, the gear and twelve noisy channels. Twenty dials start up to 30% off, and `identify` is
    given those. Each that it calls determined is held to 3%. "Covered" counts the dials whose
    uncertainty holds the truth.
    """
    yield "Car", "Determined", "Rough", "Left alone", "Largest error", "Of the rough", "Covered", ""
    for name in CLASSES:
        truth, errors, inside = diffcar.load_car(f"{name}-tuned"), [], 0
        for seed in range(_STARTS):
            columns = recordings.sensed(recordings.record(truth, 180, seed), seed)
            found = identified(recordings.spoiled(truth, seed), columns, free=recordings.DIALS)
            for path, error in recordings.errors(found.car, truth, found.dials).items():
                dial = found.dials[path]
                errors.append((abs(error), dial.is_rough))
                inside += abs(dial.after - dial.after / (1 + error)) <= dial.uncertainty
        worst = max(error for error, is_rough in errors if not is_rough)
        rough = [error for error, is_rough in errors if is_rough]
        counts = f"{len(errors) - len(rough)}", f"{len(rough)}", f"{20 * _STARTS - len(errors)}"
        largest = f"{worst:.1%}", f"{max(rough):.1%}" if rough else ""
        yield name, *counts, *largest, f"{inside} of {len(errors)}", verdict(worst <= WITHIN)


def jolt_shares(found: Identified) -> tuple[float, float]:
    """The held-out errors: of the speed over its RMS, and of the yaw rate over its peak."""
    speed, yaw = (found.held_out.scores()[name] for name in ("speed", "yaw_rate"))
    return speed.after / speed.size, yaw.after / yaw.peak


def jolt_rows() -> Rows:
    """Dials from five minutes of Jolt's wheeled vehicle, at up to 30 m/s and 0.8 g.

    The log has pedals, steering, speed and yaw rate, at 60 Hz. The starting car has Jolt's mass,
    sizes and gear ratios, no early upshifts, and our defaults for the rest. The errors are RMS over
    held-out windows of 2 s. The speed's is a share of the RMS speed, and is held to 3%. The yaw
    rate's is a share of its peak, and is held to 10%. The method was developed on these logs.

    Jolt shifts on the engine's speed, through a slipping clutch, and cuts the drive for half a
    second. Our gearbox shifts on ground speed, and culverin does not show the gear. So many cuts
    are mistimed, which costs most in the car that accelerates hardest. The ground is level, but
    `identify` is not told so, and takes some of Jolt's drag for a grade.
    """
    if not importlib.util.find_spec("culverin"):
        raise Unavailable("it needs culverin: uv run --group bench, with Python 3.12 or later")
    yield "Drive", "Seed", "Speed", "Before", "Yaw rate", "Before", ""
    for layout in ("rwd", "fwd", "awd"):
        for seed in range(4):
            found = identified(jolt.first_guess(layout), jolt.record(layout, 300, seed))
            (speed, yaw), scores = jolt_shares(found), found.held_out.scores()
            given = scores["speed"].before / scores["speed"].size
            given = given, scores["yaw_rate"].before / scores["yaw_rate"].peak
            cells = (f"{share:.1%}" for share in (speed, given[0], yaw, given[1]))
            yield layout, str(seed), *cells, verdict(speed <= SPEED_SHARE and yaw <= YAW_SHARE)


def av21_rows() -> Rows:
    """Dials from 476 s of a driverless AV-21 race car, at 25 Hz.

    The recording is deep_dynamics/data/Putnam_park2023_run4_2.csv in linklab-uva/deep-dynamics. It
    is copyleft, so it is not here. The starting car has its mass, wheelbase and weight split, no
    assists, and our defaults. Each fifth of the log is held out in turn. The errors are RMS over
    windows of 1 s, and must be half of those from holding the value at each window's start. The car
    reaches only 0.56 g, so its peak grip must be left alone.

    The method was developed on this log, with the fourth fifth held out. The yaw rate is logged 0.3
    s late, and both the model and the held value are scored against it on time. The throttle is far
    from proportional, and the fitted road takes up much of that. So this shows prediction, and not
    the car's true dials: those that move are rough, and several stop at the end of their plausible
    range.
    """
    if not (path := os.environ.get("AV21_LOG")):
        raise Unavailable("it needs the recording: set AV21_LOG to its path")
    with warnings.catch_warnings(action="ignore", category=InputWarning):
        log = diffcar.check_logs(path, columns=["brake=:1800"]).logs[0]
    yield (
        "Fifth held out",
        "Speed, m/s",
        "Holding",
        "Better by",
        "Yaw rate, °/s",
        "Holding",
        "Better by",
        "Peak grip",
        "",
    )
    for fold in range(FOLDS):
        job = Identification(
            build_car(_AV21.items()), [log], diffcar.World(), window_s=1, fold=fold
        )
        found, cells, gains = job.run(), [], []
        for name in ("forward_speed", "yaw_rate"):
            score, size = found.held_out.scores()[name], CHANNELS[name].size
            gains.append(score.holding / score.after)
            cells += [
                f"{score.after / size:.3f}",
                f"{score.holding / size:.3f}",
                f"{gains[-1]:.2f} ×",
            ]
        left = all(f"tire.{k}.peak_grip" in found.undetermined for k in ("lateral", "longitudinal"))
        ok = left and min(gains) >= BETTER_THAN_HOLDING
        yield str(fold + 1), *cells, "undetermined" if left else "moved", verdict(ok)
