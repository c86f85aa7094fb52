import jax.numpy as jnp
from jax import Array

from diffcar.base.safe_math import Real, at_least, at_most, floats
from diffcar.base.units import M_PER_S_PER_KMH
from diffcar.battery import Entry, Inputs, Maneuver, Memory, Metric, Run, Score, pilot, setting
from diffcar.battery.maneuvers.top_speed import top_speed_entry
from diffcar.battery.signals import SPUN_DEG, settling_ticks, shortfall_to, spin_shortfall

_CALM_DEG_PER_S = 1.0
# A run ends once the yaw rate has been under half of that for this long.
_OVER_S = 0.7


class Tap(Maneuver):
    """The pilot gives full steering for a moment, as a player does who taps a key at speed.

    There are four runs, and the worst counts: near top speed and at `cruise_kmh`, each at full
    throttle and with none. The slower ones are there because a wing or a narrow lock can hide, near
    top speed, a tail that lets go lower down. It tests the chassis, so the assists are off unless
    `assist` says otherwise. The run is unfinished if the car spins, never turns, or still turns
    after 5 s.
    """

    kind = "tap"
    purpose = "Whether one tap of a steering key upsets the car at high speed."
    metrics = {
        "sideslip_deg": Metric("°", "Largest sideslip"),
        "heading_deg": Metric(
            "°", "Most that the heading changes, near top speed", label="Heading change"
        ),
        "settle_s": Metric(
            "s", "From the press until the yaw rate stays under 1 °/s", label="Time to settle"
        ),
    }
    _unassisted = True
    _legs = 4
    _duration_s = 5.0
    _columns = ("sideslip_deg", "yaw_deg", "yaw_rate_deg_per_s")
    _unfinished = f"spun, still turned after {_duration_s:g} s, or did not answer the tap"

    speed_share: Real = setting(0.9, "", (0.1, 1), "Entry speed, over the top speed")
    cruise_kmh: Real = setting(100, "km/h", (5, 400), "That of the last two runs, if lower")
    tap_s: Real = setting(0.2, "s", (0.02, 1), "How long the key is down")

    def _start(self, run: Run, earlier: Memory) -> Entry:
        speed = self.speed_share * top_speed_entry(run).speed_m_per_s
        cruise = at_most(speed, self.cruise_kmh * M_PER_S_PER_KMH)
        is_fast, leg = earlier["leg"] < 2, earlier["leg"]
        memory = {"throttle": (leg == 0) | (leg == 2), "is_fast": is_fast, "calm_s": floats(0)}
        memory |= {name: earlier[name] for name in self.metrics}
        return Entry(jnp.where(is_fast, speed, cruise), memory)

    def _pilot(self, run: Run, memory: Memory) -> tuple[Inputs, Memory]:
        steer = pilot.until(self.tap_s, run)
        calm = (jnp.abs(run["yaw_rate_deg_per_s"]) < _CALM_DEG_PER_S / 2) & (steer == 0)
        calm_s = jnp.where(calm, memory["calm_s"] + run.tick_s, 0.0)
        return Inputs(throttle=memory["throttle"], steer=steer), {"calm_s": calm_s}

    def _done(self, run: Run, memory: Memory) -> Array:
        return (jnp.abs(run["sideslip_deg"]) > SPUN_DEG) | (memory["calm_s"] > _OVER_S)

    def _score(self, trace: Run, memory: Memory) -> Score:
        slide, turning = jnp.abs(trace["sideslip_deg"]), jnp.abs(trace["yaw_rate_deg_per_s"])
        ticks, unsettled = settling_ticks(turning, _CALM_DEG_PER_S)
        shortfall = jnp.log1p(unsettled) + shortfall_to(turning, _CALM_DEG_PER_S)
        own = {
            "sideslip_deg": slide.max(),
            # A slower car turns further on the same grip, which is no fault.
            "heading_deg": jnp.abs(trace["yaw_deg"]).max() * memory["is_fast"],
            "settle_s": ticks * trace.tick_s,
        }
        worst = {name: at_least(x, memory[name]) for name, x in own.items()}
        return worst, spin_shortfall(slide, shortfall)
