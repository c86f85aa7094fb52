"""Which axis of an accelerometer points ahead, by how each follows the speed."""

import numpy as np

from diffcar.identification.logs.channels import SPEEDS, Log

# Long enough for a phone's GPS, which gives a speed each second.
_OVER_S = 1.0
# A correlation below this may be chance.
_CLEAR = 0.4


def is_crosswise(log: Log) -> bool:
    """Whether its lateral acceleration is the one that changes its speed."""
    speed = log.channels[next(name for name in SPEEDS if name in log.channels)]
    gain = np.full(len(speed), np.nan)
    for rows in log.fragments():
        time, known = log.time_s[rows], ~np.isnan(speed[rows])
        if known.any():
            after, before = (
                np.interp(time + shift, time[known], np.abs(speed[rows][known]))
                for shift in (_OVER_S / 2, -_OVER_S / 2)
            )
            gain[rows] = after - before
    along, across = (_likeness(log.channels[k], gain) for k in ("longitudinal_g", "lateral_g"))
    return across > max(along, _CLEAR)


def _likeness(one: np.ndarray, other: np.ndarray) -> float:
    used = ~np.isnan(one + other)
    if not (used.any() and np.ptp(one[used]) and np.ptp(other[used])):
        return 0.0
    return abs(float(np.corrcoef(one[used], other[used])[0, 1]))
