import jax.numpy as jnp

from diffcar.base.safe_math import Real, at_least
from diffcar.battery import Entry, Inputs, Maneuver, Memory, Metric, Run, Score, setting
from diffcar.battery.signals import settling_ticks

_SETTLED_SHARE = 0.05


class Drop(Maneuver):
    """The car is let go at rest, from `height_m` above its ride height.

    The run is unfinished if the car still bounces after 4 s.
    """

    kind = "drop"
    purpose = "How well the dampers settle the body after a small drop."
    metrics = {
        "overshoot_pct": Metric("%", "Deepest dip below the ride height, over the drop"),
        "settle_s": Metric(
            "s",
            "Time until it stays within 5% of the drop from that height",
            label="Time to settle",
        ),
    }
    _duration_s = 5.0
    _columns = ("z_m",)
    _unfinished = f"still bounced after {_duration_s - 1:g} s"

    height_m: Real = setting(0.1, "m", (0.005, 2), "Drop", fit=(0.02, 0.5))

    def _start(self, run: Run, earlier: Memory) -> Entry:
        return Entry(0.0, lift_m=self.height_m)

    def _pilot(self, run: Run, memory: Memory) -> tuple[Inputs, Memory]:
        return Inputs(), {}

    def _score(self, trace: Run, memory: Memory) -> Score:
        left = (trace["z_m"] - trace["z_m"][0]) / self.height_m + 1
        ticks = settling_ticks(jnp.abs(left), _SETTLED_SHARE)[0]
        last = jnp.abs(left[-round(1 / trace.tick_s) :]).max()
        return {
            "overshoot_pct": 100 * at_least(-left.min(), 0.0),
            "settle_s": ticks * trace.tick_s,
        }, at_least(last / _SETTLED_SHARE - 1, 0.0)
