"""Channels whose sign is the other way round, by what the rest of the log shows."""

import numpy as np

from diffcar.identification.channels import SPEEDS, Log

# A correlation below minus this is a wrong sign, and not a drift or noise.
_CLEAR = 0.4
_MOVING_M_PER_S = 2.0
_OVER_S = 0.4
_FEWEST = 10


def flipped(log: Log) -> dict[str, str]:
    """Each such channel, and one that it runs against.

    A car is its own mirror image. So where all of left and right are swapped, nothing is lost.
    """
    has, found = log.channels, {}
    speed = has[next(name for name in SPEEDS if name in has)]
    known = ~np.isnan(speed)
    speed = np.interp(np.arange(len(speed)), np.flatnonzero(known), speed[known])
    ahead = (speed > _MOVING_M_PER_S) & ~np.less(has.get("gear", has.get("selector", 0)), 0)

    def against(name: str, other: np.ndarray) -> bool:
        used = ahead & ~np.isnan(has[name] + other)
        if used.sum() < _FEWEST or not (np.ptp(has[name][used]) and np.ptp(other[used])):
            return False
        return bool(np.corrcoef(has[name][used], other[used])[0, 1] < -_CLEAR)

    turns = [k for k in ("lateral_g", "yaw_rate", "steer_angle", "steer") if k in has]
    if turns:
        odd = [name for name in turns if against(name, has[turns[0]])]
        usual = [name for name in turns if name not in odd]
        odd, usual = (usual, odd) if len(odd) > len(usual) else (odd, usual)
        odd += ["roll"] * ("roll" in has and against("roll", has[usual[0]]))
        found |= dict.fromkeys(odd, usual[0])

    steps = np.diff(log.time_s)
    if (steps > 0).any():
        rows = min(max(round(_OVER_S / 2 / np.median(steps[steps > 0])), 1), len(speed) // 2)
        gain = np.roll(speed, -rows) - np.roll(speed, rows)
        span = np.roll(log.time_s, -rows) - np.roll(log.time_s, rows)
        gain[~((span > 0) & (span < 4 * rows * np.median(steps[steps > 0])))] = np.nan
        for name, other in (("longitudinal_g", gain), ("pitch", -gain)):
            if name in has and against(name, other):
                found[name] = "the change of speed"
    return found
