"""The compiled programs that run a leg: its values for several cars, its slopes or trace for one.

Dials, settings and the world are arguments, so any car of the same structure reuses them.
"""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from diffcar.base.safe import all_floats
from diffcar.battery.blame import blamed_on, is_builtin
from diffcar.battery.checkups import CHECKUPS
from diffcar.battery.loops import forward_only
from diffcar.battery.maneuver import Maneuver
from diffcar.battery.maneuvers import KINDS, Course
from diffcar.battery.measure import ground_key
from diffcar.battery.runner import Leg, run_leg, watch_leg, widths
from diffcar.car.model import Car
from diffcar.car.paths import STATIC, assemble, from_vector
from diffcar.runtime.program import Bound, Program
from diffcar.world.model import NUMBERS, World, changed
from diffcar.world.terrain import Bank, Plane, Slope, pieces

# Cars in one call for values, and directions in one call for slopes.
BATCH = 16
DIRECTIONS = 48
WATCHED = (
    "time_s", "x_m", "y_m", "z_m", "speed_m_per_s", "longitudinal_g", "lateral_g", "sideslip_deg",
    "yaw_rate_deg_per_s", "steer_angle_deg", "pitch_deg", "rpm",
)  # fmt: skip


class _Setup(eqx.Module):
    world: World
    kinds: tuple[Maneuver, ...]
    shapes: tuple[tuple[int, ...], ...] = eqx.field(static=True)
    static: tuple[float, ...] = eqx.field(static=True)


def _car_and_world(setup: _Setup, numbers: Array) -> tuple[Car, World]:
    """`numbers` are the car's and then the world's. Lanes, if any, lie on the last axis."""
    dials = from_vector(numbers[: -len(NUMBERS)].T, setup.shapes)
    dials = {k: jnp.moveaxis(v, 0, -1) if numbers.ndim > 1 else v for k, v in dials.items()}
    car = assemble(dials | dict(zip(STATIC, setup.static, strict=True)))
    return car, changed(setup.world, **dict(zip(NUMBERS, numbers[-len(NUMBERS) :], strict=True)))


def _values(setup: _Setup, place: Array, numbers: Array, settings: Array, earlier: Array) -> Array:
    leg = Leg(place[0], place[1], settings, earlier)
    return run_leg(*_car_and_world(setup, numbers), setup.kinds, leg, forward_only)


def _trace(
    setup: _Setup, place: Array, numbers: Array, settings: Array, earlier: Array
) -> tuple[Array, Array]:
    leg = Leg(place[0], place[1], settings, earlier)
    return watch_leg(*_car_and_world(setup, numbers), setup.kinds, leg, forward_only, WATCHED)


def _slopes(setup: _Setup, place: Array, *stacks: Array) -> Array:
    """Each argument, like the result, is a row of values over a row for each direction."""
    # Forward mode: it compiles in under half the time of reverse mode, and needs no tape.
    values, along = [stack[0] for stack in stacks], [stack[1:] for stack in stacks]
    jvp = functools.partial(jax.jvp, functools.partial(_values, setup, place), values)
    result, slopes = jax.vmap(jvp, out_axes=(None, 0))(along)
    return jnp.concatenate([result[None], slopes])


@functools.cache
def _program(function: Callable[..., Any], joined: bool, foreign: bool) -> Program:
    return Program(function, light=True, joined=joined, foreign=foreign)


class Driver:
    """Runs the legs of one maneuver. The bundled ones on the same ground share their programs."""

    def __init__(self, maneuver: Maneuver, like: Mapping[str, np.ndarray], world: World) -> None:
        with blamed_on(type(maneuver)):
            terrain = maneuver.terrain() or world.terrain
        kinds = [maneuver if type(m) is type(maneuver) else m for m in _family(maneuver)]
        shapes = tuple(value.shape for value in like.values())
        static = tuple(float(like[name]) for name in STATIC)
        self.maneuver = maneuver
        self._which = next(i for i, kind in enumerate(kinds) if kind is maneuver)
        self._setup = all_floats(_Setup(world, tuple(kinds), shapes, static))
        self._sizes = sum(value.size for value in like.values()) + len(NUMBERS), *widths(kinds)
        self._type = jax.dtypes.canonicalize_dtype(float)
        # On other ground the time goes to a few large kernels, and joining them gains little.
        self.plain = all(isinstance(piece, Plane | Slope | Bank) for piece in pieces(terrain))
        self._calls: dict[bool, Bound] = {}
        self._tracing: Bound | None = None

    def prepare(self, slopes: bool) -> None:
        """Start to compile, in the background."""
        if slopes not in self._calls:
            shapes = [(DIRECTIONS + 1, n) if slopes else (n, BATCH) for n in self._sizes]
            # The doctor's runs are too few to pay for the longer compile.
            joined = self.plain and not isinstance(self.maneuver, CHECKUPS)
            self._calls[slopes] = self._bind(_slopes if slopes else _values, shapes, joined)

    def prepare_trace(self) -> Bound:
        self._tracing = self._tracing or self._bind(_trace, [(n,) for n in self._sizes], False)
        return self._tracing

    def trace(self, *given: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Like `run`, for one car, and with the `WATCHED` columns of its last leg."""
        pairs = zip(given, self._sizes, strict=True)
        numbers, settings, earlier = (self._laid_out(x[None], size, True)[0] for x, size in pairs)
        call, trace = self.prepare_trace(), None
        for leg in range(self.maneuver._legs):
            place = np.array([self._which, leg], np.int32)
            earlier, trace = call(place, numbers, settings, earlier)
        trace = np.asarray(trace, float)
        driven = trace[: np.nanargmax(trace[:, 0]) + 1]
        return np.asarray(earlier), dict(zip(WATCHED, driven.T, strict=True))

    def run(self, slopes: bool, *given: np.ndarray) -> np.ndarray:
        """The last leg's result, from the numbers, the settings and the earlier result, as rows."""
        numbers, settings, earlier = map(self._laid_out, given, self._sizes, [slopes] * 3)
        for leg in range(self.maneuver._legs):
            place = np.array([self._which, leg], np.int32)
            (earlier,) = self._calls[slopes](place, numbers, settings, earlier)
        return np.asarray(earlier) if slopes else np.asarray(earlier).T

    def wait(self, slopes: bool) -> None:
        if slopes in self._calls:
            self._calls[slopes].wait()

    def _bind(self, function: Callable[..., Any], shapes: Sequence[Any], joined: bool) -> Bound:
        blanks = [np.zeros(2, np.int32), *(np.zeros(shape, self._type) for shape in shapes)]
        foreign = not is_builtin(type(self.maneuver))
        return _program(function, joined and not foreign, foreign).bind(self._setup, like=blanks)

    def _laid_out(self, rows: np.ndarray, size: int, slopes: bool) -> np.ndarray:
        full = np.zeros((len(rows), size), self._type)
        full[:, : rows.shape[1]] = rows[:, :size]
        return full if slopes else np.ascontiguousarray(full.T)


def _family(maneuver: Maneuver) -> Sequence[Maneuver]:
    usual = _usual(jax.dtypes.canonicalize_dtype(float)).get(type(maneuver))
    if usual is None or jax.tree.structure(usual[0]) != jax.tree.structure(maneuver):
        return [maneuver]
    return usual[1]


@functools.cache
def _usual(_: Any) -> dict[type, tuple[Maneuver, list[Maneuver]]]:
    """Each bundled kind as it comes, and all those on its ground, for one float type."""
    # The course has the largest pilot, and is nearly always on ground of its own.
    shared = [kind for kind in KINDS.values() if kind is not Course]
    keyed = [(m, ground_key(m)) for m in (kind() for kind in shared)]
    keyed += [(kind(), CHECKUPS) for kind in CHECKUPS]
    return {type(m): (m, [other for other, k in keyed if k == key]) for m, key in keyed}
