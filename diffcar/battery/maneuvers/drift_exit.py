import jax.numpy as jnp

from diffcar.base.safe_math import Real, at_least
from diffcar.battery import Entry, Inputs, Memory, Metric, Run, Score, pilot, setting
from diffcar.battery.signals import first_reaching, settling_ticks, shortfall_to, value_at

_STEER = 0.7
_GRIPPING_DEG = 8.0


class DriftExit(pilot.Swing):
    """The pilot starts a drift, and leaves it with the steering centered and full throttle.

    The drift is begun with 0.7 of the lock and the handbrake, until the car has turned by
    `release_deg`. The run is unfinished if the car is not drifting there, or still slides 5 s
    later.
    """

    kind = "drift_exit"
    purpose = "How quickly the car straightens out of a drift, and how much speed it keeps."
    metrics = {
        "time_s": Metric(
            "s",
            "From the release until the rear slip angle stays under 8°",
            label="Time to straighten",
        ),
        "retention": Metric("", "Speed then, over the entry speed", label="Speed kept"),
        "peak_slip_deg": Metric("°", "Largest slip angle of the rear axle; past 90° it has spun"),
    }
    _after_s = 5.0
    _duration_s = 9.0
    _columns = ("yaw_deg", "speed_m_per_s")
    _signals = {"slip_deg": pilot.rear_slip_deg}
    _unfinished = f"was not drifting at {{release_deg:g}}°, or still slid {_after_s:g} s after that"

    speed_kmh: Real = setting(80, "km/h", (5, 300), "Entry speed")
    release_deg: Real = setting(40, "°", (5, 170), "Turn at which the handbrake is released")

    def _start(self, run: Run, earlier: Memory) -> Entry:
        return pilot.swing_entry(self.speed_kmh)

    def _pilot(self, run: Run, memory: Memory) -> tuple[Inputs, Memory]:
        turned = pilot.swing(run, memory, self.release_deg)
        let_go = pilot.released(turned["past_s"])
        return Inputs(throttle=let_go, steer=_STEER * (1 - let_go), handbrake=1 - let_go), turned

    def _score(self, trace: Run, memory: Memory) -> Score:
        speed, short = trace["speed_m_per_s"], pilot.swing_shortfall(memory, self.release_deg)
        release = first_reaching(trace["yaw_deg"], self.release_deg)
        # A slide that is over before the release leaves no drift to get out of.
        over = shortfall_to(value_at(trace["slip_deg"], release), pilot.SLIDING_DEG)
        short = at_least(short, over)
        ticks, sliding = settling_ticks(trace["slip_deg"], _GRIPPING_DEG, release)
        return {
            "time_s": ticks * trace.tick_s + short * self._duration_s,
            "retention": value_at(speed, release + ticks) / speed[0],
            "peak_slip_deg": trace["slip_deg"].max(),
        }, short + jnp.log1p(sliding)
