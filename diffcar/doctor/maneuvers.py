"""Short runs that each bring out a fault of feel. The doctor drives them; they take no bands."""

import jax.numpy as jnp
from jax import Array

from diffcar.base.safe_math import floats
from diffcar.base.units import M_PER_S_PER_KMH
from diffcar.battery.maneuver import CORNER_HEADROOM, Entry, Maneuver, Memory, Metric, Score
from diffcar.battery.maneuvers.wind_on import WindOn
from diffcar.battery.pilot import cornering_speed, hold_speed, peak_slips_deg, until
from diffcar.car.model import Car
from diffcar.physics.controls.inputs import Inputs
from diffcar.physics.observe import Observation
from diffcar.physics.rig import Rig
from diffcar.world.model import World

_TOUCH_KMH = 90.0
_TAP_S = 0.02


class _DoctorsRun(Maneuver):
    def _companions(self) -> tuple[type[Maneuver], ...]:
        return Turn, Touch


class Turn(_DoctorsRun, WindOn):
    """The steering wound to full lock with the car's own assists, as its player feels it."""

    kind = "turn"

    def _usual_level(self, car: Car) -> Array:
        return car.assists.level


class Touch(_DoctorsRun):
    """The shortest touch of the steering, at held speed."""

    kind = "touch"
    metrics = {
        "bite": Metric("", "Largest slip angle of the front tires, over that of their most grip"),
    }
    _duration_s = 0.1
    _unfinished = "did not get to its end"
    _columns = ("slip_angle_fl_deg",)

    def _start(self, rig: Rig, world: World, earlier: Memory) -> Entry:
        speed = cornering_speed(rig, floats(_TOUCH_KMH * M_PER_S_PER_KMH))
        return Entry(speed, {"speed": speed}, CORNER_HEADROOM, hold_gear=True)

    def _pilot(
        self, rig: Rig, world: World, memory: Memory, seen: Observation
    ) -> tuple[Inputs, Memory]:
        throttle = hold_speed(rig, seen, memory["speed"])
        return Inputs(throttle=throttle, steer=until(_TAP_S, rig, seen)), {}

    def _score(self, rig: Rig, memory: Memory, trace: Observation) -> Score:
        bite = jnp.abs(trace["slip_angle_fl_deg"]).max() / peak_slips_deg(rig)[0]
        return {"bite": bite}, floats(0)
