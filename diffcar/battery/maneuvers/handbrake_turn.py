import jax.numpy as jnp

from diffcar.base.safe_math import Real, at_least, at_most, floats
from diffcar.base.units import M_PER_S_PER_KMH
from diffcar.battery import Entry, Inputs, Memory, Metric, Run, Score, pilot, setting
from diffcar.battery.maneuvers.jturn import HandbrakeManeuver
from diffcar.battery.signals import first_reaching, value_at

_TURN_DEG = 90.0
_NO_HEADING_DEG = 1e6


class HandbrakeTurn(HandbrakeManeuver):
    """The car takes a 90° corner with the inputs and the assists of `jturn`, at three speeds.

    Each final heading is read 2.5 s after the release at 90°. The run is unfinished if the car is
    short of 90°, or does not slide, at any of the speeds.
    """

    kind = "handbrake_turn"
    purpose = "Whether a handbrake turn keeps its speed, and ends alike at three speeds."
    metrics = {
        "exit_kmh": Metric(
            "km/h", "Speed at 90°, as the mean of the three runs", label="Exit speed"
        ),
        "spread_deg": Metric(
            "°", "From the least to the most of their final headings", label="Heading spread"
        ),
    }
    _legs = 3
    _carried = ("least_deg", "most_deg")
    # The final heading is read this long after the release.
    _after_s = 2.5
    _duration_s = 8.0
    _columns = ("yaw_deg", "speed_m_per_s")
    _unfinished = f"did not slide and turn {_TURN_DEG:g}° at every speed"

    slow_kmh: Real = setting(40, "km/h", (5, 300), "Entry speed of the first run")
    middle_kmh: Real = setting(60, "km/h", (5, 300), "Of the second")
    fast_kmh: Real = setting(80, "km/h", (5, 300), "Of the third")

    def _start(self, run: Run, earlier: Memory) -> Entry:
        kmh = floats([self.slow_kmh, self.middle_kmh, self.fast_kmh])[earlier["leg"]]
        low = jnp.where(earlier["leg"] > 0, earlier["least_deg"], _NO_HEADING_DEG)
        high = earlier["most_deg"]
        return pilot.swing_entry(kmh, exit_kmh=earlier["exit_kmh"], low_deg=low, high_deg=high)

    def _pilot(self, run: Run, memory: Memory) -> tuple[Inputs, Memory]:
        turned = pilot.swing(run, memory, _TURN_DEG)
        return self._inputs(run, turned), turned

    def _score(self, trace: Run, memory: Memory) -> Score:
        moment = first_reaching(trace["yaw_deg"], _TURN_DEG)
        exit_kmh = value_at(trace["speed_m_per_s"], moment) / M_PER_S_PER_KMH
        final = value_at(trace["yaw_deg"], moment + self._after_s / trace.tick_s)
        low, high = at_most(final, memory["low_deg"]), at_least(final, memory["high_deg"])
        return {
            "exit_kmh": memory["exit_kmh"] + exit_kmh / self._legs,
            "spread_deg": high - low,
            "least_deg": low,
            "most_deg": high,
        }, pilot.swing_shortfall(memory, _TURN_DEG)
