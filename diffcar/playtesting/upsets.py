"""What counts as a spin, a rollover or a wobble, and how near a drive comes to each.

Each has a severity, which is 1 where it begins, and slopes on both sides of that. The search, the
check of a script and the fit's guard all read a drive through `Watch`, a tick at a time.
"""

import math

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from diffcar.base.safe_math import Real, at_least, at_most, clip, floats, pick, root, smoothstep
from diffcar.battery.signals import ROLLED, SPUN_DEG
from diffcar.physics.observe import TRAILER, Observation

KINDS = ("spin", "rollover", "wobble")
ROLLED_DEG = math.degrees(math.acos(ROLLED))
# A wobble is a swing both ways of this much: of the hitch, or of a lone car's yaw rate.
HITCH_DEG, YAW_DEG_PER_S = 3.0, 5.0
# It is read over two spans, from a moment after the hands are off, and keeps this share.
SETTLE_S, SPAN_S, KEPT_SHARE = 1.0, 3.0, 0.5
WATCHED_S = SETTLE_S + 2 * SPAN_S
_FADE_S = 0.2
# A drive ends at a walk, where the direction of travel says little. A slide counts from twice that.
_WALK_M_PER_S = 2.0
# A car that leans this far is on its way over, whichever way it points.
_LEANING_DEG = 30.0


class Watch(eqx.Module):
    """The most so far. A share is of what makes an upset."""

    slide_share: Array
    tilt_share: Array
    swing_shares: Array  # to the left and to the right, in the first span and then in the second
    until_s: Array  # when it spun or rolled over, or else the time; NaN if the drive diverged
    over: Array  # 1 once there is no more to see

    @staticmethod
    def start() -> "Watch":
        return Watch(floats(0), floats(0), floats([0] * 4), floats(0), floats(0))

    def after(self, seen: Observation, hands_off_s: Array, tick_s: Real) -> "Watch":
        """With the trace's row of one more tick."""
        time_s, speed = seen["time_s"], seen["speed_m_per_s"]
        tilt_deg = _tilt_deg(seen, "")
        slide = jnp.abs(seen["sideslip_deg"]) / SPUN_DEG * smoothstep(speed / _WALK_M_PER_S - 1)
        slide = at_least(self.slide_share, slide * smoothstep(2 - 2 * tilt_deg / _LEANING_DEG))
        swing = seen["yaw_rate_deg_per_s"] / YAW_DEG_PER_S
        if "hitch_deg" in seen:
            swing = seen["hitch_deg"] / HITCH_DEG
            tilt_deg = at_least(tilt_deg, _tilt_deg(seen, TRAILER))
        tilt = at_least(self.tilt_share, tilt_deg / ROLLED_DEG)
        since = time_s - hands_off_s - SETTLE_S
        spans = [_within(since), _within(since - SPAN_S)]
        swings = jnp.stack([side * span * swing for span in spans for side in (1, -1)])
        was, now = at_least(self.slide_share, self.tilt_share), at_least(slide, tilt)
        until_s = time_s - tick_s * clip((now - 1) / at_least(now - was, 1e-6))
        until_s = jnp.where(jnp.isfinite(speed), until_s, jnp.nan)
        over = (now >= 1) | (since > 2 * SPAN_S) | ~(speed > _WALK_M_PER_S)
        watch = Watch(slide, tilt, at_least(self.swing_shares, swings), until_s, floats(over))
        return pick(self.over > 0, self, watch)

    def severities(self) -> Array:
        """One for each of `KINDS`. The sooner a car is lost, the worse."""
        lost = 1 + 1 / at_least(self.until_s, _FADE_S)
        spin, rollover = (jnp.where(x < 1, x, lost) for x in (self.slide_share, self.tilt_share))
        first, second = (at_most(*self.swing_shares[i : i + 2]) for i in (0, 2))
        wobble = at_most(first, second / at_least(KEPT_SHARE * first, 1.0))
        return jnp.where(jnp.isfinite(lost), jnp.stack([spin, rollover, wobble]), jnp.nan)


def _tilt_deg(seen: Observation, prefix: str) -> Array:
    """From upright, exactly so if it only rolls or only pitches."""
    return root(seen[f"{prefix}roll_deg"] ** 2 + seen[f"{prefix}pitch_deg"] ** 2)


def _within(since_s: Array) -> Array:
    return smoothstep(at_most(since_s, SPAN_S - since_s) / _FADE_S)
