"""One car on given inputs, a stretch at a time: a run's length neither recompiles nor fills memory.

A stretch of any length runs the same machine code. So a drive that was made a tick at a time
replays to the last digit.
"""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.flatten_util import ravel_pytree

from diffcar.base.safe_math import floats
from diffcar.base.units import M_PER_S_PER_KMH, RAD_PER_DEG
from diffcar.car import Car, Structure
from diffcar.physics import Inputs, State, columns_of, rig_for
from diffcar.physics.drawing import drawing_columns, drawing_names
from diffcar.physics.observe import read
from diffcar.physics.step import step
from diffcar.physics.traffic import collide
from diffcar.playback.scripts import Script
from diffcar.runtime.program import Program
from diffcar.runtime.rollout import spawn
from diffcar.world import Line, Track, World

INPUTS = tuple(field.name for field in dataclasses.fields(Inputs))
STRETCH_TICKS = 200

# A state as few arrays, because each costs time in Python: all its numbers, and then its ruts.
Packed = Sequence[np.ndarray]


def played(structure: Structure) -> tuple[str, ...]:
    """The columns of a playback: those of a trace, and then the rest that a drawing needs."""
    return (*columns_of(structure), *drawing_names(structure))


def input_row(**given: float) -> np.ndarray:
    """A row of `INPUTS`, in which the rest are idle."""
    return np.array([*vars(Inputs(**given)).values()])


def _spawned(car: Car, world: World, entry: Array) -> State:
    return spawn(car, world, speed_m_per_s=entry[0], position_m=entry[1:3], yaw_deg=entry[3])


def pack(state: State) -> list[Array]:
    return [ravel_pytree(dataclasses.replace(state, ruts=()))[0], *state.ruts]


def unpack(car: Car, world: World, numbers: Array, ruts: Sequence[Array]) -> State:
    like = jax.eval_shape(_spawned, car, world, floats([0] * 4))
    _, unravel = ravel_pytree(jax.tree.map(jnp.zeros_like, dataclasses.replace(like, ruts=())))
    return dataclasses.replace(unravel(numbers), ruts=tuple(ruts))


def _start(car: Car, world: World, entry: Array) -> list[Array]:
    return pack(_spawned(car, world, entry))


def _stretch(car: Car, world: World, count: Array, inputs: Array, *packed: Array) -> list[Array]:
    rig, names = rig_for(car, world), played(Structure.of(car))

    def advance(carry: tuple[Array, State, Array]) -> Any:
        index, state, trace = carry
        state = step(rig, world, state, Inputs(**dict(zip(INPUTS, inputs[index], strict=True))))
        seen = read(rig, state)
        seen |= drawing_columns(rig, state, seen)
        row = jnp.stack([seen[name] for name in names])
        return index + 1, state, lax.dynamic_update_slice_in_dim(trace, row[None], index, 0)

    blank = jnp.zeros((STRETCH_TICKS, len(names)), inputs.dtype)
    state = unpack(car, world, packed[0], packed[1:])
    # The state may be that of a car with more gears.
    gear = jnp.minimum(state.vehicle.gears.gear, rig.gearbox.shiftable)
    first = jnp.zeros_like(count), eqx.tree_at(lambda s: s.vehicle.gears.gear, state, gear), blank
    _, state, trace = lax.while_loop(lambda carry: carry[0] < count, advance, first)
    return [trace, *pack(state)]


def _crash(cars: tuple[Car, Car], world: World, *numbers: Array) -> list[Array]:
    """From the numbers of both states before a tick, and then of both after it."""
    states = [unpack(car, world, x, ()) for car, x in zip(cars * 2, numbers, strict=True)]
    rigs = [rig_for(car, world) for car in cars]
    return [pack(state)[0] for state in collide(rigs, states[:2], states[2:])]


_START, _STRETCH, _CRASH = Program(_start), Program(_stretch), Program(_crash)


class Playback:
    """A car in a world, ready to drive from any thread. Making the first of a kind compiles."""

    def __init__(self, car: Car, world: World) -> None:
        self._type, self.played = jax.dtypes.canonicalize_dtype(float), played(Structure.of(car))
        self._start = _START.bind(car, world, shared=[np.zeros(4, self._type)])
        state = self.start(0.0, None)
        blank = np.zeros((STRETCH_TICKS, len(INPUTS)), self._type)
        self._stretch = _STRETCH.bind(car, world, shared=[np.zeros((), np.int32), blank, *state])
        self._stretch.wait()

    def start(self, speed_m_per_s: float, line: Line | None) -> Packed:
        """At the start of the line, or else at the origin."""
        x, y, heading = (0.0, 0.0, 0.0) if line is None else line.samples()[0]
        return self.place(speed_m_per_s, x, y, heading / RAD_PER_DEG)

    def place(self, speed_m_per_s: float, x_m: float, y_m: float, yaw_deg: float) -> Packed:
        return [x[0] for x in self._start(np.array([speed_m_per_s, x_m, y_m, yaw_deg]))]

    def advance(self, state: Packed, inputs: np.ndarray) -> tuple[Packed, np.ndarray]:
        """Over at most a stretch of rows of `INPUTS`. The trace has a row of `played` for each."""
        given = np.zeros((STRETCH_TICKS, len(INPUTS)), self._type)
        given[: len(inputs)] = inputs
        trace, *state = (x[0] for x in self._stretch(np.array(len(inputs)), given, *state))
        return state, trace[: len(inputs)]


class Crash:
    """The hits between two cars that are each played a tick at a time. Making one may compile."""

    def __init__(self, car: Car, other: Car, world: World) -> None:
        states = [Playback(each, world).start(0.0, None)[0] for each in (car, other)]
        self._mend = _CRASH.bind((car, other), world, shared=states * 2)
        self._mend.wait()

    def __call__(self, before: Sequence[Packed], after: Sequence[Packed]) -> list[Packed]:
        mended = self._mend(*(state[0] for state in (*before, *after)))
        return [[numbers[0], *state[1:]] for numbers, state in zip(mended, after, strict=True)]


@dataclasses.dataclass(frozen=True)
class Drive:
    """A car on a script, from the start of a track."""

    car: Car
    world: World
    track: Track
    speed_kmh: float
    script: Script

    def play(self) -> Iterator[dict[str, np.ndarray]]:
        """The `played` columns, a stretch at a time."""
        playback = Playback(self.car, dataclasses.replace(self.world, terrain=self.track.terrain))
        state = playback.start(self.speed_kmh * M_PER_S_PER_KMH, self.track.line)
        for first in range(0, self.script.ticks, STRETCH_TICKS):
            inputs = [self.script.inputs[name][first : first + STRETCH_TICKS] for name in INPUTS]
            state, trace = playback.advance(state, np.stack(inputs, axis=1))
            yield dict(zip(playback.played, trace.T, strict=True))
