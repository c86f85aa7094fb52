"""Which kind of file a TOML document is, by its keys.

It has to know the keys of every format, so it asks the package for them when it is called.
"""

import dataclasses
import tomllib
from collections.abc import Mapping
from typing import Any

import diffcar


def kinds_of(table: Mapping[str, Any]) -> dict[str, str]:
    """Each kind that it has keys of, likeliest first, with where such a file belongs."""
    from diffcar.battery.maneuvers import KINDS

    if isinstance(table.get("inputs"), str):
        return {"replay": "Give it to `diffcar replay`."}
    is_sheet = any(isinstance(table.get(key), str) for key in ("mass", "weight", "power"))
    has_bands = table.keys() & KINDS.keys() or any(map(_has_band, table.values()))
    signs = {
        "sheet": (
            is_sheet,
            "Make a car from it with `diffcar new SHEET --out FILE`, and use that.",
        ),
        "track": (
            any(_is_of_track(key, value) for key, value in table.items()),
            "Give it after --track, or name it as a course's track in a bands file.",
        ),
        "recipe": ("car" in table, "Give it to `diffcar fit` in place of the car."),
        "car": (not is_sheet and any(map(_is_of_car, table.items())), "Give it first, as CAR."),
        "bands": (has_bands, "Give it after --bands."),
    }
    return {kind: place for kind, (shows, place) in signs.items() if shows}


def is_of_kind(text: str, kind: str) -> bool:
    try:
        return kind in kinds_of(tomllib.loads(text))
    except (ValueError, RecursionError):
        return False


def _is_of_car(item: tuple[str, Any]) -> bool:
    key, value = item
    tables = {field.name for field in dataclasses.fields(diffcar.Car)}
    return key.partition(".")[0] in tables and not _has_band(value)


def _has_band(run: Any) -> bool:
    """A run may have any name, such as a plugin's."""
    tables = run.values() if isinstance(run, dict) else ()
    return any(isinstance(band, dict) and band.keys() & {"min", "max"} for band in tables)


def _is_of_track(key: str, value: Any) -> bool:
    # Not by the name alone: a bands file may call a maneuver `ramp` or `line`.
    if isinstance(value, dict):
        return (key == "line" and "points_m" in value) or (key == "heightfield" and "file" in value)
    is_piece = key.capitalize() in diffcar.terrain.__all__ and isinstance(value, list)
    return is_piece or key == "surface"
