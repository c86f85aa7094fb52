"""Recipes: a fit written down, with its car, bands, free dials and optimizer."""

import dataclasses
from collections.abc import Iterable, Sequence
from pathlib import Path

from diffcar.base.errors import InputError, located
from diffcar.car.build import flatten
from diffcar.car.car_file import read_facts
from diffcar.car.paths import DIALS, is_within
from diffcar.io.files import Source, bundled, find
from diffcar.io.toml import check_top_keys, read_toml, text_at
from diffcar.tuning.dial_space import DEFAULT
from diffcar.tuning.fit_options import Options

# Keys that are arguments of the fit as they stand.
_PLAIN = ("max_steps", "starts", "tied", "ordered", "robust", "plausible", "unguarded")
_KEYS = ("car", "bands", "optimizer", "free", *_PLAIN)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Recipe:
    source: Path
    car: Path
    bands: Path | None = None
    facts: Sequence[str] = ()  # those of the car that stay fixed
    options: Options = dataclasses.field(default_factory=Options)


def load_recipe(source: Source, freed: Iterable[str] = ()) -> Recipe:
    """The recipe in a file or of a bundled name. A car file is a recipe that names only itself.

    The car's facts are fixed, but for those that are `freed`, or that the recipe frees or ties.
    That takes the dial's own name, and not its table's.
    """
    recipe = _read(find(source, "fit", others=bundled("cars")))
    options, named = recipe.options, [*freed, *(recipe.options.free or ())]
    for group in options.tied if isinstance(options.tied, list) else ():
        named += group if isinstance(group, list) else [group]
    facts = [
        fact
        for fact in read_facts(recipe.car)
        if not any(_names(str(name), fact) for name in named)
    ]
    options = dataclasses.replace(options, fixed=[*options.fixed, *facts])
    return dataclasses.replace(recipe, facts=facts, options=options)


def _names(name: str, fact: str) -> bool:
    return is_within(name, fact) or (name in DIALS and is_within(fact, name))


def _read(path: Path) -> Recipe:
    with located(path):
        table = read_toml(path)
        if not table.keys() & set(_KEYS):
            return Recipe(source=path, car=path)
        check_top_keys(table, _KEYS, "recipe")
        if not text_at(table, "car"):
            raise InputError('car is missing. Add car = "…", a file or a bundled name.')
        if not isinstance(table.get("free", {}), dict):
            raise InputError('free is not a table. Under [free], write "dial.path" = [low, high].')
        listed = dict(flatten(table.get("free", {})))
        for key in listed:
            if key in _KEYS:
                raise InputError(f"{key} is under [free]. Move it above the first table.")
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
            options=Options(
                optimizer=text_at(table, "optimizer") or None,
                free=free or None,
                fixed=[key for key, value in listed.items() if value is False and key != DEFAULT],
                **{key: table[key] for key in _PLAIN if key in table},
            ),
        )
