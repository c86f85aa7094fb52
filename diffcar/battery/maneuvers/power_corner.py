import jax.numpy as jnp
from jax import Array

from diffcar.base.safe_math import Real, at_least
from diffcar.base.units import M_PER_S_PER_KMH
from diffcar.battery import Entry, Inputs, Maneuver, Memory, Metric, Run, Score, pilot, setting
from diffcar.battery.signals import first_reaching, shortfall_to, value_at

_CORNER_S = 2.0
_FAST_DEG_PER_S = 100.0
_TURNING_DEG_PER_S = 2.0


class PowerCorner(Maneuver):
    """At full throttle, the pilot holds full lock for 2 s, and then full opposite lock.

    A car whose driven wheels spin up can lock in: it keeps turning, whatever the steering does. The
    run is unfinished if the car still turns 3 s after the countersteer, or never turns.
    """

    kind = "power_corner"
    purpose = "How quickly opposite lock ends a turn at full throttle."
    metrics = {
        "peak_slip_ratio": Metric(
            "", "Most that a driven wheel slips until the car recovers", label="Wheelspin"
        ),
        "recover_s": Metric(
            "s", "From the countersteer until the car stops turning left", label="Time to recover"
        ),
    }
    _duration_s = 5.0
    _columns = ("yaw_rate_deg_per_s",)
    _signals = {"slip": pilot.driven_slip}
    _unfinished = (
        f"never turned, or was locked in after {_duration_s - _CORNER_S:g} s of countersteer"
    )

    speed_kmh: Real = setting(30, "km/h", (5, 300), "Entry speed")

    def _start(self, run: Run, earlier: Memory) -> Entry:
        return Entry(self.speed_kmh * M_PER_S_PER_KMH)

    def _pilot(self, run: Run, memory: Memory) -> tuple[Inputs, Memory]:
        return Inputs(throttle=1.0, steer=2 * pilot.until(_CORNER_S, run) - 1), {}

    def _done(self, run: Run, memory: Memory) -> Array:
        return (run["time_s"] > _CORNER_S) & (run["yaw_rate_deg_per_s"] <= 0)

    def _score(self, trace: Run, memory: Memory) -> Score:
        first = round(_CORNER_S / trace.tick_s)
        turning = trace["yaw_rate_deg_per_s"][first:]
        moment = first_reaching(-turning, 0.0)
        before = jnp.arange(len(trace["slip"])) <= first + moment
        peak = jnp.where(before, trace["slip"], 0.0).max()
        shortfall = at_least(turning.min(), 0.0) / _FAST_DEG_PER_S
        return {
            "peak_slip_ratio": at_least(peak, value_at(trace["slip"], first + moment)),
            "recover_s": moment * trace.tick_s + shortfall * self._duration_s,
        }, shortfall + shortfall_to(trace["yaw_rate_deg_per_s"][:first], _TURNING_DEG_PER_S)
