"""A drift begun with the handbrake, and left with the wheels straight and full throttle."""

import jax.numpy as jnp
from jax import Array

from diffcar.base.dial import setting
from diffcar.base.safe_math import Real, at_least
from diffcar.base.units import M_PER_S_PER_KMH
from diffcar.battery.maneuver import CORNER_HEADROOM, Entry, Maneuver, Memory, Metric, Score
from diffcar.battery.pilot import (
    SLIDING_DEG,
    rear_slip_deg,
    released,
    swing,
    swing_memory,
    swing_shortfall,
)
from diffcar.battery.signals import first_reaching, settling_ticks, shortfall_to, value_at
from diffcar.physics.controls.inputs import Inputs
from diffcar.physics.observe import Observation
from diffcar.physics.rig import Rig
from diffcar.world.model import World

_SECONDS = 9.0
_STEER = 0.7
_GRIPPING_DEG = 8.0
_AFTER_S = 5.0


class DriftExit(Maneuver):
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
    _order = 180
    _duration_s = _SECONDS
    _columns = ("yaw_deg", "speed_m_per_s")

    speed_kmh: Real = setting(80, "km/h", (5, 300), "Entry speed")
    release_deg: Real = setting(40, "°", (5, 170), "Turn at which the handbrake is released")

    def _start(self, rig: Rig, world: World, earlier: Memory) -> Entry:
        return Entry(self.speed_kmh * M_PER_S_PER_KMH, swing_memory(), CORNER_HEADROOM)

    def _pilot(
        self, rig: Rig, world: World, memory: Memory, seen: Observation
    ) -> tuple[Inputs, Memory]:
        turned = swing(rig, memory, seen, self.release_deg)
        let_go = released(turned["past_s"])
        return Inputs(throttle=let_go, steer=_STEER * (1 - let_go), handbrake=1 - let_go), turned

    def _record(self, rig: Rig, seen: Observation) -> Observation:
        return {"slip_deg": rear_slip_deg(rig, seen)}

    def _done(self, memory: Memory, seen: Observation) -> Array:
        return memory["past_s"] > _AFTER_S

    def _score(self, rig: Rig, memory: Memory, trace: Observation) -> Score:
        speed, short = trace["speed_m_per_s"], swing_shortfall(memory, self.release_deg)
        release = first_reaching(trace["yaw_deg"], self.release_deg)
        # A slide that is over before the release leaves no drift to get out of.
        short = at_least(short, shortfall_to(value_at(trace["slip_deg"], release), SLIDING_DEG))
        ticks, sliding = settling_ticks(trace["slip_deg"], _GRIPPING_DEG, release)
        return {
            "time_s": ticks * rig.tick_s + short * _SECONDS,
            "retention": value_at(speed, release + ticks) / speed[0],
            "peak_slip_deg": trace["slip_deg"].max(),
        }, short + jnp.log1p(sliding)

    def _why_unfinished(self) -> str:
        return f"was not drifting at {self.release_deg:g}°, or still slid {_AFTER_S:g} s after that"
