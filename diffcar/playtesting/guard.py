"""The moves that have upset a fit's cars, as a maneuver with a leg and a metric for each."""

import dataclasses
from typing import Self

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.flatten_util import ravel_pytree

from diffcar.base.safe_math import floats
from diffcar.base.units import M_PER_S_PER_KMH
from diffcar.battery import Entry, Inputs, Maneuver, Memory, Metric, Run, Score
from diffcar.car import Dials, car_from_dials
from diffcar.playtesting.drives import Drives
from diffcar.playtesting.moves import LAST_STROKE_S, SIZE, SPEED_KMH, hands_off_s, inputs_at
from diffcar.playtesting.search import search_moves
from diffcar.playtesting.upsets import KINDS, WATCHED_S, Watch
from diffcar.world import Plane, Terrain, World

_SLOTS = 12
# The severity of each kind that a guard allows. With less to spare, a move just beside a guarded
# one would upset the car again.
_ALLOWED = (0.6, 0.2, 0.5)


class Guard(Maneuver):
    """Each metric is at most 1 if that move leaves the car well short of any upset."""

    kind = "playtest"
    metrics = {f"move_{slot}": Metric("", "Severity over that allowed") for slot in range(_SLOTS)}
    _program = None
    _legs = _SLOTS
    _tries = True
    _duration_s = LAST_STROKE_S + WATCHED_S
    _unfinished = "diverged"

    # The newest first. A slot that is not in use has no speed, and its leg ends at once.
    moves: np.ndarray = eqx.field(default_factory=lambda: np.zeros((_SLOTS, SIZE)), kw_only=True)

    def terrain(self) -> Terrain:
        return Plane()

    def _renewed(self, dials: Dials, world: World) -> Self:
        """With the gentlest move of each kind, and two harsher ones, which take more to cure."""
        drives = Drives(car_from_dials(dials), world)
        tried, found = search_moves(drives), []
        for index, kind in enumerate(KINDS):
            if len((upsets := tried.upsets(kind)).moves):
                middle, worst = len(upsets.moves) // 2, int(upsets.severities[:, index].argmax())
                found += [*upsets.moves[sorted({0, middle, worst})]]
        if not found:
            return self
        moves = np.concatenate([found, self.moves])[:_SLOTS]
        moves[:, SPEED_KMH] = np.minimum(moves[:, SPEED_KMH], drives.moves.speeds_kmh[1])
        return dataclasses.replace(self, moves=moves)

    def _start(self, run: Run, earlier: Memory) -> Entry:
        move = floats(self.moves)[earlier["leg"]]
        memory = {name: earlier[name] for name in ("leg", *self.metrics)}
        memory |= _stored("number", move) | _stored("watch", ravel_pytree(Watch.start())[0])
        return Entry(move[SPEED_KMH] * M_PER_S_PER_KMH, memory)

    def _pilot(self, run: Run, memory: Memory) -> tuple[Inputs, Memory]:
        move = _recalled("number", memory)
        watch = _watch(memory).after(run.columns, hands_off_s(move), run.tick_s)
        return inputs_at(move, run["time_s"], run.tick_s), _stored("watch", ravel_pytree(watch)[0])

    def _done(self, run: Run, memory: Memory) -> Array:
        return _watch(memory).over > 0

    def _score(self, trace: Run, memory: Memory) -> Score:
        own = (_watch(memory).severities() / floats(_ALLOWED)).max()
        slots = enumerate(self.metrics)
        return {k: jnp.where(memory["leg"] == i, own, memory[k]) for i, k in slots}, floats(0)


def _stored(name: str, numbers: Array) -> Memory:
    """A memory holds only single numbers."""
    return {f"{name}_{i:02}": number for i, number in enumerate(numbers)}


def _recalled(name: str, memory: Memory) -> Array:
    return jnp.stack([memory[key] for key in sorted(memory) if key.startswith(name)])


def _watch(memory: Memory) -> Watch:
    return ravel_pytree(Watch.start())[1](_recalled("watch", memory))
