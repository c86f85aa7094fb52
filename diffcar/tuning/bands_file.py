"""Bands files: a table per maneuver, with its settings and a sub-table per metric."""

import dataclasses
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import tomlkit

from diffcar.base.dial import declared
from diffcar.base.errors import InputError, located, suggest
from diffcar.battery.maneuver import Maneuver
from diffcar.battery.maneuvers import KINDS
from diffcar.battery.maneuvers.course import Course
from diffcar.battery.maneuvers.lap import Lap
from diffcar.battery.maneuvers.pit import Pit
from diffcar.battery.plugins import Kinds, user_code_of
from diffcar.battery.plugins import check_kind as check_class
from diffcar.car import read_car
from diffcar.io import Source, find, read_text
from diffcar.io.files import Folder, bundled, relative
from diffcar.io.toml import LIMIT_MB, check_keys, check_kind, is_of_kind, read_toml, text_at
from diffcar.tuning.bands import Band, Bands, check_metric
from diffcar.world import World
from diffcar.world.track_file import heightmaps_of, read_track

MAX_MANEUVERS = 64
_BAND_KEYS = ("min", "max", "weight", "relative_to", "basis", "deviation", "revisions")
# The keys that name another file, and its kind.
_FOLDERS: dict[str, Folder] = {"track": "tracks", "rival": "cars", "relative_to": "cars"}


def load_bands(source: Source, *, maneuvers: Iterable[type[Maneuver]] = ()) -> Bands:
    """The bands in a file, or the bundled ones of that name. It may use these classes of yours."""
    maneuvers = list(maneuvers) if isinstance(maneuvers, Iterable) else [maneuvers]
    for kind in maneuvers:
        if not (isinstance(kind, type) and issubclass(kind, Maneuver)):
            raise InputError(f"maneuvers holds {kind!r}. List the classes themselves: [Coast].")
        check_class(kind)
    return read_bands(find(source, "bands"), {kind.kind: kind for kind in maneuvers})


def read_bands(path: Path, kinds: Kinds | None = None) -> Bands:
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
        known = {**KINDS, **(kinds or {})}
        maneuvers = usual_runs(kinds or {})
        maneuvers |= {k: _maneuver(k, table, known, path.parent) for k, table in document.items()}
        bands = [
            _band(f"{name}.{key}", value, maneuvers, path.parent)
            for name, table in document.items()
            for key, value in table.items()
            if isinstance(value, dict)
        ]
        return Bands(bands=bands, maneuvers=maneuvers, world=world)


def usual_runs(kinds: Kinds) -> dict[str, Maneuver]:
    runs = {}
    for name, kind in kinds.items():
        with user_code_of(kind):
            runs[name] = kind()
    return runs


def changed_world(world: World, changes: Mapping[str, Any]) -> World:
    World.check_keys(changes, "world.")
    return dataclasses.replace(world, **changes)


def bands_text(source: Path, settings: Mapping[str, float], folder: Path) -> str:
    """A bands file with other settings, by path, to be saved in another folder."""
    return moved_text(with_values(read_text(source, LIMIT_MB), settings), source.parent, folder)


def with_values(text: str, values: Mapping[str, Any]) -> str:
    """A bands file with these settings, or these tables of new bands, by path."""
    document: Any = tomlkit.parse(text)
    for path, value in values.items():
        name, _, key = path.rpartition(".")
        document.setdefault(name, tomlkit.table())[key] = value
    return tomlkit.dumps(document)


def without(text: str, metric: str) -> str:
    """A bands file with no band for this metric."""
    document: Any = tomlkit.parse(text)
    name, _, key = metric.rpartition(".")
    del document[name][key]
    return tomlkit.dumps(document)


def never_empty(text: str) -> str:
    """A file that has no band is known as a bands file by a maneuver's table."""
    if is_of_kind(text, "bands"):
        return text
    return f"{text}\n# There is no band yet. A table such as [launch.time_s] adds one.\n[launch]\n"


def moved_text(text: str, old: Path, new: Path) -> str:
    """A bands file that names the same tracks and cars from a new folder."""
    document: Any = tomlkit.parse(text.replace("\N{NO-BREAK SPACE}", " "))
    moved = False
    for table, key in _references(document) if old.resolve() != new.resolve() else ():
        name = table[key]
        file = next(filter(os.path.isfile, (old / name, old / f"{name}.toml")), None)
        if file and not os.path.isabs(name) and name not in bundled(_FOLDERS[key]):
            table[key], moved = relative(file, new), True
    return tomlkit.dumps(document) if moved else text


def files_of(path: Path) -> Iterator[tuple[str, Path]]:
    """The other files that a valid bands file reads, each with what it is."""
    for table, key in _references(read_toml(path)):
        yield key, (file := find(table[key], _FOLDERS[key], path.parent))
        if key == "track":
            yield from (("heightmap", heightmap) for heightmap in heightmaps_of(file))


def _references(document: Mapping[str, Any]) -> Iterator[tuple[Any, str]]:
    for table in (table for table in document.values() if isinstance(table, Mapping)):
        yield from ((table, key) for key in ("track", "rival") if isinstance(table.get(key), str))
        for band in table.values():
            if isinstance(band, Mapping) and "relative_to" in band:
                yield band, "relative_to"


def _maneuver(name: str, table: Mapping[str, Any], known: Kinds, folder: Path) -> Maneuver:
    word = text_at(table, "maneuver", f"{name}.", default=name)
    if word not in known:
        place = f"{name}.maneuver" if "maneuver" in table else f"[{name}]"
        again = "" if "maneuver" in table else ' To run one under a new name, add maneuver = "…".'
        raise InputError(
            f"unknown maneuver {word} at {place}. {suggest(word, known)}{again} "
            "For one of your own, add --plugin FILE."
        )
    kind, more = known[word], {}
    settings = {k: v for k, v in table.items() if k != "maneuver" and not isinstance(v, dict)}
    for key in settings.keys() & kind.metrics.keys():
        raise InputError(f"{name}.{key} is a metric. Write [{name}.{key}], with a min or a max.")
    for key in (table.keys() - settings.keys()) & declared(kind).keys():
        raise InputError(f"{name}.{key} is a setting. Write {key} = … under [{name}].")
    if issubclass(kind, Course | Lap) and "track" in settings:
        source = text_at(settings, "track", f"{name}.")
        with located(f"{name}.track"):
            more["track"] = read_track(find(source, "tracks", folder))
        del settings["track"]
    if issubclass(kind, Pit) and "rival" in table:
        source = text_at(table, "rival", f"{name}.")
        with located(f"{name}.rival"):
            more["rival"] = read_car(find(source, "cars", folder))[0]
        del settings["rival"]
    kind.check_keys(settings, f"{name}.")
    with located(name), user_code_of(kind):
        return kind(**settings, **more)


def _band(
    metric: str, table: Mapping[str, Any], maneuvers: Mapping[str, Maneuver], folder: Path
) -> Band:
    check_metric(metric, maneuvers)
    check_keys(table, _BAND_KEYS, f"{metric}.")
    if not isinstance(table.get("revisions", []), list):
        raise InputError(f"{metric}.revisions is not a list. Write [[{metric}.revisions]].")
    other, name = None, text_at(table, "relative_to", f"{metric}.")
    if "relative_to" in table:
        with located(f"{metric}.relative_to"):
            other = read_car(find(name, "cars", folder))[0]
    return Band(
        metric=metric,
        min=table.get("min"),
        max=table.get("max"),
        basis=text_at(table, "basis", f"{metric}."),
        deviation=text_at(table, "deviation", f"{metric}."),
        weight=table.get("weight", Band.weight),
        relative_to=other,
    )
