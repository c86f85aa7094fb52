"""What was identified, as tables and lines of text, and the signs that it may be wrong."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from rich.table import Table

from diffcar.base.dial import rounded
from diffcar.car.paths import get_dial
from diffcar.identification.estimates import Estimate
from diffcar.identification.logs.channels import CHANNELS
from diffcar.identification.model_inputs import BETWEEN_ROWS
from diffcar.identification.pedals import NEAR
from diffcar.identification.sensors import CENTER
from diffcar.identification.uncertainty import DETERMINED
from diffcar.io import table

if TYPE_CHECKING:
    from diffcar.identification.result import Identified

DIALS_INTRO = "An uncertainty holds the true value about 19 times in 20, if the model fits the car."
# An error must grow by this factor to count as worse.
_WORSE = 1.2
_WRONG_SCALE = 0.2
_PAST_PEAK = 1.05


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
    rows = []
    for path, dial in found.dials.items():
        remark = "at its bound" if dial.at_bound else "rough" if dial.is_rough else ""
        values = _short(dial.before, 4), _short(dial.after, 4)
        rows.append([path, *values, _uncertainty(dial), remark])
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


def caveats(found: Identified) -> Iterator[str]:
    """Signs that the result should not be trusted as it stands."""
    yield from _pedal_caveats(found)
    if found.tipped:
        yield (
            f"The car tips over in {found.tipped} of {found.fitted_windows} windows, which then "
            "say nothing. Check its track and the height of its center of mass."
        )
    scores = found.held_out.scores()
    if worse := [name for name, x in scores.items() if x.after > _WORSE * x.before]:
        yield f"On held-out windows, the car got worse at {', '.join(worse)}."
    if poor := [name for name, x in scores.items() if x.after > _WORSE * x.holding > 0]:
        yield (
            f"The car predicts {', '.join(poor)} worse than if it stayed as it was. Check the "
            "channel, and the car's mass, sizes and assists."
        )
    if "rpm" in (*worse, *poor):
        yield "The car's gear ratios, or the log's numbering of gears, are probably not right."
    for name in ("longitudinal_g", "lateral_g"):
        if abs(size := found.sensors.get(f"{name}.per_{name}", 0)) > _WRONG_SCALE:
            yield (
                f"{name} is {size:+.0%} off what the speed implies. Check the units of both, "
                "unless it is heavily filtered."
            )
    top = float(get_dial(found.car, "engine.torque_curve")[:, 1].max())
    if top > _PAST_PEAK and any(path.startswith("engine.torque_curve") for path in found.dials):
        peak = top * float(get_dial(found.car, "engine.peak_torque_nm"))
        yield f"The torque curve now rises to {top:.2f}, so the engine peaks at {peak:.0f} N·m."


def _pedal_caveats(found: Identified) -> Iterator[str]:
    """Those that do not rest at 0. One that merely is never floored is no cause for alarm."""
    for log in found.logs:
        for name, pedal in found.pedals.get(log.name, {}).items():
            low, top = max(pedal.rest, pedal.other_rest), min(pedal.full, pedal.other_full)
            if low > NEAR and (pedal.rest, pedal.full) != (pedal.other_rest, pedal.other_full):
                size = log.sizes.get(name, 1.0)
                yield (
                    f"{log.name}: the {name} stays within {low:.0%} to {top:.0%}, and its travel "
                    f"is taken to be {pedal.rest:.0%} to {pedal.full:.0%}. To settle it, give "
                    f"both ends in the column's own unit, as in --column {name}=:"
                    f"{low / size:.3g}..{top / size:.3g}."
                )


def _short(value: float, digits: int = 3) -> str:
    return f"{rounded(value, digits):g}"


def _uncertainty(dial: Estimate) -> str:
    if not dial.after or dial.uncertainty > abs(dial.after):
        return f"±{_short(dial.uncertainty, 2)}"
    return f"±{_short(max(100 * dial.uncertainty / abs(dial.after), 0.01), 2)}%"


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
