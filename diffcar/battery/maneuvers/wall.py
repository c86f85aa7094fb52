import jax.numpy as jnp
from jax import Array

from diffcar.base.safe_math import Real, floats
from diffcar.base.units import M_PER_S_PER_KMH, RAD_PER_DEG
from diffcar.battery import Entry, Inputs, Maneuver, Memory, Metric, Run, Score, setting
from diffcar.battery.signals import value_at
from diffcar.world import Terrain, obstacles

# The front corner meets the wall after this long: inside a tick, at the usual rates.
_HIT_S = 0.113
_SPEED_AFTER_S = 0.3
_YAW_AFTER_S = 1.0
_THICKNESS_M = 2.0


class Wall(Maneuver):
    """The car coasts in neutral into a wall on its left."""

    kind = "wall"
    purpose = "How much speed the car keeps, and where it points, after it scrapes a wall."
    metrics = {
        "retention": Metric(
            "", "Speed 0.3 s after the hit, over the speed before it", label="Speed kept"
        ),
        "yaw_deg": Metric(
            "°",
            "How far the car has turned away from the wall 1 s after the hit",
            label="Turn away",
        ),
    }
    _starts_level = True
    _duration_s = 1.2
    _columns = ("yaw_deg", "speed_m_per_s")
    _unfinished = "did not meet the wall"

    angle_deg: Real = setting(20, "°", (2, 90), "Angle between the path and the wall")
    speed_kmh: Real = setting(80, "km/h", (5, 400), "Entry speed")

    def terrain(self) -> Terrain:
        return obstacles.Wall(
            y_m=_THICKNESS_M / 2, yaw_deg=90, span_m=600, thickness_m=_THICKNESS_M
        )

    def _start(self, run: Run, earlier: Memory) -> Entry:
        speed, yaw = self.speed_kmh * M_PER_S_PER_KMH, self.angle_deg * RAD_PER_DEG
        hull = run.rig.hull
        ahead = hull.center_m.x + hull.half_m.x + speed * _HIT_S
        return Entry(speed, y_m=-ahead * jnp.sin(yaw) - hull.half_m.y * jnp.cos(yaw), yaw_rad=yaw)

    def _pilot(self, run: Run, memory: Memory) -> tuple[Inputs, Memory]:
        return Inputs(selector="N"), {}

    def _score(self, trace: Run, memory: Memory) -> Score:
        def after(name: str, time_s: float) -> Array:
            return value_at(trace[name], floats((_HIT_S + time_s) / trace.tick_s))

        before = trace["speed_m_per_s"][int(_HIT_S / trace.tick_s)]
        return {
            "retention": after("speed_m_per_s", _SPEED_AFTER_S) / before,
            "yaw_deg": self.angle_deg - after("yaw_deg", _YAW_AFTER_S),
        }, floats(0)
