from jax import Array

from diffcar.base.safe_math import Real, at_least, at_most
from diffcar.base.units import M_PER_S_PER_KMH
from diffcar.battery import Memory, Metric, Run, Score, pilot, setting
from diffcar.battery.signals import first_reaching, value_at

_LENGTH_M = 402.336


class DragStrip(pilot.FullThrottle):
    """The car covers a quarter mile from rest, at full throttle.

    The run is unfinished if that takes over 40 s.
    """

    kind = "drag_strip"
    purpose = "How quickly the car covers a quarter mile from rest."
    metrics = {
        "time_s": Metric("s", "Time for the quarter mile", label="Quarter mile"),
        "trap_speed_kmh": Metric("km/h", "Speed at its end"),
    }
    _duration_s = 40.0
    _columns = ("x_m", "speed_m_per_s")
    _unfinished = f"did not cover the quarter mile in {_duration_s:g} s"

    rollout_m: Real = setting(0.3, "m", (0, 10), "Distance before the clock starts")

    def _done(self, run: Run, memory: Memory) -> Array:
        return run["x_m"] >= _LENGTH_M + self.rollout_m

    def _score(self, trace: Run, memory: Memory) -> Score:
        x, finish = trace["x_m"], _LENGTH_M + self.rollout_m
        start, end = first_reaching(x, self.rollout_m), first_reaching(x, finish)
        shortfall = at_least(1 - x[-1] / finish, 0.0)
        return {
            "time_s": (end - at_most(start, end)) * trace.tick_s + shortfall * self._duration_s,
            "trap_speed_kmh": value_at(trace["speed_m_per_s"], end) / M_PER_S_PER_KMH,
        }, shortfall
