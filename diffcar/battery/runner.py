"""Every maneuver on every car, in one loop over one trace of the step.

A lane is one car in one maneuver. Lanes lie on the last axis, maneuver by maneuver, and only
the pilots and the metrics see their own slice.
"""

import dataclasses
import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array, lax

from diffcar.base.fusion import once
from diffcar.base.safe import Tree, all_floats, at_least, floats
from diffcar.base.vectors import Vec3
from diffcar.battery.maneuver import Maneuver, Memory
from diffcar.battery.pilot import side_grip, tapped
from diffcar.car.hardware import MODES
from diffcar.car.model import Car
from diffcar.car.paths import set_dials
from diffcar.physics.gearbox import is_direct
from diffcar.physics.observe import Observation, read
from diffcar.physics.rig import Rig
from diffcar.physics.spawn import settle
from diffcar.physics.tick import State, rig_for, tick
from diffcar.physics.wheels import total
from diffcar.world.model import World

# The height of the roof's unit normal, below which a car has rolled over.
_ROLLED = 0.3
_STRETCH_TICKS = 50


class Outcome(eqx.Module):
    """One maneuver's result, with an entry per car."""

    metrics: dict[str, Array]
    shortfall: Array  # 0 if it finished; else it falls as the car comes closer to finishing
    detour: Array  # the same, but 0 only if it finished the direct way
    rolled: Array


class _Run(eqx.Module):
    state: State
    memories: list[Memory]
    live: Array
    rolled: Array


def run_battery(cars: Car, world: World, maneuvers: Sequence[Maneuver]) -> list[Outcome]:
    """The outcome of each maneuver, for cars stacked on a leading axis, one for each lane."""
    cars, world, maneuvers = all_floats((cars, world, tuple(maneuvers)))
    count = len(cars.chassis.mass_kg) // len(maneuvers)
    ticks = [math.ceil(maneuver._seconds() * world.tick_hz) + 1 for maneuver in maneuvers]

    def split(tree: Tree) -> list[Tree]:
        bounds = [slice(i * count, (i + 1) * count) for i in range(len(maneuvers))]
        return [jax.tree.map(lambda x, at=at: x[..., at], tree) for at in bounds]

    rig = _lane_rigs(cars, world, maneuvers)
    rigs = split(rig)
    entries = [_over(m._start, -1, None)(r, world) for m, r in zip(maneuvers, rigs, strict=True)]
    speeds, headroom = once(_join([(e.speed_m_per_s, floats(e.headroom)) for e in entries]))
    held = jnp.repeat(jnp.array([entry.hold_gear for entry in entries]), count)
    gears = rig.gearbox.settled(speeds, speeds * headroom, held)
    zero = floats(0)
    state = _over(settle, -1, None, -1, None, None)(rig, world, gears, Vec3(zero, zero, zero), zero)
    binary = jnp.repeat(jnp.stack([floats(m.input) for m in maneuvers]), count)

    def advance(run: _Run) -> tuple[_Run, list[Observation]]:
        seen = once(read(rig, run.state))
        over = run.state.ticks >= jnp.repeat(floats(ticks), count)
        live = run.live & ~over
        views, wishes, memories, done = split(seen), [], [], []
        lanes = zip(maneuvers, rigs, run.memories, views, split(live), strict=True)
        for m, r, memory, view, keep in lanes:
            inputs, changes = _over(m._pilot, -1, None, -1, -1)(r, world, memory, view)
            wishes.append(inputs)
            # A lane drives on until the last is done, but nothing of that is kept.
            memories.append(memory | {k: jnp.where(keep, v, memory[k]) for k, v in changes.items()})
            done.append(_over(m._done, -1, -1)(memory, view))
        inputs = tapped(once(_join(wishes)), binary, seen["time_s"], rig.tick_s)
        rolled = run.rolled | (live & (run.state.body.orientation.frame().up.z < _ROLLED))
        state = tick(rig, world, run.state, inputs, unflips=False)
        # A rollover ends the run. The tumble is chaotic, and its gradient would overflow.
        body = jax.tree.map(functools.partial(jnp.where, rolled), run.state.body, state.body)
        state = dataclasses.replace(state, body=body)
        return _Run(state, memories, live & ~_join(done), rolled), views

    live = jnp.ones(speeds.shape, bool)
    run, traces = _drive(advance, _Run(state, [e.memory for e in entries], live, ~live), max(ticks))
    parts = zip(maneuvers, rigs, run.memories, traces, split(run.rolled), ticks, strict=True)
    return [
        _over(functools.partial(_outcome, m, world, end), -1, -1, -1, -1)(r, memory, rows, rolled)
        for m, r, memory, rows, rolled, end in parts
    ]


def _drive(
    advance: Callable[[_Run], tuple[_Run, list[Observation]]], run: _Run, ticks: int
) -> tuple[_Run, list[Observation]]:
    """Advance until no lane is live. The rest of each trace is zeros, and unread columns
    are compiled away.

    A `while_loop` has no reverse derivative, so this is a scan that skips whole stretches.
    """
    # Going backward, recomputing a tick is faster than storing all that is in it.
    recomputed = jax.checkpoint(lambda run, _: advance(run), prevent_cse=False)  # pyright: ignore[reportPrivateImportUsage]

    @jax.jit
    def go(run: _Run) -> tuple[_Run, list[Observation]]:
        return lax.scan(recomputed, run, length=_STRETCH_TICKS)

    blank = jax.tree.map(jnp.zeros_like, jax.eval_shape(go, run)[1])

    @functools.partial(jax.checkpoint, prevent_cse=False)  # pyright: ignore[reportPrivateImportUsage]
    def stretch(run: _Run, _: None) -> tuple[_Run, list[Observation]]:
        return lax.cond(run.live.any(), go, lambda run: (run, blank), run)

    run, traces = lax.scan(stretch, run, length=math.ceil(ticks / _STRETCH_TICKS))
    return run, jax.tree.map(lambda rows: rows.reshape(-1, rows.shape[-1]), traces)


def _lane_rigs(cars: Car, world: World, maneuvers: Sequence[Maneuver]) -> Rig:
    def level(index: int, maneuver: Maneuver) -> Array:
        usual = jax.vmap(maneuver._usual_level)(cars).reshape(len(maneuvers), -1)[index]
        return jnp.where(floats(maneuver.assist) < 0, usual, floats(maneuver.assist))

    levels = _join([level(index, maneuver) for index, maneuver in enumerate(maneuvers)])
    # The pilot has a foot for each pedal, and leaves the shifting to the car.
    mode = jnp.where(is_direct(cars), cars.gearbox.mode, MODES["automatic"])
    changes = {"assists.level": levels, "gearbox.mode": mode, "pedals.mapping": "separate"}
    return _over(rig_for, 0, None)(set_dials(cars, changes), world)


def _outcome(
    maneuver: Maneuver,
    world: World,
    ticks: int,
    rig: Rig,
    memory: Memory,
    trace: Observation,
    rolled: Array,
) -> Outcome:
    metrics, shortfall = maneuver._score(rig, memory, {k: v[:ticks] for k, v in trace.items()})
    # What happens after a rollover says nothing of its cure. Grip over the tipping point does.
    grip = total(side_grip(rig, world)) / 4
    tipping = grip * rig.chassis.com_height_m / rig.chassis.wheel_y_m[0]
    detour = at_least(shortfall, maneuver._detour(memory))
    shortfall, detour = (jnp.where(rolled, tipping, x) for x in (shortfall, detour))
    return Outcome(metrics, shortfall, detour, rolled)


def _over(function: Callable[..., Any], *axes: int | None) -> Callable[..., Any]:
    """A function of one lane, as a function of many."""
    return jax.vmap(lambda *args: function(*args), in_axes=axes, out_axes=-1)


def _join(parts: Sequence[Tree]) -> Tree:
    return jax.tree.map(lambda *lanes: jnp.concatenate(lanes, axis=-1), *parts)
