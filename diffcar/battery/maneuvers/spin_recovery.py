"""A spin with the handbrake, and then full throttle with the wheels straight."""

import jax.numpy as jnp
from jax import Array

from diffcar.base.dial import setting
from diffcar.base.safe_math import Real, at_least, at_most, floats
from diffcar.base.units import M_PER_S_PER_KMH
from diffcar.battery.maneuver import CORNER_HEADROOM, Entry, Maneuver, Memory, Metric, Score
from diffcar.battery.pilot import released, swing, swing_memory, swing_shortfall
from diffcar.battery.signals import first_reaching, settling_ticks, sum_until
from diffcar.physics.controls.inputs import Inputs
from diffcar.physics.observe import Observation
from diffcar.physics.rig import Rig
from diffcar.world.model import World

_SECONDS = 12.0
_TURN_DEG = 160.0
_MOVING_M_PER_S = 0.5
_AWAY_M_PER_S = 3.0
_LEAST_S = 1.0
_STALLED_M_PER_S = 0.05
_STALLED_DEG_PER_S = 1.0


class SpinRecovery(Maneuver):
    """The pilot spins the car, and then drives away with the steering centered and full throttle.

    The spin is made with full lock and the handbrake, until the car has turned 160°. The run is
    unfinished if the car is short of 160°, never goes backward, or does not drive away.
    """

    kind = "spin_recovery"
    purpose = "How soon the car drives away after a spin."
    metrics = {
        "time_s": Metric(
            "s",
            "From the release at 160° until it moves forward at 0.5 m/s",
            label="Time to drive off",
        ),
        "rollback_m": Metric("m", "Distance that it goes backward in that time", felt=0.05),
    }
    _order = 190
    _duration_s = _SECONDS
    _columns = ("yaw_deg", "forward_m_per_s")
    _unfinished = f"did not spin to {_TURN_DEG:g}° and go backward, or did not drive away"

    speed_kmh: Real = setting(54, "km/h", (5, 300), "Entry speed")

    def _start(self, rig: Rig, world: World, earlier: Memory) -> Entry:
        speed = self.speed_kmh * M_PER_S_PER_KMH
        return Entry(speed, swing_memory() | {"least_m_per_s": floats(speed)}, CORNER_HEADROOM)

    def _pilot(
        self, rig: Rig, world: World, memory: Memory, seen: Observation
    ) -> tuple[Inputs, Memory]:
        turned = swing(rig, memory, seen, _TURN_DEG)
        let_go = released(turned["past_s"])
        turned["least_m_per_s"] = at_most(seen["forward_m_per_s"], memory["least_m_per_s"])
        return Inputs(throttle=let_go, steer=1 - let_go, handbrake=1 - let_go), turned

    def _done(self, memory: Memory, seen: Observation) -> Array:
        away = (memory["past_s"] > _LEAST_S) & (seen["forward_m_per_s"] > _AWAY_M_PER_S)
        stalled = (memory["past_s"] == 0) & (seen["speed_m_per_s"] < _STALLED_M_PER_S)
        return away | (stalled & (jnp.abs(seen["yaw_rate_deg_per_s"]) < _STALLED_DEG_PER_S))

    def _score(self, rig: Rig, memory: Memory, trace: Observation) -> Score:
        forward, short = trace["forward_m_per_s"], swing_shortfall(memory, _TURN_DEG)
        release = first_reaching(trace["yaw_deg"], _TURN_DEG)
        ticks, stuck = settling_ticks(2 * _MOVING_M_PER_S - forward, _MOVING_M_PER_S, release)
        backward = at_least(-(forward[:-1] + forward[1:]) / 2, 0.0)
        # A car that drives round to 160° has nothing to recover from.
        short += at_least(memory["least_m_per_s"], 0.0) / (self.speed_kmh * M_PER_S_PER_KMH)
        shortfall = jnp.where(short > 0, short, jnp.log1p(stuck))
        return {
            "time_s": ticks * rig.tick_s + shortfall * _SECONDS,
            "rollback_m": (backward.sum() - sum_until(backward, release)) * rig.tick_s,
        }, shortfall
