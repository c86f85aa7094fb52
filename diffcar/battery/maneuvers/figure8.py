import jax.numpy as jnp
from jax import Array

from diffcar.base.safe_math import Real, at_least, at_most, floats, smoothstep
from diffcar.base.units import STANDARD_GRAVITY_M_PER_S2
from diffcar.battery import Entry, Inputs, Maneuver, Memory, Metric, Run, Score, pilot, setting
from diffcar.battery.maneuvers.skidpad import Skidpad
from diffcar.world.track import Spot

_SHARE = 0.75
_LEAST_G = 0.02
_LOST_M = 4.0


class Figure8(Maneuver):
    """The car drives a circle each way, at 75% of the limit that a `skidpad` run finds first.

    The run is unfinished if the car leaves the line by 4 m, or stops.
    """

    kind = "figure8"
    purpose = "How hard the car corners through a circle to the left and one to the right."
    metrics = {"lateral_g": Metric("g", "Mean size of the lateral acceleration", label="Cornering")}
    _duration_s = 90.0
    _unfinished = f"left the line by {_LOST_M:g} m, or stopped"

    radius_m: Real = setting(20, "m", (3, 60), "Radius of each circle")

    def _prelude(self) -> Maneuver:
        return Skidpad(assist=self.assist, input=self.input, radius_m=self.radius_m)

    def _start(self, run: Run, earlier: Memory) -> Entry:
        turning = _SHARE * at_least(earlier["lateral_g"], _LEAST_G) * STANDARD_GRAVITY_M_PER_S2
        memory = dict.fromkeys(("laps", "mean_g", "off_m"), floats(0))
        speed = jnp.sqrt(turning * self.radius_m)
        return Entry(speed, memory | {"speed": speed}, pilot.CORNER_HEADROOM, hold_gear=True)

    def _pilot(self, run: Run, memory: Memory) -> tuple[Inputs, Memory]:
        laps, lap_m = memory["laps"], 2 * jnp.pi * self.radius_m
        side, turned = jnp.where(laps < 1, 1.0, -1.0), 2 * jnp.pi * laps
        x, y = self.radius_m * jnp.sin(turned), side * self.radius_m * (1 - jnp.cos(turned))
        # The change of circle is faded over the time that the pilot looks ahead.
        crossed = smoothstep((laps - 1) * lap_m / (2 * pilot.PREVIEW_S * memory["speed"]) + 1)
        here = Spot(x, y, side * turned, floats(0), floats(0))
        steer, along, off = pilot.follow_line(run, here, (1 - 2 * crossed) / self.radius_m)
        gained = at_most(laps + along / lap_m, 2.0) - at_most(laps, 2.0)
        return Inputs(throttle=pilot.hold_speed(run, memory["speed"]), steer=steer), {
            "laps": laps + along / lap_m,
            "mean_g": memory["mean_g"] + jnp.abs(run["lateral_g"]) * gained / 2,
            "off_m": jnp.abs(off),
        }

    def _done(self, run: Run, memory: Memory) -> Array:
        return (memory["laps"] >= 2) | (memory["off_m"] > _LOST_M)

    def _score(self, trace: Run, memory: Memory) -> Score:
        return {"lateral_g": memory["mean_g"]}, at_least(1 - memory["laps"] / 2, 0.0)
