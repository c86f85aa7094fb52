"""The steering wound slowly to full lock at held speed, which shows the end that lets go first."""

import jax.numpy as jnp
from jax import Array

from diffcar.base.dial import setting
from diffcar.base.safe_math import Real, at_least, at_most, floats, lerp
from diffcar.base.units import M_PER_S_PER_KMH, STANDARD_GRAVITY_M_PER_S2
from diffcar.battery.maneuver import CORNER_HEADROOM, Entry, Memory, Metric, Score, Unassisted
from diffcar.battery.pilot import cornering_speed, hold_speed, peak_slips_deg, rear_slip_deg
from diffcar.battery.signals import shortfall_to
from diffcar.physics.controls.inputs import Inputs
from diffcar.physics.observe import Observation
from diffcar.physics.rig import Rig
from diffcar.world.model import World

_WIND_S = 5.0
_HOLD_S = 0.3
_SPUN_DEG = 60.0
_LEAST_USED = 0.01


class WindOn(Unassisted):
    """The steering is wound to full lock over 5 s, at a held speed.

    It tests the chassis, so the assists are off unless `assist` says otherwise. The run is
    unfinished if the car never turns.
    """

    kind = "wind_on"
    purpose = "Which end of the car lets go first, as the steering is wound slowly to full lock."
    metrics = {
        "grip_used": Metric("", "Most side acceleration, over what the better axle could hold"),
        "slide": Metric("", "Largest slip angle of the rear tires, over that of their most grip"),
        "mean_slide": Metric("", "Its mean, which also tells an early spin from a late one"),
    }
    _order = 100
    _duration_s = _WIND_S + 1
    _unfinished = "never turned"

    speed_kmh: Real = setting(90, "km/h", (5, 400), "Held speed, if the gearing allows it")

    def _start(self, rig: Rig, world: World, earlier: Memory) -> Entry:
        speed = cornering_speed(rig, self.speed_kmh * M_PER_S_PER_KMH)
        memory = dict.fromkeys(("held", "best"), floats(0)) | {"speed": speed}
        return Entry(speed, memory, CORNER_HEADROOM, hold_gear=True)

    def _pilot(
        self, rig: Rig, world: World, memory: Memory, seen: Observation
    ) -> tuple[Inputs, Memory]:
        limit = at_least(seen["front_limit"], seen["rear_limit"])
        used = seen["lateral_g"] * STANDARD_GRAVITY_M_PER_S2 / limit
        held = lerp(memory["held"], used, at_most(floats(rig.tick_s / _HOLD_S), 1.0))
        steer = at_most(seen["time_s"] / _WIND_S, 1.0) ** 2
        inputs = Inputs(throttle=hold_speed(rig, seen, memory["speed"]), steer=steer)
        return inputs, {"held": held, "best": at_least(memory["best"], held)}

    def _record(self, rig: Rig, seen: Observation) -> Observation:
        return {"slide_deg": at_most(rear_slip_deg(rig, seen), _SPUN_DEG)}

    def _done(self, memory: Memory, seen: Observation) -> Array:
        return jnp.abs(seen["sideslip_deg"]) > _SPUN_DEG

    def _score(self, rig: Rig, memory: Memory, trace: Observation) -> Score:
        slide = trace["slide_deg"] / peak_slips_deg(rig)[1]
        metrics = {"grip_used": memory["best"], "slide": slide.max(), "mean_slide": slide.mean()}
        return metrics, shortfall_to(memory["best"], _LEAST_USED)
