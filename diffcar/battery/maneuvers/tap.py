"""A key tapped at speed: full steering for a moment, near top speed, with no assists."""

import jax.numpy as jnp
from jax import Array

from diffcar.base.dial import setting
from diffcar.base.safe import Real
from diffcar.battery.maneuver import SPUN_DEG, Entry, Memory, Metric, Score, Unassisted, columns
from diffcar.battery.maneuvers.top_speed import balance
from diffcar.battery.pilot import hold_speed, until
from diffcar.battery.signals import calm_after, never_reached, spun_early
from diffcar.physics.inputs import Inputs
from diffcar.physics.observe import Observation
from diffcar.physics.rig import Rig
from diffcar.world.model import World

_SECONDS = 5.0
_CALM_DEG_PER_S = 1.0


class Tap(Unassisted):
    kind = "tap"
    metrics = {
        "sideslip_deg": Metric("°", "Largest sideslip"),
        "heading_deg": Metric("°", "Most that the heading changes"),
        "settle_s": Metric("s", "From the press until the yaw rate stays under 1 °/s"),
    }

    speed_share: Real = setting(0.9, "", (0.1, 1), "Held speed, over the top speed")
    tap_s: Real = setting(0.2, "s", (0.02, 1), "How long the key is down")

    def _seconds(self) -> float:
        return _SECONDS

    def _start(self, rig: Rig, world: World, earlier: Memory) -> Entry:
        speed = self.speed_share * balance(rig, world)[0]
        return Entry(speed, {"speed": speed})

    def _pilot(
        self, rig: Rig, world: World, memory: Memory, seen: Observation
    ) -> tuple[Inputs, Memory]:
        throttle = hold_speed(rig, seen, memory["speed"])
        return Inputs(throttle=throttle, steer=until(self.tap_s, rig, seen)), {}

    def _record(self, rig: Rig, seen: Observation) -> Observation:
        return columns(seen, "sideslip_deg", "yaw_deg", "yaw_rate_deg_per_s")

    def _done(self, memory: Memory, seen: Observation) -> Array:
        return jnp.abs(seen["sideslip_deg"]) > SPUN_DEG

    def _score(self, rig: Rig, memory: Memory, trace: Observation) -> Score:
        slide, turning = jnp.abs(trace["sideslip_deg"]), jnp.abs(trace["yaw_rate_deg_per_s"])
        ticks, unsettled = calm_after(turning, _CALM_DEG_PER_S)
        shortfall = jnp.log1p(unsettled) + never_reached(turning, _CALM_DEG_PER_S)
        return {
            "sideslip_deg": slide.max(),
            "heading_deg": jnp.abs(trace["yaw_deg"]).max(),
            "settle_s": ticks * rig.tick_s,
        }, spun_early(slide, shortfall)

    def _why_unfinished(self) -> str:
        return f"spun, still turned after {_SECONDS:g} s, or did not answer the tap"
