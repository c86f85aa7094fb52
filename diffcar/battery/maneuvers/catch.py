import jax.numpy as jnp

from diffcar.base.safe_math import Real, at_least, lerp
from diffcar.battery import Entry, Inputs, Memory, Metric, Run, Score, pilot, setting
from diffcar.battery.signals import first_reaching, settling_ticks

_TURN_DEG = 30.0
_OPPOSITE = -0.5
_OPPOSITE_S = 0.4


class Catch(pilot.Swing):
    """The pilot starts a slide with the handbrake, and catches it with a dab of opposite lock.

    Full lock and the handbrake are held until the car has turned 30°. Half opposite lock follows
    for 0.4 s, and then the steering is centered. The run is unfinished if the car is short of 30°,
    never slides, or is not calm 4 s after the release.
    """

    kind = "catch"
    purpose = "How easily a dab of opposite lock catches a slide."
    metrics = {
        "time_s": Metric(
            "s", "From the release until the yaw rate stays calm", label="Time to catch"
        ),
        "rotation_deg": Metric("°", "Most that it turns on after the release"),
    }
    _after_s = 4.0
    _duration_s = 8.0
    _columns = ("yaw_deg", "yaw_rate_deg_per_s")
    _unfinished = (
        f"did not slide and turn {_TURN_DEG:g}°, or was not calm {_after_s:g} s after that"
    )

    speed_kmh: Real = setting(60, "km/h", (5, 300), "Entry speed")
    calm_deg_per_s: Real = setting(20, "°/s", (1, 200), "Yaw rate that counts as calm")

    def _start(self, run: Run, earlier: Memory) -> Entry:
        return pilot.swing_entry(self.speed_kmh)

    def _pilot(self, run: Run, memory: Memory) -> tuple[Inputs, Memory]:
        turned = pilot.swing(run, memory, _TURN_DEG)
        let_go = pilot.released(turned["past_s"])
        centered = pilot.released(turned["past_s"] - _OPPOSITE_S)
        steer = lerp(1.0, _OPPOSITE, let_go) * (1 - centered)
        return Inputs(steer=steer, handbrake=1 - let_go), turned

    def _score(self, trace: Run, memory: Memory) -> Score:
        release = first_reaching(trace["yaw_deg"], _TURN_DEG)
        short = pilot.swing_shortfall(memory, _TURN_DEG)
        turning = jnp.abs(trace["yaw_rate_deg_per_s"])
        ticks, wild = settling_ticks(turning, self.calm_deg_per_s, release)
        return {
            "time_s": ticks * trace.tick_s + short * self._duration_s,
            "rotation_deg": at_least(memory["most_deg"] - _TURN_DEG, 0.0),
        }, short + jnp.log1p(wild)
