"""The J-turn's inputs for a 90° corner, at three speeds."""

import jax.numpy as jnp
from jax import Array

from diffcar.base.dial import setting
from diffcar.base.safe_math import Real, at_least, at_most, floats
from diffcar.base.units import M_PER_S_PER_KMH
from diffcar.battery.maneuver import CORNER_HEADROOM, Entry, Memory, Metric, Score
from diffcar.battery.maneuvers.jturn import HandbrakeManeuver
from diffcar.battery.pilot import swing, swing_memory, swing_shortfall
from diffcar.battery.signals import first_reaching, value_at
from diffcar.physics.controls.inputs import Inputs
from diffcar.physics.observe import Observation
from diffcar.physics.rig import Rig
from diffcar.world.model import World

_TURN_DEG = 90.0
# The final heading is read this long after the release.
_AFTER_S = 2.5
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
    _order = 110
    _legs = 3
    _carried = ("least_deg", "most_deg")
    _duration_s = 8.0
    _columns = ("yaw_deg", "speed_m_per_s")
    _unfinished = f"did not slide and turn {_TURN_DEG:g}° at every speed"

    slow_kmh: Real = setting(40, "km/h", (5, 300), "Entry speed of the first run")
    middle_kmh: Real = setting(60, "km/h", (5, 300), "Of the second")
    fast_kmh: Real = setting(80, "km/h", (5, 300), "Of the third")

    def _start(self, rig: Rig, world: World, earlier: Memory) -> Entry:
        speed = floats([self.slow_kmh, self.middle_kmh, self.fast_kmh])[earlier["leg"]]
        memory = swing_memory() | {
            "exit_kmh": earlier["exit_kmh"],
            "low_deg": jnp.where(earlier["leg"] > 0, earlier["least_deg"], _NO_HEADING_DEG),
            "high_deg": earlier["most_deg"],
        }
        return Entry(speed * M_PER_S_PER_KMH, memory, CORNER_HEADROOM)

    def _pilot(
        self, rig: Rig, world: World, memory: Memory, seen: Observation
    ) -> tuple[Inputs, Memory]:
        turned = swing(rig, memory, seen, _TURN_DEG)
        return self._inputs(rig, turned), turned

    def _done(self, memory: Memory, seen: Observation) -> Array:
        return memory["past_s"] > _AFTER_S

    def _score(self, rig: Rig, memory: Memory, trace: Observation) -> Score:
        moment = first_reaching(trace["yaw_deg"], _TURN_DEG)
        exit_kmh = value_at(trace["speed_m_per_s"], moment) / M_PER_S_PER_KMH
        final = value_at(trace["yaw_deg"], moment + _AFTER_S / rig.tick_s)
        low, high = at_most(final, memory["low_deg"]), at_least(final, memory["high_deg"])
        return {
            "exit_kmh": memory["exit_kmh"] + exit_kmh / self._legs,
            "spread_deg": high - low,
            "least_deg": low,
            "most_deg": high,
        }, swing_shortfall(memory, _TURN_DEG)
