import jax.numpy as jnp
from jax import Array

from diffcar.base.safe_math import Real, at_least, at_most, floats, lerp
from diffcar.base.units import M_PER_S_PER_KMH, STANDARD_GRAVITY_M_PER_S2
from diffcar.battery import Entry, Inputs, Maneuver, Memory, Metric, Run, Score, pilot, setting
from diffcar.battery.signals import shortfall_to

_WIND_S = 5.0
_HOLD_S = 0.3
_SPUN_DEG = 60.0
_LEAST_USED = 0.01


class WindOn(Maneuver):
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
    _unassisted = True
    _duration_s = _WIND_S + 1
    _signals = {"slip_deg": pilot.rear_slip_deg}
    _unfinished = "never turned"

    speed_kmh: Real = setting(90, "km/h", (5, 400), "Held speed, if the gearing allows it")

    def _start(self, run: Run, earlier: Memory) -> Entry:
        speed = pilot.cornering_speed(run.rig, self.speed_kmh * M_PER_S_PER_KMH)
        memory = dict.fromkeys(("held", "best"), floats(0)) | {"speed": speed}
        return Entry(speed, memory, pilot.CORNER_HEADROOM, hold_gear=True)

    def _pilot(self, run: Run, memory: Memory) -> tuple[Inputs, Memory]:
        limit = at_least(run["front_limit"], run["rear_limit"])
        used = run["lateral_g"] * STANDARD_GRAVITY_M_PER_S2 / limit
        held = lerp(memory["held"], used, at_most(floats(run.tick_s / _HOLD_S), 1.0))
        steer = at_most(run["time_s"] / _WIND_S, 1.0) ** 2
        inputs = Inputs(throttle=pilot.hold_speed(run, memory["speed"]), steer=steer)
        return inputs, {"held": held, "best": at_least(memory["best"], held)}

    def _done(self, run: Run, memory: Memory) -> Array:
        return jnp.abs(run["sideslip_deg"]) > _SPUN_DEG

    def _score(self, trace: Run, memory: Memory) -> Score:
        slide = at_most(trace["slip_deg"], _SPUN_DEG) / pilot.peak_slips_deg(trace.rig)[1]
        metrics = {"grip_used": memory["best"], "slide": slide.max(), "mean_slide": slide.mean()}
        return metrics, shortfall_to(memory["best"], _LEAST_USED)
