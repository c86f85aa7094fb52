"""A car driven through moves, one in each vector lane: the severities, and their slopes."""

import functools

import jax
import numpy as np
from equinox.internal import unvmap_any
from jax import Array, lax

from diffcar.base.safe_math import Real
from diffcar.base.units import M_PER_S_PER_KMH
from diffcar.battery import Run
from diffcar.battery.maneuvers.top_speed import top_speed_entry
from diffcar.battery.runner import as_driven
from diffcar.car import Car
from diffcar.physics import State, rig_for
from diffcar.physics.observe import read
from diffcar.physics.step import step
from diffcar.playtesting.moves import LENGTHS_S, SIZE, SPEED_KMH, Moves, hands_off_s, inputs_at
from diffcar.playtesting.upsets import Watch
from diffcar.runtime.program import Program
from diffcar.runtime.rollout import spawn
from diffcar.world import Plane, World, changed

_NUDGE_TICKS = 0.005


def _playtest_top_kmh(car: Car, world: World) -> Real:
    run = Run(rig_for(as_driven(car, car.assists.level), world), world, {})
    return top_speed_entry(run).speed_m_per_s / M_PER_S_PER_KMH


def _severities(car: Car, world: World, move: Array) -> Array:
    rig, off_s = rig_for(car, world), hands_off_s(move)

    def advance(carry: tuple[State, Watch]) -> tuple[State, Watch]:
        state, watch = carry
        inputs = inputs_at(move, state.ticks * rig.tick_s, rig.tick_s)
        state = step(rig, world, state, inputs, unflips=False)
        return state, watch.after(read(rig, state), off_s, rig.tick_s)

    start = spawn(car, world, speed_m_per_s=move[SPEED_KMH] * M_PER_S_PER_KMH), Watch.start()
    return lax.while_loop(lambda x: unvmap_any(x[1].over == 0), advance, start)[1].severities()


def _severity_slopes(car: Car, world: World, move: Array, direction: Array) -> Array:
    # Forward mode: a move has no more free numbers than a vector has lanes.
    return jax.jvp(functools.partial(_severities, car, world), [move], [direction])[1]


_TOP, _VALUES, _SLOPES = map(Program, (_playtest_top_kmh, _severities, _severity_slopes))


class Drives:
    """Making the first of a kind compiles. The ground is level, and a diverged drive gives NaN."""

    def __init__(self, car: Car, world: World) -> None:
        self.car, self.world = car, (world := changed(world, terrain=Plane()))
        blank = [np.zeros(SIZE, jax.dtypes.canonicalize_dtype(float))]
        self._slopes = _SLOPES.bind(car, world, shared=blank, row=blank)
        self._values = _VALUES.bind(car, world, row=blank)
        self.moves = Moves(float(_TOP(car, world)[0]), 1 / world.tick_hz)

    def severities(self, moves: np.ndarray) -> np.ndarray:
        """A row for each move."""
        return self._values(rows=[moves])[0]

    def slopes(self, move: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """A row for each direction."""
        # A key that changes just between two ticks would have the slope of both, or of neither.
        move = move + _NUDGE_TICKS * self.moves.tick_s * (np.arange(SIZE) >= LENGTHS_S.start)
        return self._slopes(move, rows=[directions])[0]
