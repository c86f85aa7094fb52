"""What was identified, as tables, lines and JSON."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from rich.table import Table

from diffcar.base.dial import rounded
from diffcar.identification.estimates import Estimate
from diffcar.identification.logs.channels import CHANNELS
from diffcar.identification.model_inputs import BETWEEN_ROWS
from diffcar.identification.sensors import CENTER
from diffcar.identification.uncertainty import DETERMINED
from diffcar.io.display import Part, table

if TYPE_CHECKING:
    from diffcar.identification.result import Identified

DIALS_INTRO = "An uncertainty holds the true value about 19 times in 20, if the model fits the car."


def summary(found: Identified) -> Iterator[Part]:
    yield from ("", errors_intro(found), "", errors_table(found), "")
    if found.dials:
        yield from (dials_table(found), "", DIALS_INTRO, *remark_lines(found))
    else:
        yield "No dial could be determined. Record a longer drive, with more variety."
    for line in (*undetermined_lines(found), *sensor_lines(found)):
        yield from ("", line)
    yield from ("", *road_lines(found), *pedal_lines(found))


def errors_intro(found: Identified) -> str:
    aside = len(found.held_out.log)
    return (
        f"RMS error on the {aside} of {aside + found.fitted_windows} windows of "
        f"{found.window_s:g} s that were held out:"
    )


def errors_table(found: Identified) -> Table:
    rows = []
    for name, score in found.held_out.scores().items():
        errors = (x / CHANNELS[name].size for x in (score.before, score.after, score.holding))
        rows.append([name, *map(_short, errors), CHANNELS[name].unit])
    return table(["channel", "before", "after", "if it stayed as it was", ""], rows, (1, 2, 3))


def dials_table(found: Identified) -> Table:
    rows = [
        [path, _short(dial.before, 4), _short(dial.after, 4), _uncertainty(dial), _remarks(dial)]
        for path, dial in found.dials.items()
    ]
    return table(["dial", "before", "after", "uncertainty", ""], rows, right=(1, 2, 3))


def remark_lines(found: Identified) -> Iterator[str]:
    for path, dial in found.dials.items():
        if dial.rests_on:
            yield f"{path} makes up for any error in {', '.join(dial.rests_on)}."
    for key in dict.fromkeys(key for dial in found.dials.values() for key in dial.assumes):
        paths = ", ".join(path for path, dial in found.dials.items() if key in dial.assumes)
        yield f"The log does not show {_assumption(key)}, which decides {paths}."
    if any("grip" in path for path in found.dials) and "tire.grip_scale.front" not in found.dials:
        yield "Grips are relative to tire.grip_scale.front, which stays as given."
    if any(dial.is_rough for dial in found.dials.values()):
        yield f"A rough dial fits the log better, but is not determined within {DETERMINED:.0%}."
    if any(dial.at_bound for dial in found.dials.values()):
        yield "A dial at its bound may stand in for something that the model or the log lacks."


def undetermined_lines(found: Identified) -> Iterator[str]:
    for why in dict.fromkeys(found.undetermined.values()):
        paths = ", ".join(path for path, own in found.undetermined.items() if own == why)
        yield f"Undetermined and left alone, because {why}: {paths}."


def sensor_lines(found: Identified) -> Iterator[str]:
    flaws = [_flaw(key, size) for key, size in found.sensors.items()]
    if flaws:
        yield f"Allowed for in the log, and no part of the car: {'; '.join(flaws)}."


def road_lines(found: Identified) -> Iterator[str]:
    for log, road in found.roads.items():
        wide = f" ±{road.uncertainty:.1%}" if road.uncertainty else ", by the car's pitch"
        varies = f", and varies by {road.varies:.1%} about that" if road.varies >= 5e-4 else ""
        yield f"{log}: the road's grade is {road.grade:+z.1%}{wide}{varies}."
    if any(abs(x.grade) > x.uncertainty or x.varies for x in found.roads.values()):
        yield (
            "A grade also takes up any pull that the car's dials cannot give. If the ground was "
            "level, add --set world.grade_pct=0."
        )


def pedal_lines(found: Identified) -> Iterator[str]:
    for log, travels in found.pedals.items():
        if ranges := [f"{name} {x.rest:.0%} to {x.full:.0%}" for name, x in travels.items()]:
            yield f"{log}: from rest to floored, the pedals read: {', '.join(ranges)}."


def identified_json(found: Identified) -> dict[str, Any]:
    scores = {
        name: {key: x / CHANNELS[name].size for key, x in dataclasses.asdict(score).items()}
        | {"unit": CHANNELS[name].unit}
        for name, score in found.held_out.scores().items()
    }
    dials = found.dials.items()
    return {
        "held_out": scores,
        "dials": {
            path: dataclasses.asdict(dial) | {"rough": dial.is_rough} for path, dial in dials
        },
        "changed": {path: [x.before, x.after] for path, x in dials if x.before != x.after},
        "undetermined": found.undetermined,
        "sensors": found.sensors,
        "roads": {
            log: {f"{key}_pct": 100 * x for key, x in dataclasses.asdict(road).items()}
            for log, road in found.roads.items()
        },
        "pedals": {
            log: {name: {"rest": x.rest, "full": x.full} for name, x in travels.items()}
            for log, travels in found.pedals.items()
        },
        "windows": {"fitted": found.fitted_windows, "held_out": len(found.held_out.log)},
        "window_s": found.window_s,
        "iterations": found.steps,
        "seconds": found.seconds,
        "compile_seconds": found.compile_seconds,
    }


def _short(value: float, digits: int = 3) -> str:
    return f"{rounded(value, digits):g}"


def _uncertainty(dial: Estimate) -> str:
    if not dial.after or dial.uncertainty > abs(dial.after):
        return f"±{_short(dial.uncertainty, 2)}"
    return f"±{_short(max(100 * dial.uncertainty / abs(dial.after), 0.01), 2)}%"


def _remarks(dial: Estimate) -> str:
    return "at its bound" if dial.at_bound else "rough" if dial.is_rough else ""


def _assumption(key: str) -> str:
    if key == BETWEEN_ROWS:
        return "what the inputs did between its rows"
    name, end = key.split(".")
    said = "at rest" if end == "rest" else "when floored"
    return f"what the {name} reads {said} (say it with --column {name}=:REST..FULL)"


def _flaw(key: str, size: float) -> str:
    name, _, kind = key.partition(".")
    if kind == "late_s":
        return f"{name} logged {abs(size):.2f} s {'late' if size > 0 else 'early'}"
    if key == CENTER:
        return f"steering off center by {size / CHANNELS['steer_angle'].size:+.2f} deg"
    if kind == "offset":
        return f"{name} off by {size / CHANNELS[name].size:+.2g} {CHANNELS[name].unit}"
    if kind == "per_yaw_rate":
        side = "ahead of" if size > 0 else "behind"
        return f"{name} measured {abs(size):.2f} m {side} the center of mass"
    if kind in ("per_pitch", "per_roll"):
        return f"{name} feels {abs(size) / CHANNELS[name].size:.0%} of gravity as the body tilts"
    other = kind.removeprefix("per_")
    return f"{name} reads {size:+.1%}" + ("" if other == name else f" of {other}")
