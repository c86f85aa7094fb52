"""A slide begun with the handbrake, and caught with a dab of opposite lock."""

import jax.numpy as jnp
from jax import Array

from diffcar.base.dial import setting
from diffcar.base.safe_math import Real, at_least, lerp
from diffcar.base.units import M_PER_S_PER_KMH
from diffcar.battery.maneuver import CORNER_HEADROOM, Entry, Maneuver, Memory, Metric, Score
from diffcar.battery.pilot import released, swing, swing_memory, swing_shortfall
from diffcar.battery.signals import first_reaching, settling_ticks
from diffcar.physics.controls.inputs import Inputs
from diffcar.physics.observe import Observation
from diffcar.physics.rig import Rig
from diffcar.world.model import World

_SECONDS = 8.0
_TURN_DEG = 30.0
_OPPOSITE = -0.5
_OPPOSITE_S = 0.4
_AFTER_S = 4.0


class Catch(Maneuver):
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
    _order = 160
    _duration_s = _SECONDS
    _columns = ("yaw_deg", "yaw_rate_deg_per_s")
    _unfinished = (
        f"did not slide and turn {_TURN_DEG:g}°, or was not calm {_AFTER_S:g} s after that"
    )

    speed_kmh: Real = setting(60, "km/h", (5, 300), "Entry speed")
    calm_deg_per_s: Real = setting(20, "°/s", (1, 200), "Yaw rate that counts as calm")

    def _start(self, rig: Rig, world: World, earlier: Memory) -> Entry:
        return Entry(self.speed_kmh * M_PER_S_PER_KMH, swing_memory(), CORNER_HEADROOM)

    def _pilot(
        self, rig: Rig, world: World, memory: Memory, seen: Observation
    ) -> tuple[Inputs, Memory]:
        turned = swing(rig, memory, seen, _TURN_DEG)
        let_go, centered = released(turned["past_s"]), released(turned["past_s"] - _OPPOSITE_S)
        steer = lerp(1.0, _OPPOSITE, let_go) * (1 - centered)
        return Inputs(steer=steer, handbrake=1 - let_go), turned

    def _done(self, memory: Memory, seen: Observation) -> Array:
        return memory["past_s"] > _AFTER_S

    def _score(self, rig: Rig, memory: Memory, trace: Observation) -> Score:
        release = first_reaching(trace["yaw_deg"], _TURN_DEG)
        short = swing_shortfall(memory, _TURN_DEG)
        ticks, wild = settling_ticks(
            jnp.abs(trace["yaw_rate_deg_per_s"]), self.calm_deg_per_s, release
        )
        return {
            "time_s": ticks * rig.tick_s + short * _SECONDS,
            "rotation_deg": at_least(memory["most_deg"] - _TURN_DEG, 0.0),
        }, short + jnp.log1p(wild)
