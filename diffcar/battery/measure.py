"""`measure`: the battery as a differentiable function of a car."""

from collections.abc import Mapping, Sequence

import jax
import jax.numpy as jnp
from jax import Array

from diffcar.base.errors import InputError, suggest
from diffcar.battery.maneuver import Maneuver
from diffcar.battery.maneuvers import CORE
from diffcar.battery.runner import Outcome, run_battery
from diffcar.car.model import Car
from diffcar.car.paths import get_dial
from diffcar.world.model import World

Selection = Sequence[str | Maneuver] | Mapping[str, Maneuver] | str | Maneuver | None


def measure(
    car: Car, maneuvers: Selection = None, *, world: World | None = None
) -> dict[str, Array]:
    """Each metric as "maneuver.metric", and "maneuver.finished", which says whether they count.

    Give names or `Maneuver` values, or a dict that names them; by default, the whole battery.
    The values are finite even for a run that did not finish, and slope toward finishing.
    """
    if get_dial(car, "chassis.mass_kg").ndim:
        raise InputError("measure got stacked cars. Wrap it in jax.vmap.")
    named = select(maneuvers)
    outcomes = _measure(car, World() if world is None else world, tuple(named.values()))
    results = {}
    for (name, maneuver), outcome in zip(named.items(), outcomes, strict=True):
        results |= {f"{name}.{metric}": outcome.metrics[metric] for metric in maneuver.metrics}
        results[f"{name}.finished"] = outcome.shortfall <= 0
    return results


@jax.jit
def _measure(car: Car, world: World, maneuvers: tuple[Maneuver, ...]) -> list[Outcome]:
    lanes = jax.tree.map(lambda dial: jnp.broadcast_to(dial, (len(maneuvers), *dial.shape)), car)
    outcomes = run_battery(lanes, world, maneuvers)
    return jax.tree.map(lambda values: values[0], outcomes)


def select(maneuvers: Selection) -> dict[str, Maneuver]:
    if isinstance(maneuvers, str | Maneuver):
        maneuvers = [maneuvers]
    if isinstance(maneuvers, Mapping):
        named = {name: _maneuver(item) for name, item in maneuvers.items()}
    else:
        listed = [_maneuver(item) for item in (CORE if maneuvers is None else maneuvers)]
        named = {maneuver.kind: maneuver for maneuver in listed}
        if len(named) < len(listed):
            raise InputError('a maneuver is listed twice. Name each run: {"sprint": Launch(), …}.')
    if not named:
        raise InputError(f"there is no maneuver to run. Use some of: {', '.join(CORE)}.")
    return named


def _maneuver(item: str | Maneuver) -> Maneuver:
    if isinstance(item, Maneuver):
        return item
    if not isinstance(item, str) or item not in CORE:
        raise InputError(f"unknown maneuver {item}. {suggest(str(item), CORE)}")
    return CORE[item]()
