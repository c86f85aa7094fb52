"""Dials, maneuvers and metrics, as a designer would call them."""

import re
import string
from collections.abc import Mapping

from diffcar.base.dial import plain
from diffcar.battery.maneuver import Maneuver
from diffcar.car.paths import split_path

_UNIT = re.compile(
    r"_(ns?_per_m|deg_per_[gs]|m_per_s2?|kg_m2|per_s2?|nms?|kmh|deg|pct|rpm|kg|m2|hz|m|s)$"
)
_SPELLED = {"com": "CoM", "abs": "ABS", "jturn": "J-turn", "figure8": "figure 8"}
# They stand above the other dials.
FEEL = {"assists.level": "Assists", "arcade.blend": "Sim ↔ Arcade"}
# What else people call the dials whose paths have these in them.
_ALSO = {
    "tire": "tyre wheel rubber",
    "torque_curve": "power horsepower bhp kw acceleration",
    "engine.peak_torque": "power horsepower bhp kw acceleration",
    "profile.torque": "power",
    "engine": "motor",
    "rpm": "revs",
    "_ns_per_m": "damper damping shock absorber",
    "spring": "stiffness rate",
    "anti_roll": "antiroll anti-roll sway swaybar stabilizer arb",
    "mass": "weight heavy",
    "com_height": "center centre of gravity mass cg cog",
    "front_weight": "balance distribution bias",
    "brakes.front_share": "balance bias",
    "handbrake": "parking e-brake ebrake",
    "clearance": "ride height",
    "drag_area": "aerodynamics air resistance cd",
    "downforce": "aerodynamics wing spoiler lift",
    "grip": "friction traction",
    "gearbox": "transmission gears gearing",
    "layout": "drivetrain fwd rwd awd 4wd",
    "differential": "lsd limited slip",
    "governor": "speed limiter",
    "assists.traction": "tcs tc control",
    "assists.stability": "esc esp control",
}


def words(key: str) -> str:
    """Without the unit, which is shown beside it."""
    text = " ".join(_SPELLED.get(word, word) for word in re.split("[._]", _UNIT.sub("", key)))
    return text[:1].upper() + text[1:]


def part_of(path: str) -> str:
    """An axle, a gear's number, or a point of a curve."""
    name, index = split_path(path)
    if (part := path[len(name) + 1 :]) and part[0].isdigit():
        return f"{index[0] + 1}{(' at', ' share')[index[1]] if index[1:] else ''}"
    return part


def dial_name(path: str) -> str:
    name = split_path(path)[0]
    whole = FEEL.get(name) or words(name.removeprefix("chassis.").removeprefix("suspension."))
    return ", ".join(filter(None, (whole, part_of(path))))


def other_words(dial: str) -> str:
    return " ".join(others for part, others in _ALSO.items() if part in dial)


def metric_label(maneuver: Maneuver, key: str) -> str:
    """To stand under the maneuver's name."""
    label = string.Template(maneuver.metrics[key].label or words(key))
    named = [name for name in label.get_identifiers() if name in maneuver._numbers()]
    return label.safe_substitute({name: f"{plain(getattr(maneuver, name)):g}" for name in named})


def metric_names(maneuvers: Mapping[str, Maneuver]) -> dict[str, str]:
    """To stand alone."""
    names = {}
    for name, maneuver in maneuvers.items():
        for key in maneuver.metrics:
            label, title = metric_label(maneuver, key), words(name)
            names[f"{name}.{key}"] = label if label == title else f"{label} ({title})"
    return names
