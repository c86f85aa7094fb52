import jax.numpy as jnp

from diffcar.base.safe_math import Real, at_least, clip, floats
from diffcar.base.units import M_PER_S_PER_KMH, RAD_PER_DEG
from diffcar.battery import Entry, Inputs, Maneuver, Memory, Metric, Run, Score, pilot, setting
from diffcar.battery.maneuver import input_setting
from diffcar.battery.signals import settling_ticks

_LANE_M = 3.5
_SETTLED_M = 0.3
_SPRING_PER_S2 = 1.2
_DAMPER_PER_S = 1.5


class LaneChange(Maneuver):
    """The car moves 3.5 m to the left at a held speed, steered by taps unless `input` is analog.

    The pilot asks the same path of every car. The run is unfinished if the car has not settled in
    the new lane after 8 s.
    """

    kind = "lane_change"
    purpose = "How neatly the car changes lane when it is steered by taps."
    metrics = {
        "overshoot_m": Metric(
            "m", "Farthest past the middle of the new lane, 3.5 m over", felt=0.05
        ),
        "settle_s": Metric("s", "Time until it stays within 0.3 m of that", label="Time to settle"),
    }
    _duration_s = 8.0
    _columns = ("y_m",)
    _unfinished = f"did not settle in the new lane in {_duration_s:g} s"

    input: Real | str = input_setting("binary")
    speed_kmh: Real = setting(100, "km/h", (20, 400), "Held speed")

    def _start(self, run: Run, earlier: Memory) -> Entry:
        return Entry(self.speed_kmh * M_PER_S_PER_KMH, {"steer": floats(0)}, hold_gear=True)

    def _pilot(self, run: Run, memory: Memory) -> tuple[Inputs, Memory]:
        speed = at_least(run["speed_m_per_s"], 1.0)
        # By where the nose points, which runs ahead of where the car goes.
        closing = speed * run["yaw_deg"] * RAD_PER_DEG
        wanted = _SPRING_PER_S2 * (_LANE_M - run["y_m"]) - _DAMPER_PER_S * closing
        steer = clip(pilot.steady_angle_rad(run, speed, wanted) / run["lock_rad"], -1.0)
        # A tap's length is chosen as it begins. Else the pilot would answer the tap's own ripple.
        steer = jnp.where(pilot.tap_begins(run["time_s"], run.tick_s), steer, memory["steer"])
        throttle = pilot.hold_speed(run, self.speed_kmh * M_PER_S_PER_KMH)
        return Inputs(throttle=throttle, steer=steer), {"steer": steer}

    def _score(self, trace: Run, memory: Memory) -> Score:
        past = trace["y_m"] - _LANE_M
        ticks, unsettled = settling_ticks(jnp.abs(past), _SETTLED_M)
        metrics = {"overshoot_m": at_least(past.max(), 0.0), "settle_s": ticks * trace.tick_s}
        return metrics, jnp.log1p(unsettled)
