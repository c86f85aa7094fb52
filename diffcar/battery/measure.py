"""`measure`: the battery as a differentiable function of a car."""

import collections
import functools
from collections.abc import Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from diffcar.base.errors import InputError, suggest
from diffcar.base.safe_math import all_floats, floats
from diffcar.battery.loops import reversible
from diffcar.battery.maneuver import Maneuver
from diffcar.battery.maneuvers import KINDS
from diffcar.battery.plugins import check_kind
from diffcar.battery.runner import Leg, run_leg, widths
from diffcar.car import Car
from diffcar.car.paths import get_dial, leaves
from diffcar.runtime.backend import is_float64
from diffcar.runtime.numbers import as_numbers
from diffcar.runtime.primitive import run_each_natively
from diffcar.world import World

Selection = Sequence[str | Maneuver] | Mapping[str, Maneuver] | str | Maneuver | None
_Group = tuple[Maneuver, ...]


def measure(
    car: Car, maneuvers: Selection = None, *, world: World | None = None
) -> dict[str, Array]:
    """Each metric as "maneuver.metric", and "maneuver.finished", which says whether they count.

    Give names or `Maneuver` values, or a dict that names them; by default, all that suit the car.
    A part whose dial is traced, such as a turbo under `jit`, is not known: name its maneuver.
    The values are finite even for a run that did not finish, and slope toward finishing.
    """
    if get_dial(car, "chassis.mass_kg").ndim:
        raise InputError("measure got stacked cars. Wrap it in jax.vmap.")
    dials, outcomes, world = leaves(car), {}, world or World()
    named = select(battery_for(dials) if maneuvers is None else maneuvers)
    for name, maneuver in named.items():
        if maneuver._needs:
            maneuver._needs.check(name, dials)
        if search := maneuver._search([], dials, world):
            outcomes[name] = _named(maneuver, search.differentiable(as_numbers(car, world)))
    if groups := by_ground({name: m for name, m in named.items() if name not in outcomes}):
        tables = _measure(car, world, [tuple(group.values()) for group in groups])
        for group, rows in zip(groups, tables, strict=True):
            outcomes |= dict(zip(group, rows, strict=True))
    return {
        f"{name}.{key}": outcomes[name][key]
        for name, maneuver in named.items()
        for key in (*maneuver.metrics, "finished")
    }


@jax.jit
def _measure(car: Car, world: World, groups: list[_Group]) -> list[list[dict[str, Array]]]:
    car, world, groups = all_floats((car, world, groups))
    tables = run_each_natively([functools.partial(_table, car, world, group) for group in groups])
    return [[*map(_named, *pair)] for pair in zip(groups, tables, strict=True)]


def _table(car: Car, world: World, maneuvers: _Group) -> Array:
    """A row of results for each maneuver."""
    kinds, plan, ends, settings = schedule(maneuvers)

    def advance(earlier: Array, planned: Array) -> tuple[Array, Array]:
        which, number, follows = planned
        leg = Leg(which, number, settings[which], jnp.where(follows, earlier, 0.0))
        return (result := run_leg(car, world, kinds, leg, reversible)[0]), result

    return lax.scan(advance, floats([0] * widths(kinds)[1]), jnp.array(plan))[1][jnp.array(ends)]


def _named(maneuver: Maneuver, results: Array) -> dict[str, Array]:
    row = dict(zip(maneuver._results(), results, strict=False))
    return row | {"finished": row["shortfall"] <= 0}


def schedule(
    maneuvers: Sequence[Maneuver],
) -> tuple[list[Maneuver], list[tuple[int, int, bool]], list[int], Array]:
    """The kinds, preludes included; the legs; each maneuver's last leg; each kind's settings.

    A leg is its kind, its number, and whether it gets the result of the one before.
    """
    kinds, plan, ends = [], [], []
    for maneuver in maneuvers:
        chain = [m for m in (maneuver._prelude(), maneuver) if m]
        legs = [(len(kinds) + i, leg) for i, m in enumerate(chain) for leg in range(m._legs)]
        plan += [(*leg, index > 0) for index, leg in enumerate(legs)]
        kinds += chain
        ends.append(len(plan) - 1)
    size, numbers = widths(kinds)[0], [[getattr(m, key) for key in m._numbers()] for m in kinds]
    return kinds, plan, ends, floats([row + [0] * (size - len(row)) for row in numbers])


def by_ground(named: Mapping[str, Maneuver]) -> list[dict[str, Maneuver]]:
    """In groups that one program can run."""
    groups = collections.defaultdict(dict)
    for name, maneuver in named.items():
        numbers, structure = jax.tree.flatten(maneuver.terrain())
        alone = any(map(jnp.ndim, numbers)) or maneuver._rival() is not None
        ground = id(maneuver) if alone else structure
        groups[ground][name] = maneuver
    return list(groups.values())


def battery_for(dials: Mapping[str, Any] | None) -> list[str]:
    """The maneuvers that a car runs unasked. With no dials, those that every car runs."""
    return [
        name
        for name, kind in KINDS.items()
        if not kind._on_request and (not kind._needs or (dials and kind._needs.is_met(dials)))
    ]


def select(maneuvers: Selection) -> dict[str, Maneuver]:
    if isinstance(maneuvers, str | Maneuver):
        maneuvers = [maneuvers]
    if isinstance(maneuvers, Mapping):
        named = {name: _maneuver(item) for name, item in maneuvers.items()}
    else:
        listed = [*map(_maneuver, battery_for(None) if maneuvers is None else maneuvers)]
        named = {maneuver.kind: maneuver for maneuver in listed}
        if len(named) < len(listed):
            raise InputError('a maneuver is listed twice. Name each run: {"sprint": Launch(), …}.')
    if not named:
        raise InputError(f"there is no maneuver to run. Use some of: {', '.join(KINDS)}.")
    return named


def _maneuver(item: str | Maneuver) -> Maneuver:
    if isinstance(item, Maneuver):
        check_kind(type(item))
        return item
    if not isinstance(item, str) or item not in KINDS:
        raise InputError(f"unknown maneuver {item}. {suggest(str(item), KINDS)}")
    return with_defaults(KINDS[item], is_float64())


@functools.cache
def with_defaults(kind: type[Maneuver], _wide: bool) -> Maneuver:
    """With its default settings, in one float type. Every `Bands` asks for all of them."""
    with jax.ensure_compile_time_eval():
        return kind()
