"""Bands files: a table per maneuver, with its settings and a sub-table per metric."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from diffcar.base.dial import declared
from diffcar.base.errors import InputError, located, suggest
from diffcar.battery.maneuver import Maneuver
from diffcar.battery.maneuvers import CORE
from diffcar.formats.files import Source, find
from diffcar.formats.toml import check_keys, check_kind, read_toml, text_at
from diffcar.tuning.bands import Band, Bands, check_metric
from diffcar.world.model import World

MAX_MANEUVERS = 24
_BAND_KEYS = ("min", "max", "basis", "deviation", "revisions")


def load_bands(source: Source) -> Bands:
    """The bands in a file, or the bundled ones of that name."""
    return read_bands(find(source, "bands"))


def read_bands(path: Path) -> Bands:
    with located(path):
        document = read_toml(path)
        if not document:
            raise InputError("it is empty. Add a band, such as [launch.time_s] with a max.")
        check_kind(document, "bands")
        for name, table in document.items():
            if not isinstance(table, dict):
                raise InputError(f"unknown key {name}. Put it in a table, such as [launch.time_s].")
        world = changed_world(World(), document.pop("world", {}))
        if len(document) > MAX_MANEUVERS:
            raise InputError(f"it has {len(document)} maneuvers. Keep to {MAX_MANEUVERS}.")
        maneuvers = {name: _maneuver(name, table) for name, table in document.items()}
        bands = [
            _band(f"{name}.{key}", value, maneuvers)
            for name, table in document.items()
            for key, value in table.items()
            if isinstance(value, dict)
        ]
        return Bands(bands=bands, maneuvers=maneuvers, world=world)


def changed_world(world: World, changes: Mapping[str, Any]) -> World:
    World.check_keys(changes, "world.")
    return dataclasses.replace(world, **changes)


def _maneuver(name: str, table: Mapping[str, Any]) -> Maneuver:
    kind = text_at(table, "maneuver", f"{name}.", default=name)
    if kind not in CORE:
        place = f"{name}.maneuver" if "maneuver" in table else f"[{name}]"
        again = "" if "maneuver" in table else ' To run one under a new name, add maneuver = "…".'
        raise InputError(f"unknown maneuver {kind} at {place}. {suggest(kind, CORE)}{again}")
    settings = {k: v for k, v in table.items() if k != "maneuver" and not isinstance(v, dict)}
    for key in settings.keys() & CORE[kind].metrics.keys():
        raise InputError(f"{name}.{key} is a metric. Write [{name}.{key}], with a min or a max.")
    for key in (table.keys() - settings.keys()) & declared(CORE[kind]).keys():
        raise InputError(f"{name}.{key} is a setting. Write {key} = … under [{name}].")
    CORE[kind].check_keys(settings, f"{name}.")
    return CORE[kind](**settings)


def _band(metric: str, table: Mapping[str, Any], maneuvers: Mapping[str, Maneuver]) -> Band:
    check_metric(metric, maneuvers)
    check_keys(table, _BAND_KEYS, f"{metric}.")
    if not isinstance(table.get("revisions", []), list):
        raise InputError(f"{metric}.revisions is not a list. Write [[{metric}.revisions]].")
    return Band(
        metric=metric,
        min=table.get("min"),
        max=table.get("max"),
        basis=text_at(table, "basis", f"{metric}."),
        deviation=text_at(table, "deviation", f"{metric}."),
    )
