"""Track files: a list of tables for each kind of terrain piece, surfaces, and a line."""

import dataclasses
import inspect
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from diffcar import terrain
from diffcar.base.dial import declared
from diffcar.base.errors import InputError, located, suggest
from diffcar.base.safe_math import floats
from diffcar.io import Source, find
from diffcar.io.toml import check_keys, check_top_keys, read_with_format
from diffcar.world import heightmap_file
from diffcar.world.circuit_file import is_circuit, read_circuit
from diffcar.world.heightfield import Heightfield
from diffcar.world.obstacles import Obstacle
from diffcar.world.surfaces import SURFACES, Patch, Soil, Surface
from diffcar.world.terrain import SIZE_M, Plane, Sum, Terrain
from diffcar.world.track import Line, Track

# Each piece adds code to compile. Obstacles share theirs.
MAX_PIECES = 64
MAX_OBSTACLES = 256

PIECES: dict[str, type[Terrain]] = {
    name.lower(): kind
    for name in terrain.__all__
    if issubclass(kind := getattr(terrain, name), Terrain) and not inspect.isabstract(kind)
}
_KEYS = ("surface", "surfaces", "line", *PIECES)
_LINE_KEYS = tuple(inspect.signature(Line.__init__).parameters)[1:]

Table = dict[str, Any]


def load_track(source: Source) -> Track:
    """The track in a file, or the bundled one of that name.

    A CSV file is a level circuit: a closed center line, with the columns x_m, y_m, w_tr_right_m
    and w_tr_left_m. Without the last two, the road is 10 m wide. The lap starts at its first point,
    and ends when it passes there again.

    A RAW heightmap (`.raw`, `.r16`, `.r8`) holds unsigned samples, row by row, and needs `columns`
    and `rows` that match its length. `bits` is 16 or 8, `byte_order` is `"little"` or `"big"`, and
    `first_row` is `"top"` or `"bottom"`. The first of each is the default.

    Unity's RAW is a square with a side of 2ⁿ + 1. It needs no size, but it does need `first_row`,
    which is `"bottom"` unless you chose Flip Vertically. Its `cell_m` is the terrain's width
    divided by 2ⁿ. Without `first_row`, it opens only if the track states `format = 1` and the size.
    It is then read from the top row, with a warning.

    A `.npy` heightmap is read as `array[row, column]`. It holds samples if it is `uint16` or
    `uint8`. Other numbers are meters, and take no `height_m`. It is refused if it holds objects or
    has holes. A hole is NaN, infinity, −32767 or below, or a lowest or highest value of −9999,
    −999, 9999, 32767 or 65535.
    """
    return read_track(find(source, "tracks"))


def read_track(path: Path) -> Track:
    with located(path):
        if is_circuit(path):
            return Track(line=read_circuit(path))
        document, is_stored = _document(path)
        surfaces = _surfaces(document.get("surfaces", {}))
        pieces = [_ground(document["surface"], surfaces)] if "surface" in document else []
        line = _line(document["line"]) if "line" in document else None
        room = heightmap_file.MAX_SAMPLES
        for place, kind, table in _tables(document):
            with located(place):
                if kind is Heightfield:
                    pieces.append(field := _heightfield(table, path.parent, room, is_stored))
                    room -= field.heights_m.size
                else:
                    pieces.append(_piece(kind, table, surfaces))
        ground = Sum(pieces=tuple(pieces)) if len(pieces) > 1 else next(iter(pieces), Plane())
        return Track(terrain=ground, line=line)


def heightmaps_of(path: Path) -> list[Path]:
    """The files that a track file names."""
    with located(path):
        if is_circuit(path):
            return []
        tables = [table for _, kind, table in _tables(_document(path)[0]) if kind is Heightfield]
        return [heightmap_file.heightmap_path(table, path.parent) for table in tables]


def _document(path: Path) -> tuple[Table, bool]:
    try:
        document, states_format = read_with_format(path)
    except InputError as error:
        if path.suffix.lower() == ".toml" or "broken TOML" not in str(error):
            raise
        raise InputError(f"{error} If it is a table of points, name it .csv.") from None
    if not document:
        raise InputError("it is empty. Add a piece, such as [[plane]] for level ground.")
    check_top_keys(document, _KEYS, "track")
    kinds = [kind for _, kind, _ in _tables(document)]
    obstacles = sum(issubclass(kind, Obstacle) for kind in kinds)
    if obstacles > MAX_OBSTACLES:
        raise InputError(f"it has {obstacles} walls and boxes. Keep to {MAX_OBSTACLES}.")
    if len(kinds) - obstacles > MAX_PIECES:
        raise InputError(
            f"it has {len(kinds) - obstacles} pieces besides walls and boxes. "
            f"Keep to {MAX_PIECES}, or draw them in a heightmap."
        )
    return document, states_format


def _tables(document: Table) -> Iterator[tuple[str, type[Terrain], Table]]:
    for name, given in document.items():
        if name not in PIECES:
            continue
        tables = given if isinstance(given, list) else [given]
        for number, table in enumerate(tables, 1):
            if not isinstance(table, dict):
                raise InputError(f"{name} is not a table. Write [[{name}]], and its keys below.")
            yield f"[[{name}]]" + (f" number {number}" if tables[1:] else ""), PIECES[name], table


def _settings(kind: type) -> list[str]:
    """The numbers of a class, without those of its surface."""
    return [name for name in declared(kind) if "." not in name]


def _piece(kind: type[Terrain], table: Table, surfaces: Mapping[str, Surface]) -> Terrain:
    has_surface = any(field.name == "surface" for field in dataclasses.fields(kind))
    _check_keys(table, _settings(kind) + ["surface"] * has_surface)
    if "surface" in table:
        table = table | {"surface": _surface(table["surface"], surfaces, "surface")}
    return kind(**table)


def _heightfield(table: Table, folder: Path, room: int, is_stored: bool) -> Heightfield:
    _check_keys(table, [*_settings(Heightfield), *heightmap_file.KEYS])
    settings = {key: value for key, value in table.items() if key not in heightmap_file.KEYS}
    Heightfield.check_keys(settings, "")
    heights_m = heightmap_file.read_heightmap(table, folder, room, is_stored)
    return Heightfield(heights_m=floats(heights_m), **settings)


def _check_keys(table: Table, known: list[str]) -> None:
    if "surface" in table and "surface" not in known:
        raise InputError(
            "this takes no surface. Lay one with [[patch]], or move the line to the top of the "
            "file for the whole ground."
        )
    check_keys(table, known)


def _surfaces(tables: Any) -> dict[str, Surface]:
    if not isinstance(tables, dict):
        raise InputError("surfaces is not a table. Write [surfaces.NAME], with a friction.")
    named = {name: make() for name, make in SURFACES.items()}
    for name, given in tables.items():
        named[name.strip().lower()] = _surface(given, named, f"surfaces.{name}")
    return named


def _surface(given: Any, named: Mapping[str, Surface], place: str) -> Surface:
    if isinstance(given, str):
        if given.strip().lower() not in named:
            raise InputError(f"unknown surface {given!r} at {place}. {suggest(given, named)}")
        return named[given.strip().lower()]
    if not isinstance(given, dict):
        raise InputError(
            f'{place} is {given!r}. Use a name like "gravel", or {{ friction = 0.6 }}.'
        )
    Soil.check_keys(given, f"{place}.")
    return (Surface if given.keys() <= declared(Surface).keys() else Soil)(**given)


def _ground(given: Any, named: Mapping[str, Surface]) -> Terrain:
    surface = _surface(given, named, "surface")
    if isinstance(surface, Soil):
        raise InputError(
            "surface is soil, whose ruts cannot cover the whole ground. Lay it in a [[patch]], "
            f"or give only {', '.join(declared(Surface))}."
        )
    return Patch(surface=surface, length_m=SIZE_M[1], width_m=SIZE_M[1])


def _line(table: Any) -> Line:
    if not isinstance(table, dict):
        raise InputError("line is not one table. Write [line] once, with points_m below it.")
    with located("[line]"):
        _check_keys(table, list(_LINE_KEYS))
        if not isinstance(table.get("closed", False), bool):
            raise InputError(f"closed is {table['closed']!r}. Use true or false, without quotes.")
        if not isinstance(table.get("points_m"), list):
            raise InputError("it needs a list of points, such as points_m = [[0, 0], [80, 0]].")
        for index, point in enumerate(table["points_m"]):
            if (
                not isinstance(point, list)
                or [type(x) in (int, float) for x in point] != [True] * 2
            ):
                raise InputError(f"points_m.{index} is {point!r}. Use two numbers, [x, y].")
        return Line(**table)
