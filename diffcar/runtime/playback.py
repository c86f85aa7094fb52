"""A long run of given inputs, in stretches: its length neither recompiles nor fills memory."""

from collections.abc import Iterator, Mapping

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from diffcar.base.safe import floats
from diffcar.base.units import RAD_PER_DEG
from diffcar.car.model import Car
from diffcar.physics.inputs import Inputs
from diffcar.physics.observe import COLUMNS
from diffcar.physics.tick import State
from diffcar.runtime.drive import drive, spawn
from diffcar.runtime.program import Program
from diffcar.world.model import World
from diffcar.world.track import Line

_STRETCH_TICKS = 500
_ORIGIN = (0.0, 0.0, 0.0)


def _start(car: Car, world: World, speed: Array, pose: Array) -> State:
    return spawn(car, world, speed_m_per_s=speed, position_m=pose[:2], yaw_deg=pose[2])


def _stretch(car: Car, world: World, leaves: list[Array], inputs: Inputs) -> tuple[State, Array]:
    structure = jax.tree.structure(jax.eval_shape(_start, car, world, floats(0), floats(_ORIGIN)))
    state, trace = drive(car, world, jax.tree.unflatten(structure, leaves), inputs, _STRETCH_TICKS)
    return state, jnp.stack([trace[name] for name in COLUMNS])


_START, _STRETCH = Program(_start), Program(_stretch)


def play(
    car: Car,
    world: World,
    speed_m_per_s: float,
    inputs: Mapping[str, np.ndarray],
    ticks: int,
    line: Line | None = None,
) -> Iterator[dict[str, np.ndarray]]:
    """The trace, a stretch at a time, from the start of the line or else from the origin."""
    pose = _ORIGIN
    if line is not None:
        spot = jax.jit(Line.at)(line, floats(0))
        pose = float(spot.x_m), float(spot.y_m), float(spot.heading_rad) / RAD_PER_DEG
    state = _START(car, world, floats(speed_m_per_s), floats(pose))
    for first in range(0, ticks, _STRETCH_TICKS):
        rows = np.minimum(first + np.arange(_STRETCH_TICKS), ticks - 1)
        given = Inputs(**{name: values[rows] for name, values in inputs.items()})
        *state, trace = _STRETCH(car, world, state, given)
        yield dict(zip(COLUMNS, trace[:, : ticks - first], strict=True))
