import jax.numpy as jnp
from jax import Array

from diffcar.base.safe_math import Real, at_least, at_most, floats
from diffcar.base.units import M_PER_S_PER_KMH
from diffcar.battery import Entry, Inputs, Maneuver, Memory, Metric, Run, Score, pilot, setting
from diffcar.battery.signals import first_reaching, settling_ticks, sum_until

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
    _duration_s = 12.0
    _columns = ("yaw_deg", "forward_m_per_s")
    _unfinished = f"did not spin to {_TURN_DEG:g}° and go backward, or did not drive away"

    speed_kmh: Real = setting(54, "km/h", (5, 300), "Entry speed")

    def _start(self, run: Run, earlier: Memory) -> Entry:
        speed = floats(self.speed_kmh * M_PER_S_PER_KMH)
        return pilot.swing_entry(self.speed_kmh, least_m_per_s=speed)

    def _pilot(self, run: Run, memory: Memory) -> tuple[Inputs, Memory]:
        turned = pilot.swing(run, memory, _TURN_DEG)
        let_go = pilot.released(turned["past_s"])
        turned["least_m_per_s"] = at_most(run["forward_m_per_s"], memory["least_m_per_s"])
        return Inputs(throttle=let_go, steer=1 - let_go, handbrake=1 - let_go), turned

    def _done(self, run: Run, memory: Memory) -> Array:
        away = (memory["past_s"] > _LEAST_S) & (run["forward_m_per_s"] > _AWAY_M_PER_S)
        stalled = (memory["past_s"] == 0) & (run["speed_m_per_s"] < _STALLED_M_PER_S)
        return away | (stalled & (jnp.abs(run["yaw_rate_deg_per_s"]) < _STALLED_DEG_PER_S))

    def _score(self, trace: Run, memory: Memory) -> Score:
        forward, short = trace["forward_m_per_s"], pilot.swing_shortfall(memory, _TURN_DEG)
        release = first_reaching(trace["yaw_deg"], _TURN_DEG)
        ticks, stuck = settling_ticks(2 * _MOVING_M_PER_S - forward, _MOVING_M_PER_S, release)
        backward = at_least(-(forward[:-1] + forward[1:]) / 2, 0.0)
        # A car that drives round to 160° has nothing to recover from.
        short += at_least(memory["least_m_per_s"], 0.0) / (self.speed_kmh * M_PER_S_PER_KMH)
        shortfall = jnp.where(short > 0, short, jnp.log1p(stuck))
        return {
            "time_s": ticks * trace.tick_s + shortfall * self._duration_s,
            "rollback_m": (backward.sum() - sum_until(backward, release)) * trace.tick_s,
        }, shortfall
