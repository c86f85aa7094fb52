"""Recipes: a fit written down, with its car, bands, free dials and optimizer."""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from diffcar.base.errors import InputError, located
from diffcar.car import DIALS
from diffcar.car.car_file import read_facts, read_table
from diffcar.car.paths import flatten, is_within
from diffcar.io import Source, bundled, find
from diffcar.io.toml import check_top_keys, text_at
from diffcar.tuning.bands import Bands
from diffcar.tuning.car_setup import Setup, load_setup
from diffcar.tuning.dial_space import DEFAULT
from diffcar.tuning.fit_options import Options
from diffcar.tuning.overrides import Overrides

# Keys that are arguments of the fit as they stand.
_PLAIN = ("max_steps", "starts", "tied", "ordered", "robust", "plausible", "unguarded", "playtest")
_KEYS = ("car", "bands", "optimizer", "free", *_PLAIN)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Recipe:
    """A fit that is written down in a file. Get one from `load_recipe`, and give it to `fit`.

    Attributes:
        source: The recipe's file.
        car: The file of the car that the fit starts from.
        bands: The bands file, or None for the bundled bands of the car's name.
        facts: The dials that the car's file states as facts, and that the recipe does not free or
            tie.
        options: What the recipe says of `free`, `fixed`, `tied` and the other options of `fit`. The
            facts are among the fixed dials.
    """

    source: Path
    car: Path
    bands: Path | None = None
    facts: Sequence[str] = ()
    options: Options = dataclasses.field(default_factory=Options)


def load_recipe(source: Source) -> Recipe:
    """Read a recipe, which names a car, its bands and the dials that a fit may move.

    Args:
        source: A recipe file or a bundled name, such as "hatch". A car is a recipe too: it names
            only itself, and its facts stay fixed.
    """
    recipe = _read(find(source, "fit", others=bundled("cars")))
    facts = read_facts(recipe.car)
    options = dataclasses.replace(recipe.options, fixed=[*recipe.options.fixed, *facts])
    return freeing(dataclasses.replace(recipe, facts=facts, options=options), options)


def recipe_setup(
    recipe: Recipe, bands: Bands | Source | None, changes: Overrides, plugins: Sequence[Source]
) -> Setup:
    """Its car, with these bands or else its own."""
    bands = recipe.bands if bands is None else bands
    setup = load_setup(recipe.car, bands, changes, plugins, own_bands=True)
    own_file = None if recipe.source == recipe.car else recipe.source
    return dataclasses.replace(setup, recipe_path=own_file)


def freeing(recipe: Recipe, options: Options) -> Recipe:
    """Without the facts that these options free or tie, by the dial's name and not its table's."""
    named = options.named_dials()
    freed = [fact for fact in recipe.facts if any(_names(name, fact) for name in named)]
    # A fact that the recipe also fixes is listed twice, and stays fixed.
    fixed = list((Counter(recipe.options.fixed) - Counter(freed)).elements())
    return dataclasses.replace(
        recipe,
        facts=[fact for fact in recipe.facts if fact not in freed],
        options=dataclasses.replace(recipe.options, fixed=fixed),
    )


def _names(name: str, fact: str) -> bool:
    return is_within(name, fact) or (name in DIALS and is_within(fact, name))


def _read(path: Path) -> Recipe:
    with located(path):
        table = read_table(path)[0]
        if not table.keys() & set(_KEYS):
            return Recipe(source=path, car=path)
        check_top_keys(table, _KEYS, "recipe")
        if not (car := text_at(table, "car")):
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
        bands = text_at(table, "bands")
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
