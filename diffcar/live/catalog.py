"""What the page builds its panels from: dials and metrics, as a designer would call them."""

import re
import string
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from diffcar.base.dial import plain
from diffcar.battery.maneuver import Maneuver
from diffcar.car import DIALS
from diffcar.car.paths import entries, split_path
from diffcar.io import bundled_name
from diffcar.io.files import Folder
from diffcar.live.driving.scenery import TILE_POINTS
from diffcar.live.options import PageOptions
from diffcar.live.tuning.locks import can_unlock
from diffcar.live.tuning.measuring import offered
from diffcar.tuning.dial_space import fit_range

_UNIT = re.compile(
    r"_(ns?_per_m|deg_per_[gs]|m_per_s2?|kg_m2|per_s2?|nms?|kmh|deg|pct|rpm|kg|kw|kj|m2|hz|m|s)$"
)
_SPELLED = {"com": "CoM", "abs": "ABS", "jturn": "J-turn", "pit": "PIT", "figure8": "figure 8"}
# They stand above the other dials.
_FEEL = {"assists.level": "Assists", "arcade.blend": "Sim ↔ Arcade"}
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
    "axle_count": "wheels six-wheeler 6x6 8x8 truck",
    "trailer": "tow towing caravan semi",
    "regen": "electric ev recuperation",
    "boost": "nitro nos rocket",
    "hop": "jump drift kart",
    "governor": "speed limiter",
    "assists.traction": "tcs tc control",
    "assists.stability": "esc esp control",
}


def catalog(options: PageOptions) -> dict[str, Any]:
    dials = [
        {
            "path": path,
            "dial": name,
            "name": _dial_name(path),
            "title": _FEEL.get(name) or words(name.partition(".")[2]),
            "part": _part_of(path),
            "feel": name in _FEEL,
            "usual": bool(spec.free or spec.whole),
            "also": " ".join(others for part, others in _ALSO.items() if part in name),
            "unit": spec.unit,
            "meaning": spec.meaning,
            "valid": spec.valid,
            # A dial with words is a scale between them.
            "range": spec.valid if spec.choices or spec.whole else fit_range(path, options.dials),
            "choices": dict(spec.choices),
            "slides": spec.shape != "choice",
            "whole": spec.whole,
            "lockable": can_unlock(path),
        }
        for name, spec in DIALS.items()
        for path in entries(name, options.dials[name])
    ]
    maneuvers = offered(options.bands)
    whole = metric_names(maneuvers)
    metrics = {
        f"{name}.{key}": {
            "label": _metric_label(maneuver, key),
            "name": whole[f"{name}.{key}"],
            "unit": metric.unit,
            "meaning": metric.meaning,
            "count": metric.count,
        }
        for name, maneuver in maneuvers.items()
        for key, metric in maneuver.metrics.items()
    }
    return {
        "maneuvers": {
            name: {"title": words(name), "purpose": maneuver.purpose}
            for name, maneuver in maneuvers.items()
        },
        "name": options.setup.name,
        "script": options.script and options.script.name,
        "dials": dials,
        "metrics": metrics,
        "tracks": list(options.tracks),
        "sources": sources(options),
        "outputs": {kind: path and str(path) for kind, path in options.outputs.items()},
        "export_path": options.export and str(options.export),
        "tick_hz": options.bands.world.tick_hz,
        "tile_points": TILE_POINTS,
    }


def sources(options: PageOptions) -> dict[str, str]:
    """The files that it opened, as words."""

    def named(path: Path, folder: Folder) -> str:
        return f"the bundled {path.stem}" if bundled_name(path, folder) else str(path)

    car, recipe = named(options.car_path, "cars"), options.setup.recipe_path
    return {
        "car": f"{car}, by {recipe}" if recipe and not bundled_name(recipe, "fit") else car,
        "bands": named(options.bands_path, "bands") if options.bands_path else "none",
    }


def words(key: str) -> str:
    """Without the unit, which is shown beside it."""
    text = " ".join(_SPELLED.get(word, word) for word in re.split("[._]", _UNIT.sub("", key)))
    return text[:1].upper() + text[1:]


def _part_of(path: str) -> str:
    """An axle, a gear's number, or a point of a curve."""
    name, index = split_path(path)
    if (part := path[len(name) + 1 :]) and part[0].isdigit():
        return f"{index[0] + 1}{(' at', ' share')[index[1]] if index[1:] else ''}"
    return part


def _dial_name(path: str) -> str:
    name = split_path(path)[0]
    whole = _FEEL.get(name) or words(name.removeprefix("chassis.").removeprefix("suspension."))
    return ", ".join(filter(None, (whole, _part_of(path))))


def _metric_label(maneuver: Maneuver, key: str) -> str:
    """To stand under the maneuver's name."""
    label = string.Template(maneuver.metrics[key].label or words(key))
    named = [name for name in label.get_identifiers() if name in maneuver._numbers()]
    return label.safe_substitute({name: f"{plain(getattr(maneuver, name)):g}" for name in named})


def metric_names(maneuvers: Mapping[str, Maneuver]) -> dict[str, str]:
    """To stand alone."""
    names = {}
    for name, maneuver in maneuvers.items():
        for key in maneuver.metrics:
            label, title = _metric_label(maneuver, key), words(name)
            names[f"{name}.{key}"] = label if label == title else f"{label} ({title})"
    return names
