"""Every maneuver on every car, in one loop over one trace of the step.

A lane is one car in one maneuver. Lanes lie on the last axis, maneuver by maneuver, and only
the pilots and the metrics see their own slice.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array, lax

from diffcar.base.fusion import once
from diffcar.base.safe import Tree, all_floats, floats
from diffcar.base.vectors import Vec3
from diffcar.battery.maneuver import Maneuver, Memory
from diffcar.battery.pilot import side_grip, tapped
from diffcar.car.model import Car
from diffcar.physics.observe import Observation, read
from diffcar.physics.rig import Rig
from diffcar.physics.spawn import settle
from diffcar.physics.tick import State, rig_for, tick
from diffcar.physics.wheels import total
from diffcar.world.model import World

# The height of the roof's unit normal, below which a car has rolled over.
_ROLLED = 0.3


class Outcome(eqx.Module):
    """One maneuver's result, with an entry per car."""

    metrics: dict[str, Array]
    shortfall: Array  # 0 if it finished; else it falls as the car comes closer to finishing
    rolled: Array


def run_battery(cars: Car, world: World, maneuvers: Sequence[Maneuver]) -> list[Outcome]:
    """The outcome of each maneuver, for cars stacked on a leading axis."""
    cars, world, maneuvers = all_floats((cars, world, tuple(maneuvers)))
    count = len(cars.chassis.mass_kg)
    ticks = [math.ceil(maneuver._seconds() * world.tick_hz) + 1 for maneuver in maneuvers]

    def split(tree: Tree) -> list[Tree]:
        bounds = [slice(i * count, (i + 1) * count) for i in range(len(maneuvers))]
        return [jax.tree.map(lambda x, at=at: x[..., at], tree) for at in bounds]

    rig = _lane_rigs(cars, world, maneuvers)
    rigs = split(rig)
    starts = [_over(m._start, -1, None)(r, world) for m, r in zip(maneuvers, rigs, strict=True)]
    speeds = _join([speed for speed, _ in starts])
    zero = floats(0)
    state = _over(settle, -1, None, -1, None, None)(rig, world, speeds, Vec3(zero, zero, zero), zero)
    binary = jnp.repeat(jnp.stack([floats(m.input) for m in maneuvers]), count)
    lane_ticks = jnp.repeat(floats(ticks), count)

    @functools.partial(jax.checkpoint, prevent_cse=False)  # pyright: ignore[reportPrivateImportUsage]
    def advance(carry: tuple[State, list[Memory], Array], index: Array):
        state, memories, upright = carry
        seen = once(read(rig, state))
        wishes, remembered = [], []
        for m, r, memory, view, end in zip(maneuvers, rigs, memories, split(seen), ticks, strict=True):
            inputs, changes = _over(m._pilot, -1, None, -1, -1)(r, world, memory, view)
            wishes.append(inputs)
            # A lane drives on until the longest is done, but nothing of that is kept.
            changes = {key: jnp.where(index < end, new, memory[key]) for key, new in changes.items()}
            remembered.append(memory | changes)
        inputs = tapped(once(_join(wishes)), binary, index * rig.tick_s, rig.tick_s)
        up = state.body.orientation.frame().up.z
        upright = jnp.where((index < lane_ticks) & (up < _ROLLED), 0.0, upright)
        return (tick(rig, world, state, inputs), remembered, upright), seen

    first = (state, [memory for _, memory in starts], jnp.ones_like(speeds))
    (_, memories, upright), trace = lax.scan(advance, first, floats(jnp.arange(max(ticks))))
    parts = zip(maneuvers, rigs, memories, split(trace), split(upright), ticks, strict=True)
    return [
        _over(functools.partial(_outcome, m, world, end), -1, -1, -1, -1)(r, memory, rows, up)
        for m, r, memory, rows, up, end in parts
    ]


def _lane_rigs(cars: Car, world: World, maneuvers: Sequence[Maneuver]) -> Rig:
    def level(maneuver: Maneuver) -> Array:
        usual = jax.vmap(maneuver._usual_level)(cars)
        return jnp.where(floats(maneuver.assist) < 0, usual, floats(maneuver.assist))

    lanes = jax.tree.map(lambda dial: jnp.concatenate([dial] * len(maneuvers)), cars)
    lanes = eqx.tree_at(lambda c: c.assists.level, lanes, _join([level(m) for m in maneuvers]))
    return _over(rig_for, 0, None)(lanes, world)


def _outcome(
    maneuver: Maneuver,
    world: World,
    ticks: int,
    rig: Rig,
    memory: Memory,
    trace: Observation,
    upright: Array,
) -> Outcome:
    metrics, shortfall = maneuver._score(rig, memory, {k: v[:ticks] for k, v in trace.items()})
    # What happens after a rollover says nothing of its cure. Grip over the tipping point does.
    grip = total(side_grip(rig, world)) / 4
    tipping = grip * rig.chassis.com_height_m / rig.chassis.wheel_y_m[0]
    rolled = upright == 0
    return Outcome(metrics, jnp.where(rolled, tipping, shortfall), rolled)


def _over(function: Callable[..., Any], *axes: int | None) -> Callable[..., Any]:
    """A function of one lane, as a function of many."""
    return jax.vmap(lambda *args: function(*args), in_axes=axes, out_axes=-1)


def _join(parts: Sequence[Tree]) -> Tree:
    return jax.tree.map(lambda *lanes: jnp.concatenate(lanes, axis=-1), *parts)
