"""The files made from a spec sheet: the car, and the bands and recipe that fit it to its tests."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import tomlkit

from diffcar.base.dial import rounded
from diffcar.car.build import plain_dials
from diffcar.car.car_file import car_text
from diffcar.car.model import Car
from diffcar.car.paths import DIALS
from diffcar.io.toml import FORMAT
from diffcar.sheets.road_tests import RoadTest

# What a sheet cannot say, and how far a fit may take it: as it stands, or as a multiple.
_BOUNDS = {
    "tire.longitudinal.peak_grip": (0.6, 1.6),
    "tire.lateral.peak_grip": (0.6, 1.6),
    "brakes.front_share": (0.5, 0.8),
    "gearbox.efficiency": (0.75, 0.97),
    "gearbox.shift_time_s": (0.05, 0.6),
    "engine.launch_rpm_share": (0.25, 0.8),
}
_MULTIPLES = {
    "brakes.torque_nm": (0.5, 1.5),
    "engine.inertia_kg_m2": (0.5, 2),
    "tire.inertia_kg_m2": (0.7, 1.4),
    "gearbox.shift_up_rpm": (0.85, 1.02),
    "chassis.drag_area_m2": (0.8, 1.25),
}
_OF_A_GEARBOX = ("gearbox.shift_time_s", "gearbox.shift_up_rpm", "engine.launch_rpm_share")


def noted_car_text(car: Car, name: str, reasons: Mapping[str, str], facts: Sequence[str]) -> str:
    """Every dial, with a comment on each estimate, and a list of the facts."""
    # A tire's curve is one line, which takes the reason of its first dial.
    notes = {".".join(path.split(".")[:2]): why for path, why in reversed(list(reasons.items()))}
    lines = ["# Made from a spec sheet. What it does not settle is estimated, or a default."]
    table = ""
    for line in car_text(car, None, name).split("\n"):
        table = line.strip("[]") if line.startswith("[") else table
        why = notes.get(f"{table}.{line.partition(' = ')[0]}")
        lines.append(f"{line}  # estimated: {why}" if why else line)
        if not table and line.startswith("name = "):
            lines += ["# The sheet settles these, so a fit moves one only if it is freed by name."]
            lines += ["facts = [", *(f'    "{path}",' for path in facts), "]"]
    return "\n".join(lines)


def bands_text(tests: Sequence[RoadTest]) -> str:
    document: dict[str, Any] = {"format": FORMAT}
    for test in tests:
        kind = {} if test.run == test.kind else {"maneuver": test.kind}
        document[test.run] = kind | test.settings | test.bands()
    return "# The test results of a spec sheet.\n" + tomlkit.dumps(document)


def free_dials(car: Car, facts: Sequence[str]) -> dict[str, list[float]]:
    """The dials that a fit to the tests may move, each with its bounds."""
    dials = plain_dials(car)
    bounds = _BOUNDS | {k: np.multiply(ends, dials[k]) for k, ends in _MULTIPLES.items()}
    direct = dials["gearbox.mode"] == DIALS["gearbox.mode"].choices["direct"]
    free = {}
    for path, (low, high) in sorted(bounds.items()):
        value = float(dials[path])
        if value and path not in facts and not (direct and path in _OF_A_GEARBOX):
            ends = min(rounded(low, 3), value), max(rounded(high, 3), value)
            free[path] = np.clip(ends, *DIALS[path].valid).tolist()
    return free


def recipe_text(free: Mapping[str, list[float]], car: str, bands: str) -> str:
    recipe = {"format": FORMAT, "car": car, "bands": bands, "free": free}
    head = "# Fits a car to its test results. What its sheet settles stays as it is.\n"
    return head + tomlkit.dumps(recipe)
