"""The options of a fit, and how those of a call or a command line override a recipe's."""

import dataclasses
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from diffcar.car import DIALS, Dials
from diffcar.car.paths import is_within
from diffcar.tuning import design_checks
from diffcar.tuning.dial_space import DEFAULT, Bounds, Free, Groups, expand
from diffcar.tuning.guards import lifted
from diffcar.tuning.solver.evaluator import Robust

_CAR_TABLES = {name.partition(".")[0] for name in DIALS} | {DEFAULT}


@dataclasses.dataclass(frozen=True, kw_only=True)
class Options:
    """The arguments of `fit` that steer its search. None stands for the default."""

    optimizer: Any = None
    free: Free | None = None
    fixed: Collection[str] = ()
    tied: Groups = ()
    ordered: Groups = ()
    starts: int | None = None
    robust: Robust | None = None
    plausible: design_checks.Plausible | None = None
    unguarded: Collection[str] = ()
    playtest: bool | None = None
    max_steps: int | None = None

    def named_dials(self) -> list[str]:
        """The paths that are freed or tied."""
        tied = [path for group in _listed(self.tied) for path in _listed(group)]
        return [str(path) for path in (*_listed(self.free), *tied)]


def overridden(own: Options, given: Options, dials: Dials) -> Options:
    """A recipe's `own` options, with those that are `given`. A list adds to the recipe's."""
    free = _listed(given.free)
    single = ("optimizer", "starts", "robust", "plausible", "playtest", "max_steps")
    replaced = {name: value for name in single if (value := getattr(given, name)) is not None}
    if given.robust is True:
        replaced["robust"] = own.robust or True
    return dataclasses.replace(
        own,
        **replaced,
        free=own.free if given.free is None else _with_bounds(given.free, own),
        fixed=_fixed(_listed(given.fixed), own.fixed, free, dials),
        tied=[*own.tied, *_listed(given.tied)],
        ordered=[*own.ordered, *_listed(given.ordered)],
        unguarded=[*lifted(own.unguarded), *_listed(given.unguarded)],
    )


def _listed(items: Any) -> list[Any]:
    if isinstance(items, Iterable) and not isinstance(items, str):
        return list(items)
    return [] if items is None else [items]


def _with_bounds(free: Free, own: Options) -> dict[str, Bounds | None]:
    """These dials, with their own bounds or else the recipe's. `default` is the recipe's set."""
    asked = dict(free) if isinstance(free, Mapping) else dict.fromkeys(_listed(free))
    listed = own.free if isinstance(own.free, dict) else {DEFAULT: None}
    found = dict(listed) if DEFAULT in asked else {}
    for path in (path for path in asked if path != DEFAULT):
        wider = sorted((name for name in listed if is_within(path, name)), key=len)
        found[path] = listed[wider[-1]] if wider else None
        found |= {name: ends for name, ends in listed.items() if is_within(name, path)}
        if asked[path] is not None:
            found |= {name: asked[path] for name in found if is_within(name, path)}
    return found


def _fixed(
    given: Sequence[str], recipe: Collection[str], free: Sequence[str], dials: Dials
) -> set[str]:
    """`free` wins over the recipe, and over a fixed table that it names a part of."""

    def paths(name: str, everything: bool) -> list[str]:
        is_dial = str(name).partition(".")[0] in _CAR_TABLES
        return expand(name, dials, everything=everything) if is_dial else [name]

    def held(name: str, unless: Iterable[str]) -> set[str]:
        freed = {path for other in unless if other != DEFAULT for path in paths(other, False)}
        return set(paths(name, True)) - freed

    return set().union(
        *(held(name, free) for name in recipe),
        *(held(name, [f for f in free if f != name and is_within(f, name)]) for name in given),
    )
