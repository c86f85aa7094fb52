"""The [tested] table of a spec sheet: published results, each as a metric of a maneuver."""

import dataclasses
import re
from collections.abc import Collection
from typing import Any

from diffcar.base.dial import rounded
from diffcar.base.errors import InputError, located, suggest
from diffcar.base.units import M_PER_S_PER_KMH, STANDARD_GRAVITY_M_PER_S2
from diffcar.sheets.figure_parser import AT, Quantity, shown, tidy

# About what two testers of the same car differ by.
_TOLERANCE = 0.02
# By custom, the clock starts after the first foot.
_ROLLOUT_M = 0.3
# The 200 ft circle that most testers use.
_SKIDPAD_RADIUS_M = 30.5
_KEYS = ("0-60 mph", "0-100 km/h", "quarter mile", "60-0 mph", "100-0 km/h", "skidpad", "top speed")
_SPAN = re.compile(r"(\d+(?:\.\d+)?) ?(?:-|to) ?(\d+(?:\.\d+)?) ?(.*)")
_NAMED = {
    "drag_strip": "quarter[ -]?mile|1/4[ -]?mile",
    "skidpad": "skid ?pad|lateral g",
    "top_speed": "top speed",
}
_START = re.compile(
    r"(?i)[ ,;(]+(?:(from rest|(?:no|without) roll-? ?out)|(?:with )?roll-? ?out)\)?$"
)
_SPEED = Quantity("speed", "km/h", 10, 500, '"0-60 mph" or "100-0 km/h"')
_SPRINT = Quantity("time", "s", 0.5, 39, '"6.3 s" or "6.0 s, rollout"')
_QUARTER = Quantity("time", "s", 4, 39, '"14.6 s @ 94 mph"')
_TRAP = Quantity("speed", "km/h", 30, 600, _QUARTER.example)
_DISTANCE = Quantity("length", "m", 1, 900, '"108 ft"')
_GRIP = Quantity("acceleration", "g", 0.2, 4, '"0.90 g"')
_TOP = Quantity("speed", "km/h", 10, 700, '"137 mph"')


@dataclasses.dataclass(frozen=True)
class RoadTest:
    """One result. Its figures are in the units that their metrics' names give."""

    key: str
    text: str
    run: str  # its table in a bands file
    kind: str
    settings: dict[str, float]
    figures: dict[str, float]

    def bands(self) -> dict[str, dict[str, Any]]:
        """Each metric's band, as a bands file has it."""
        basis, found = f"Tested, {self.key}: {self.text}; within {_TOLERANCE:.0%}", {}
        for metric, value in self.figures.items():
            low, high = rounded([value * (1 - _TOLERANCE), value * (1 + _TOLERANCE)], 5)
            found[metric] = {"min": low, "max": high, "basis": basis}
        return found


def _words(key: str) -> str:
    return tidy(key).lower().replace("_", " ")


def _named(key: str) -> str | None:
    return next((kind for kind, words in _NAMED.items() if re.fullmatch(words, _words(key))), None)


def is_test(key: str) -> bool:
    return bool(_named(key) or _SPAN.fullmatch(_words(key)))


def read_tested(table: Any, sheet_keys: Collection[str]) -> list[RoadTest]:
    if not isinstance(table, dict):
        raise InputError('tested is not a table. Write [tested], and "0-60 mph" = "6.3 s" below.')
    found: list[RoadTest] = []
    for key, given in table.items():
        if not is_test(key):
            above = key.lower() in (*sheet_keys, "format")
            fix = "Move it above [tested]." if above else suggest(key, _KEYS)
            raise InputError(f"unknown key tested.{key}. {fix}")
        with located(shown(f"tested.{key}", given)):
            kind, settings, figures = _result(key, tidy(given))
            settings = {name: rounded(value, 6) for name, value in settings.items()}
            same = [other for other in found if other.kind == kind]
            if any(other.settings == settings for other in same):
                raise InputError("this test is listed twice. Keep only one of the two.")
        run = f"{kind}_{len(same) + 1}" if same else kind
        found.append(RoadTest(tidy(key), tidy(given), run, kind, settings, figures))
    return found


def _result(key: str, text: str) -> tuple[str, dict[str, float], dict[str, float]]:
    kind, start = _named(key), _START.search(text)
    timed = text[: start.start()] if start else text
    if kind == "skidpad":
        lateral_g = _GRIP.read(text) / STANDARD_GRAVITY_M_PER_S2
        return kind, {"radius_m": _SKIDPAD_RADIUS_M}, {"lateral_g": lateral_g}
    if kind == "top_speed":
        return kind, {}, {"speed_kmh": _TOP.read(text) / M_PER_S_PER_KMH}
    if kind == "drag_strip":
        time, *trap = AT.split(timed, maxsplit=1)
        figures = {"time_s": _QUARTER.read(time)}
        if trap:
            figures["trap_speed_kmh"] = _TRAP.read(trap[0]) / M_PER_S_PER_KMH
        return kind, {"rollout_m": 0 if start and start[1] else _ROLLOUT_M}, figures
    first, last, unit = _SPAN.findall(_words(key))[0]
    if float(first) and float(last):
        raise InputError('only runs from rest or to rest can be used, like "0-60 mph". Remove it.')
    speed_kmh = _SPEED.read(f"{last if float(last) else first} {unit}") / M_PER_S_PER_KMH
    if float(first):
        return "brake", {"from_kmh": speed_kmh}, {"distance_m": _DISTANCE.read(text)}
    rollout_m = _ROLLOUT_M if start and not start[1] else 0
    return "launch", {"to_kmh": speed_kmh, "rollout_m": rollout_m}, {"time_s": _SPRINT.read(timed)}
