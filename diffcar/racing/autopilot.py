"""A tuned driver, and that driver at the wheel of a car that is played a tick at a time."""

import dataclasses
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from diffcar.base.units import RAD_PER_DEG
from diffcar.car import Car
from diffcar.physics import rig_for
from diffcar.playback.play import INPUTS, Packed, unpack
from diffcar.racing.driver import Gains, Mind, Orders, Waypoint, drive
from diffcar.racing.edges import chords
from diffcar.racing.stint import blank_mind, sensed
from diffcar.runtime.program import Bound, Program
from diffcar.world import World

# Where a track crosses or doubles back, a waypoint that faces the other way counts as this far.
_WRONG_WAY_M = 10.0
_FLAT_OUT = Orders()


@dataclasses.dataclass(frozen=True, eq=False)
class Driver:
    """For one car on one circuit."""

    waypoints: np.ndarray  # a row for each, in the order of `WAYPOINT`
    gains: Gains
    lap_s: float  # its own flying lap, at full skill
    optimum_s: float  # the car's fastest


def nearest(waypoints: np.ndarray, x_m: float, y_m: float, yaw_deg: float) -> int:
    path = waypoints[:, 0] + 1j * waypoints[:, 1]
    facing = np.cos(np.angle(chords(path)) - yaw_deg * RAD_PER_DEG)
    return int(np.argmin(np.abs(path - (x_m + 1j * y_m)) - facing * _WRONG_WAY_M / 2))


class Autopilot:
    """It keeps the driver's mind from tick to tick. Making the first of a kind compiles."""

    def __init__(self, car: Car, world: World, driver: Driver) -> None:
        self.waypoints, self._given = driver.waypoints, (car, world)
        self._gains = np.array([*vars(driver.gains).values()])
        self._call: Bound | None = None
        self._mind: np.ndarray | None = None

    @property
    def waypoint(self) -> int:
        """The one behind the car, counted on over the laps."""
        return 0 if self._mind is None else int(self._mind[0])

    def reset(self, waypoint: int | None = None) -> None:
        """Begin anew from this waypoint, or else from the nearest."""
        self._mind = None if waypoint is None else blank_mind(waypoint)

    def inputs(self, state: Packed, orders: Orders = _FLAT_OUT) -> np.ndarray:
        """The next row of `INPUTS`."""
        if self._mind is None:
            x, y, yaw = self._think(state, orders, blank_mind(0))[2]
            self._mind = blank_mind(nearest(self.waypoints, x, y, yaw / RAD_PER_DEG))
        inputs, self._mind, _ = self._think(state, orders, self._mind)
        return inputs

    def _think(self, state: Packed, orders: Orders, mind: np.ndarray) -> Sequence[np.ndarray]:
        rows = self.waypoints.take([int(mind[0]), int(mind[0]) + 1], axis=0, mode="wrap")
        given = self._gains, np.array([*vars(orders).values()], float), rows, mind, state[0]
        if self._call is None:
            blanks = [np.zeros(np.shape(x), state[0].dtype) for x in given]
            self._call = _INPUTS.bind(*self._given, shared=blanks)
        return [x[0] for x in self._call(*given)]


def _inputs(
    car: Car, world: World, gains: Array, orders: Array, rows: Array, mind: Array, state: Array
) -> list[Array]:
    rig = rig_for(car, world)
    seen = sensed(rig, world, unpack(car, world, state, ()))
    behind, ahead = (Waypoint(*row) for row in rows)
    inputs, thought = drive(rig, Gains(*gains), Orders(*orders), behind, ahead, seen, Mind(*mind))
    pose = seen.x_m, seen.y_m, jnp.arctan2(seen.nose_y, seen.nose_x)
    asked = [getattr(inputs, name) for name in INPUTS]
    return [jnp.stack(x) for x in (asked, jax.tree.leaves(thought), pose)]


_INPUTS = Program(_inputs)
