"""Recipes: a fit written down, with its car, bands, free dials and optimizer."""

import dataclasses
from pathlib import Path
from typing import Any

from diffcar.base.errors import InputError, located
from diffcar.car.build import flatten
from diffcar.formats.files import Source, find
from diffcar.formats.toml import check_keys, read_toml, text_at
from diffcar.tuning.space import DEFAULT

_KEYS = ("car", "bands", "optimizer", "max_steps", "free")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Recipe:
    source: Path
    car: Path
    bands: Path | None = None
    optimizer: str | None = None
    max_steps: int | None = None
    free: dict[str, Any] | None = None  # path to [low, high], or to None for its plausible range
    fixed: tuple[str, ...] = ()


def load_recipe(source: Source) -> Recipe:
    """The recipe in a file or of a bundled name. A car file is a recipe that names only itself."""
    path = find(source, "fit")
    with located(path):
        table = read_toml(path)
        if not table.keys() & set(_KEYS):
            return Recipe(source=path, car=path)
        check_keys(table, _KEYS)
        if not text_at(table, "car"):
            raise InputError('car is missing. Add car = "…", a file or a bundled name.')
        if not isinstance(table.get("free", {}), dict):
            raise InputError('free is not a table. Under [free], write "dial.path" = [low, high].')
        listed = dict(flatten(table.get("free", {})))
        for key in listed:
            if key.endswith((".min", ".max")):
                raise InputError(f'unknown key {key}. Write "{key[:-4]}" = [low, high].')
        free = {k: None if v is True else v for k, v in listed.items() if v is not False}
        if listed.get(DEFAULT) is False and not free:
            raise InputError("default is false, and no other dial is free. Free at least one.")
        car, bands = text_at(table, "car"), text_at(table, "bands")
        return Recipe(
            source=path,
            car=find(car, "cars", path.parent),
            bands=find(bands, "bands", path.parent) if bands else None,
            optimizer=text_at(table, "optimizer") or None,
            max_steps=table.get("max_steps"),
            free=free or None,
            fixed=tuple(key for key, value in listed.items() if value is False and key != DEFAULT),
        )
