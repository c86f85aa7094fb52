"""The car at rest, let go from above its ride height."""

import jax.numpy as jnp

from diffcar.base.dial import setting
from diffcar.base.safe_math import Real, at_least
from diffcar.battery.maneuver import Entry, Maneuver, Memory, Metric, Score
from diffcar.battery.signals import settling_ticks
from diffcar.physics.controls.inputs import Inputs
from diffcar.physics.observe import Observation
from diffcar.physics.rig import Rig
from diffcar.world.model import World

_SECONDS = 5.0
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
    _order = 230
    _duration_s = _SECONDS
    _columns = ("z_m",)
    _unfinished = f"still bounced after {_SECONDS - 1:g} s"

    height_m: Real = setting(0.1, "m", (0.005, 2), "Drop", fit=(0.02, 0.5))

    def _start(self, rig: Rig, world: World, earlier: Memory) -> Entry:
        return Entry(0.0, lift_m=self.height_m)

    def _pilot(
        self, rig: Rig, world: World, memory: Memory, seen: Observation
    ) -> tuple[Inputs, Memory]:
        return Inputs(), {}

    def _score(self, rig: Rig, memory: Memory, trace: Observation) -> Score:
        left = (trace["z_m"] - trace["z_m"][0]) / self.height_m + 1
        ticks = settling_ticks(jnp.abs(left), _SETTLED_SHARE)[0]
        last = jnp.abs(left[-round(1 / rig.tick_s) :]).max()
        return {
            "overshoot_pct": 100 * at_least(-left.min(), 0.0),
            "settle_s": ticks * rig.tick_s,
        }, at_least(last / _SETTLED_SHARE - 1, 0.0)
