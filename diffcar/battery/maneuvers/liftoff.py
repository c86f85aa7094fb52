import jax.numpy as jnp

from diffcar.base.safe_math import Real, floats
from diffcar.base.units import M_PER_S_PER_KMH
from diffcar.battery import Entry, Inputs, Maneuver, Memory, Metric, Run, Score, pilot, setting
from diffcar.battery.signals import settling_ticks, shortfall_to, value_at

_TURN_S = 2.0
_STEER = 0.5
_CALM_DEG_PER_S = 2.0


class Liftoff(Maneuver):
    """The pilot holds half lock at a held speed for 2 s, and then releases throttle and steering.

    The run is unfinished if the car still turns 5 s later, or never turns.
    """

    kind = "liftoff"
    purpose = "How soon the car runs straight once the throttle and the steering are let go."
    metrics = {
        "overshoot_deg": Metric("°", "Most that the heading changes after the release"),
        "settle_s": Metric(
            "s", "From the release until the yaw rate stays under 2 °/s", label="Time to settle"
        ),
    }
    _duration_s = 7.0
    _columns = ("yaw_deg", "yaw_rate_deg_per_s")
    _unfinished = f"never turned, or still turned {_duration_s - _TURN_S:g} s after the release"

    speed_kmh: Real = setting(80, "km/h", (5, 400), "Held speed")

    def _start(self, run: Run, earlier: Memory) -> Entry:
        return Entry(self.speed_kmh * M_PER_S_PER_KMH, {}, pilot.CORNER_HEADROOM, hold_gear=True)

    def _pilot(self, run: Run, memory: Memory) -> tuple[Inputs, Memory]:
        holding = pilot.until(_TURN_S, run)
        throttle = pilot.hold_speed(run, self.speed_kmh * M_PER_S_PER_KMH)
        return Inputs(throttle=holding * throttle, steer=holding * _STEER), {}

    def _score(self, trace: Run, memory: Memory) -> Score:
        yaw, release = trace["yaw_deg"], _TURN_S / trace.tick_s
        turning = trace["yaw_rate_deg_per_s"]
        ticks, unsettled = settling_ticks(jnp.abs(turning), _CALM_DEG_PER_S, release)
        return {
            "overshoot_deg": yaw[round(release) :].max() - value_at(yaw, floats(release)),
            "settle_s": ticks * trace.tick_s,
        }, jnp.log1p(unsettled) + shortfall_to(turning, _CALM_DEG_PER_S)
