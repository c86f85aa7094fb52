"""A car that we did not model: Chrono's Sedan, identified at one speed and predicted at others.

The Sedan has suspension links, camber, roll steer and tires of its own. It weaves for two minutes
at 70 km/h, at up to 0.6 g. `identify` starts from its mass and sizes, and our defaults for the
rest. Both cars then take a small and a large step of the steering at two other speeds. Understeer
is the slope between the two steps, and the rest is from the large one.

The Sedan's rolling drag depends on the way that it faces, so the weave stays near one heading: a
log that wanders gives implausible dials. Set CHRONO_PYTHON to a Python with conda-forge's pychrono
7.
"""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import diffcar
from diffcar import Car
from diffcar.car.build import build_car
from diffcar.identification.model_inputs import FULL_LOCK_DEG, WIRED_STEERING
from harness.driving import KMH, at, drive
from harness.recordings import Columns
from validation.figures import Unavailable, verdict
from validation.logs import identified

LOGGED_KMH, PREDICTED_KMH = 70, (45, 95)
UNDERSTEER_DEG_PER_G, OVERSHOOT_POINTS, RESPONSE_SHARE = 0.3, 5.0, 0.2
_RATE_HZ = 50
_LOG_S, _STEP_S, _RAMP_S = 120, 3.0, 0.1
# A small step and a large one, by the lateral g that a neutral car would reach with some to spare.
_STEP_G = (0.15, 0.45)
_WHEELBASE_M, _SPARE_DEG_PER_G = 2.8, 1.5


def _angle_deg(kmh: float, lateral_g: Any) -> Any:
    return lateral_g * (np.degrees(9.81 * _WHEELBASE_M / (kmh * KMH) ** 2) + _SPARE_DEG_PER_G)


def _weave() -> np.ndarray:
    """Ramps between random angles of up to 0.6 g, each turning back toward the first heading.

    The Sedan's rolling drag depends on which way it faces, so the log stays near one direction.
    """
    random, times, held, heading = np.random.default_rng(0), [0.0], [0.0], 0.0
    while times[-1] < _LOG_S:
        size, hold_s = random.uniform(0, 0.6) * (-1 if heading > 0 else 1), random.uniform(0.6, 2.5)
        times += [start := times[-1] + random.uniform(0.1, 0.6), start + hold_s]
        heading += (held[-1] + size) / 2 * (start - times[-3]) + size * hold_s
        held += [size, size]
    return _angle_deg(LOGGED_KMH, np.interp(np.arange(_LOG_S * _RATE_HZ) / _RATE_HZ, times, held))


def _step(kmh: float, lateral_g: float) -> np.ndarray:
    time_s = (1 + np.arange(_STEP_S * _RATE_HZ)) / _RATE_HZ
    return _angle_deg(kmh, lateral_g) * np.minimum(time_s / _RAMP_S, 1)


def _driven(runs: Sequence[tuple[float, np.ndarray]]) -> tuple[dict[str, float], list[Columns]]:
    if not (python := os.environ.get("CHRONO_PYTHON")):
        raise Unavailable("it needs Chrono: set CHRONO_PYTHON to a Python that has pychrono 7")
    asked = [
        {"speed_m_per_s": kmh * KMH, "steer_angle_deg": angles.tolist(), "rate_hz": _RATE_HZ}
        for kmh, angles in runs
    ]
    with tempfile.TemporaryDirectory() as folder:
        given, out = Path(folder, "runs.json"), Path(folder, "logs.json")
        given.write_text(json.dumps(asked))
        script = Path(__file__).with_name("chrono_sedan.py")
        subprocess.run([python, "-I", script, given, out], check=True)
        found = json.loads(out.read_text())
    return found["car"], [{k: np.array(v) for k, v in log.items()} for log in found["logs"]]


def _predicted(car: Car, log: Columns) -> Columns:
    """The same steering from the same speed, with the throttle that comes nearest to holding it."""
    angles, speed = log["steer_angle_deg"], log["speed_m_per_s"]
    car = diffcar.set_dials(car, WIRED_STEERING)

    def steer(time_s: np.ndarray) -> np.ndarray:
        return np.interp(time_s * _RATE_HZ, np.arange(len(angles)), angles) / FULL_LOCK_DEG

    runs = (
        drive(car, _STEP_S, None, at(speed[0]), steer=steer, throttle=throttle)
        for throttle in np.linspace(0, 1, 51) ** 2
    )
    return min(runs, key=lambda run: abs(run["speed_m_per_s"][-1] - speed[-1]))


def _figures(small: Columns, large: Columns, wheelbase_m: float) -> tuple[float, float, float]:
    """Understeer between the two steps, and the large one's yaw overshoot and response time."""

    def steady(log: Columns, name: str) -> float:
        return log[name][-_RATE_HZ:].mean()

    def turn(log: Columns) -> np.ndarray:
        yaw_rate, speed = steady(log, "yaw_rate_deg_per_s"), steady(log, "speed_m_per_s")
        extra = steady(log, "steer_angle_deg") - wheelbase_m * yaw_rate / speed
        return np.array([extra, np.radians(yaw_rate) * speed / 9.81])

    extra, lateral_g = turn(large) - turn(small)
    yaw = large["yaw_rate_deg_per_s"] / steady(large, "yaw_rate_deg_per_s")
    risen = np.interp(0.9, np.maximum.accumulate(yaw), large["time_s"])
    return extra / lateral_g, 100 * (yaw.max() - 1), risen - _RAMP_S / 2


def rows() -> Iterator[Sequence[str]]:
    steps = [(kmh, _step(kmh, size)) for kmh in PREDICTED_KMH for size in _STEP_G]
    measures, (log, *logs) = _driven([(LOGGED_KMH, _weave()), *steps])
    given = {f"chassis.{name}": value for name, value in measures.items() if name != "lock_deg"}
    start = build_car([*given.items(), ("gearbox.layout", "fwd"), ("assists.level", "sim")])
    found = identified(start, log, fixed=given.keys() & {"chassis.front_weight_share"}).car
    yield "Speed", "Figure", "Chrono", "Before", "Identified", "Allowed", ""
    for index, kmh in enumerate(PREDICTED_KMH):
        theirs = logs[2 * index : 2 * index + 2]
        runs = theirs, *([_predicted(car, each) for each in theirs] for car in (start, found))
        understeer, overshoot, response = zip(
            *(_figures(*pair, measures["wheelbase_m"]) for pair in runs), strict=True
        )
        for name, form, values, allowed in (
            ("Understeer", "{:.2f} °/g", understeer, UNDERSTEER_DEG_PER_G),
            ("Yaw overshoot", "{:.1f}%", overshoot, OVERSHOOT_POINTS),
            ("Yaw response time", "{:.3f} s", response, RESPONSE_SHARE * response[0]),
        ):
            cells = map(form.format, (*values, allowed))
            yield f"{kmh} km/h", name, *cells, verdict(abs(values[2] - values[0]) <= allowed)
