"""The compiled programs that run a leg: its values for rows of cars, its slopes or trace for one.

Dials, settings and the world are arguments, so any car of the same structure reuses them.
"""

import functools
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from diffcar.battery.loops import forward_only
from diffcar.battery.maneuver import Maneuver
from diffcar.battery.maneuvers import KINDS
from diffcar.battery.measure import by_ground, with_defaults
from diffcar.battery.plugins import is_builtin, user_code_of
from diffcar.battery.runner import Leg, run_leg, widths
from diffcar.car import Car, Structure
from diffcar.physics import Observation, Rig, State
from diffcar.physics.drawing import drawing_columns, drawn
from diffcar.runtime.backend import is_float64
from diffcar.runtime.numbers import with_numbers
from diffcar.runtime.program import Bound, Program
from diffcar.world import Plane, World
from diffcar.world.model import NUMBERS
from diffcar.world.terrain import Bank, Slope, pieces

# So many cars take no longer than one, where vectors are widest.
BATCH = 16
# What the name of a rival's column starts with.
RIVAL = "rival_"
Trace = dict[str, np.ndarray]


class _Setup(eqx.Module):
    world: World
    kinds: tuple[Maneuver, ...]
    shapes: tuple[tuple[int, ...], ...] = eqx.field(static=True)
    structure: Structure = eqx.field(static=True)


def _car_and_world(setup: _Setup, numbers: Array) -> tuple[Car, World]:
    return with_numbers(setup.world, setup.structure, setup.shapes, numbers)


def _values(setup: _Setup, place: Array, numbers: Array, settings: Array, earlier: Array) -> Array:
    leg = Leg(place[0], place[1], settings, earlier)
    return run_leg(*_car_and_world(setup, numbers), setup.kinds, leg, forward_only)[0]


def _trace(
    setup: _Setup, place: Array, numbers: Array, settings: Array, earlier: Array
) -> tuple[Array, Array]:
    leg = Leg(place[0], place[1], settings, earlier)
    watches = [functools.partial(_watch, own) for own in _watched(setup.structure, setup.kinds[0])]
    return run_leg(*_car_and_world(setup, numbers), setup.kinds, leg, forward_only, watches)


def _watched(structure: Structure, maneuver: Maneuver) -> list[tuple[str, ...]]:
    """The columns of the car, and of any rival."""
    rival = maneuver._rival()
    return [(*drawn(structure), "grade_pct"), *([drawn(Structure.of(rival))] if rival else [])]


def _watch(names: Sequence[str], rig: Rig, world: World, state: State, seen: Observation) -> Array:
    shown = seen | drawing_columns(rig, state, seen) | {"grade_pct": world.grade_pct}
    return jnp.stack([shown[name] for name in names])


def _slopes(setup: _Setup, place: Array, *given: Array) -> tuple[Array, Array]:
    """From the arguments of `_values` and then a direction in each: its result, and the slope."""
    # Forward mode: it compiles in under half the time of reverse mode, and needs no tape.
    return jax.jvp(functools.partial(_values, setup, place), given[:3], given[3:])


_program = functools.cache(Program)


class SharedPrograms:
    """The programs of some maneuvers on one ground. Each takes its settings as arguments."""

    def __init__(
        self, kinds: Sequence[Maneuver], like: Mapping[str, np.ndarray], world: World
    ) -> None:
        shapes = tuple(value.shape for value in like.values())
        self.structure = Structure.of(like)
        self.kinds, self.type = [type(m) for m in kinds], jax.dtypes.canonicalize_dtype(float)
        setup = _Setup(world, tuple(kinds), shapes, self.structure)
        self._setup = jax.tree.map(lambda leaf: np.asarray(leaf, self.type), setup)
        self.sizes = sum(value.size for value in like.values()) + len(NUMBERS), *widths(kinds)
        self.calls: dict[Callable[..., Any], Bound] = {}

    def bind(self, function: Callable[..., Any]) -> Bound:
        """Start to compile `_values`, `_slopes` or `_trace`, in the background."""
        if function not in self.calls:
            blanks = [np.zeros(size, self.type) for size in self.sizes]
            shared = [np.zeros(2, np.int32), *([] if function is _values else blanks)]
            program = _program(function, foreign=not is_builtin(self.kinds[0]))
            row = [] if function is _trace else blanks
            self.calls[function] = program.bind(self._setup, shared=shared, row=row)
        return self.calls[function]


class ManeuverRunner:
    """Runs the legs of one maneuver. The bundled ones on the same ground share their programs.

    A row starts with the car's and the world's numbers, and has this maneuver's settings at
    `slots`. `programs` holds those that other runners of the same cars and world have made.
    """

    def __init__(
        self,
        maneuver: Maneuver,
        slots: list[int],
        like: Mapping[str, np.ndarray],
        world: World,
        programs: dict[Hashable, SharedPrograms],
    ) -> None:
        with user_code_of(type(maneuver)):
            terrain = maneuver.terrain() or world.terrain
        kinds = _program_group(maneuver)
        if (key := tuple(map(id, kinds))) not in programs:
            programs[key] = SharedPrograms(kinds, like, world)
        self.maneuver, self.slots, self._programs = maneuver, slots, programs[key]
        which = self._programs.kinds.index(type(maneuver))
        self._places = np.array([(which, leg) for leg in range(maneuver._legs)], np.int32)
        self.plain = all(isinstance(piece, Plane | Slope | Bank) for piece in pieces(terrain))

    def prepare(self, slopes: bool) -> Bound:
        return self._programs.bind(_slopes if slopes else _values)

    def prepare_trace(self) -> Bound:
        return self._programs.bind(_trace)

    def wait(self, slopes: bool) -> None:
        if call := self._programs.calls.get(_slopes if slopes else _values):
            call.wait()

    def trace(self, row: np.ndarray, earlier: np.ndarray) -> tuple[np.ndarray, Trace]:
        """Like `run`, for one car, and with the `_watched` columns of its last leg."""
        (numbers, settings, earlier), trace = self._arguments(row, earlier), None
        for place in self._places:
            (earlier,), (trace,) = self.prepare_trace()(place, numbers, settings, earlier)
        trace = np.asarray(trace, float)
        driven = trace[: np.nanargmax(trace[:, 0]) + 1]
        own, *rivals = _watched(self._programs.structure, self.maneuver)
        names = [*own, *(RIVAL + name for rival in rivals for name in rival)]
        return earlier, dict(zip(names, driven.T, strict=True))

    def run(self, slopes: bool, rows: np.ndarray, earlier: np.ndarray) -> np.ndarray:
        """Each row's last result. For slopes, all rows but the first are directions."""
        numbers, settings, earlier = self._arguments(rows, earlier)
        call = self.prepare(slopes)
        for place in self._places:
            given = [numbers, settings, earlier]
            if slopes:
                values, along = call(place, *(x[0] for x in given), rows=[x[1:] for x in given])
                earlier = np.concatenate([values[:1], along])
            else:
                (earlier,) = call(place, rows=given)
        return earlier

    def _arguments(self, rows: np.ndarray, earlier: np.ndarray) -> Iterator[np.ndarray]:
        """The numbers, the settings and the earlier result, each cut or padded to its size."""
        parts = rows, rows[..., self.slots], earlier
        for part, size in zip(parts, self._programs.sizes, strict=True):
            full = np.zeros((*part.shape[:-1], size), self._programs.type)
            full[..., : part.shape[-1]] = part[..., :size]
            yield full


def _program_group(maneuver: Maneuver) -> Sequence[Maneuver]:
    shared = [
        kind for kind in KINDS.values() if kind._program and kind._program == maneuver._program
    ]
    kinds = maneuver._companions() or tuple(shared)
    known = _program_groups(kinds, is_float64()).get(type(maneuver))
    if known is None or jax.tree.structure(known[0]) != jax.tree.structure(maneuver):
        return [maneuver]
    return known[1]


@functools.cache
def _program_groups(
    kinds: tuple[type[Maneuver], ...], wide: bool
) -> dict[type, tuple[Maneuver, list[Maneuver]]]:
    """Each of these kinds, with all those on its ground."""
    groups = by_ground({kind.kind: with_defaults(kind, wide) for kind in kinds})
    return {type(m): (m, list(group.values())) for group in groups for m in group.values()}
