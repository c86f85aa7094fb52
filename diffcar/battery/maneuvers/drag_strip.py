"""A quarter mile from rest."""

from jax import Array

from diffcar.base.dial import setting
from diffcar.base.safe_math import Real, at_least, at_most
from diffcar.base.units import M_PER_S_PER_KMH
from diffcar.battery.maneuver import Entry, Maneuver, Memory, Metric, Score
from diffcar.battery.pilot import hold_lane
from diffcar.battery.signals import first_reaching, value_at
from diffcar.physics.controls.inputs import Inputs
from diffcar.physics.observe import Observation
from diffcar.physics.rig import Rig
from diffcar.world.model import World

_SECONDS = 40.0
_LENGTH_M = 402.336


class DragStrip(Maneuver):
    """The car covers a quarter mile from rest, at full throttle.

    The run is unfinished if that takes over 40 s.
    """

    kind = "drag_strip"
    purpose = "How quickly the car covers a quarter mile from rest."
    metrics = {
        "time_s": Metric("s", "Time for the quarter mile", label="Quarter mile"),
        "trap_speed_kmh": Metric("km/h", "Speed at its end"),
    }
    _order = 260
    _duration_s = _SECONDS
    _columns = ("x_m", "speed_m_per_s")
    _unfinished = f"did not cover the quarter mile in {_SECONDS:g} s"

    rollout_m: Real = setting(0.3, "m", (0, 10), "Distance before the clock starts")

    def _start(self, rig: Rig, world: World, earlier: Memory) -> Entry:
        return Entry(0.0)

    def _pilot(
        self, rig: Rig, world: World, memory: Memory, seen: Observation
    ) -> tuple[Inputs, Memory]:
        return Inputs(throttle=1.0, steer=hold_lane(seen)), {}

    def _done(self, memory: Memory, seen: Observation) -> Array:
        return seen["x_m"] >= _LENGTH_M + self.rollout_m

    def _score(self, rig: Rig, memory: Memory, trace: Observation) -> Score:
        x = trace["x_m"]
        start, end = (
            first_reaching(x, self.rollout_m),
            first_reaching(x, _LENGTH_M + self.rollout_m),
        )
        shortfall = at_least(1 - x[-1] / (_LENGTH_M + self.rollout_m), 0.0)
        return {
            "time_s": (end - at_most(start, end)) * rig.tick_s + shortfall * _SECONDS,
            "trap_speed_kmh": value_at(trace["speed_m_per_s"], end) / M_PER_S_PER_KMH,
        }, shortfall
