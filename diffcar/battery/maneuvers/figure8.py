"""A circle to the left and one to the right, below the limit that the skidpad finds."""

import jax.numpy as jnp
from jax import Array

from diffcar.base.dial import setting
from diffcar.base.safe_math import Real, at_least, at_most, floats, smoothstep
from diffcar.base.units import STANDARD_GRAVITY_M_PER_S2
from diffcar.battery.maneuver import CORNER_HEADROOM, Entry, Maneuver, Memory, Metric, Score
from diffcar.battery.maneuvers.skidpad import Skidpad
from diffcar.battery.pilot import PREVIEW_S, follow_line, hold_speed
from diffcar.physics.controls.inputs import Inputs
from diffcar.physics.observe import Observation
from diffcar.physics.rig import Rig
from diffcar.world.model import World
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
    _order = 200
    _duration_s = 90.0
    _unfinished = f"left the line by {_LOST_M:g} m, or stopped"

    radius_m: Real = setting(20, "m", (3, 60), "Radius of each circle")

    def _prelude(self) -> Maneuver:
        return Skidpad(assist=self.assist, input=self.input, radius_m=self.radius_m)

    def _start(self, rig: Rig, world: World, earlier: Memory) -> Entry:
        turning = _SHARE * at_least(earlier["lateral_g"], _LEAST_G) * STANDARD_GRAVITY_M_PER_S2
        memory = dict.fromkeys(("laps", "mean_g", "off_m"), floats(0))
        speed = jnp.sqrt(turning * self.radius_m)
        return Entry(speed, memory | {"speed": speed}, CORNER_HEADROOM, hold_gear=True)

    def _pilot(
        self, rig: Rig, world: World, memory: Memory, seen: Observation
    ) -> tuple[Inputs, Memory]:
        laps, lap_m = memory["laps"], 2 * jnp.pi * self.radius_m
        side, turned = jnp.where(laps < 1, 1.0, -1.0), 2 * jnp.pi * laps
        x, y = self.radius_m * jnp.sin(turned), side * self.radius_m * (1 - jnp.cos(turned))
        # The change of circle is faded over the time that the pilot looks ahead.
        crossed = smoothstep((laps - 1) * lap_m / (2 * PREVIEW_S * memory["speed"]) + 1)
        here = Spot(x, y, side * turned, floats(0), floats(0))
        steer, along, off = follow_line(rig, seen, here, (1 - 2 * crossed) / self.radius_m)
        gained = at_most(laps + along / lap_m, 2.0) - at_most(laps, 2.0)
        return Inputs(throttle=hold_speed(rig, seen, memory["speed"]), steer=steer), {
            "laps": laps + along / lap_m,
            "mean_g": memory["mean_g"] + jnp.abs(seen["lateral_g"]) * gained / 2,
            "off_m": jnp.abs(off),
        }

    def _done(self, memory: Memory, seen: Observation) -> Array:
        return (memory["laps"] >= 2) | (memory["off_m"] > _LOST_M)

    def _score(self, rig: Rig, memory: Memory, trace: Observation) -> Score:
        return {"lateral_g": memory["mean_g"]}, at_least(1 - memory["laps"] / 2, 0.0)
