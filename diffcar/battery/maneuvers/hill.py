import jax.numpy as jnp

from diffcar.base.safe_math import at_least, clip, floats, lerp
from diffcar.battery import Entry, Memory, Metric, Run, Score, pilot

# The acceleration is read from here on, once the body has rocked back.
_FROM_S = 0.5
# How far toward the limit, as it is known so far, each next start goes.
_SHARES = (0.0, 0.6, 0.85)
_STEEPEST_RAD = jnp.pi / 4
# Acceleration falls by about 1 g per radian, and by no less than this.
_LEAST_FALL = 0.3
_MOVING_G = 0.002


class Hill(pilot.FullThrottle):
    """The car starts from rest at full throttle, on four slopes.

    Three starts measure the acceleration on ever steeper slopes, and `grade_pct` is where it would
    be 0. They approach that limit from below, because past it the wheels spin or an assist catches
    the car. A fourth start, on half that grade, gives `rollback_m`. The run is unfinished if the
    car cannot pull away on the level.
    """

    kind = "hill"
    purpose = "How steep a slope the car can pull away on."
    metrics = {
        "grade_pct": Metric(
            "%", "Steepest grade that it pulls away on, up to 100%", label="Steepest grade"
        ),
        "rollback_m": Metric(
            "m", "Distance that it rolls back first, on half that grade", felt=0.05
        ),
    }
    _legs = len(_SHARES) + 1
    _carried = ("tried_rad", "gain_g")
    _duration_s = 1.0
    _columns = ("x_m", "forward_m_per_s")
    _unfinished = "did not pull away on the level"

    def _start(self, run: Run, earlier: Memory) -> Entry:
        leg, limit = earlier["leg"], jnp.arctan(earlier["grade_pct"] / 100)
        slope = lerp(earlier["tried_rad"], limit, floats([*_SHARES, 0])[leg])
        grade = jnp.where(leg < len(_SHARES), 100 * jnp.tan(slope), earlier["grade_pct"] / 2)
        memory = {name: earlier[name] for name in ("leg", "grade_pct", *self._carried)}
        memory |= {"slope_rad": slope, "gravity": at_least(run.world.gravity_m_per_s2, 0.1)}
        return Entry(0.0, memory, hold_gear=True, grade_pct=grade)

    def _score(self, trace: Run, memory: Memory) -> Score:
        speed, first, slope = trace["forward_m_per_s"], memory["leg"] == 0, memory["slope_rad"]
        row = round(_FROM_S / trace.tick_s)
        read_s = (len(speed) - 1 - row) * trace.tick_s
        gain = (speed[-1] - speed[row]) / (read_s * memory["gravity"])
        fall = (memory["gain_g"] - gain) / at_least(slope - memory["tried_rad"], 1e-4)
        limit = slope + gain / jnp.where(first, 1.0, at_least(fall, _LEAST_FALL))
        grade = 100 * jnp.tan(clip(limit, 0.0, _STEEPEST_RAD))
        return {
            "grade_pct": jnp.where(memory["leg"] < len(_SHARES), grade, memory["grade_pct"]),
            "rollback_m": at_least(trace["x_m"][0] - trace["x_m"].min(), 0.0),
            "tried_rad": slope,
            "gain_g": gain,
        }, jnp.where(first, at_least(1 - gain / _MOVING_G, 0.0), 0.0)
