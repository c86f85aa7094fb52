"""Half lock at held speed, and then the throttle and the steering let go."""

import jax.numpy as jnp

from diffcar.base.dial import setting
from diffcar.base.safe_math import Real, floats
from diffcar.base.units import M_PER_S_PER_KMH
from diffcar.battery.maneuver import CORNER_HEADROOM, Entry, Maneuver, Memory, Metric, Score
from diffcar.battery.pilot import hold_speed, until
from diffcar.battery.signals import settling_ticks, shortfall_to, value_at
from diffcar.physics.controls.inputs import Inputs
from diffcar.physics.observe import Observation
from diffcar.physics.rig import Rig
from diffcar.world.model import World

_TURN_S = 2.0
_SECONDS = 7.0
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
    _order = 150
    _duration_s = _SECONDS
    _columns = ("yaw_deg", "yaw_rate_deg_per_s")
    _unfinished = f"never turned, or still turned {_SECONDS - _TURN_S:g} s after the release"

    speed_kmh: Real = setting(80, "km/h", (5, 400), "Held speed")

    def _start(self, rig: Rig, world: World, earlier: Memory) -> Entry:
        return Entry(self.speed_kmh * M_PER_S_PER_KMH, {}, CORNER_HEADROOM, hold_gear=True)

    def _pilot(
        self, rig: Rig, world: World, memory: Memory, seen: Observation
    ) -> tuple[Inputs, Memory]:
        holding = until(_TURN_S, rig, seen)
        throttle = hold_speed(rig, seen, self.speed_kmh * M_PER_S_PER_KMH)
        return Inputs(throttle=holding * throttle, steer=holding * _STEER), {}

    def _score(self, rig: Rig, memory: Memory, trace: Observation) -> Score:
        yaw, release = trace["yaw_deg"], _TURN_S / rig.tick_s
        ticks, unsettled = settling_ticks(
            jnp.abs(trace["yaw_rate_deg_per_s"]), _CALM_DEG_PER_S, release
        )
        return {
            "overshoot_deg": yaw[round(release) :].max() - value_at(yaw, floats(release)),
            "settle_s": ticks * rig.tick_s,
        }, jnp.log1p(unsettled) + shortfall_to(trace["yaw_rate_deg_per_s"], _CALM_DEG_PER_S)
