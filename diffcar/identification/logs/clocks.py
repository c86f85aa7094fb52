"""A log's time, as seconds from its first row."""

import numpy as np

from diffcar.base.errors import InputError

_LONGEST_STEP_S = 2.0
_DAY_S = 86_400


def elapsed_s(raw: np.ndarray, size: float) -> np.ndarray:
    """`size` is that of its unit."""
    time = _past_midnight(_unpacked(raw)) if size == 1 else raw
    steps = np.diff(time) * size
    if len(steps) and np.mean(steps > 0) <= np.mean(steps < 0):
        raise InputError("its time does not rise. Sort the rows by time, or give --rate-hz.")
    if len(steps) and np.mean(steps == 0) > 0.5:
        raise InputError("most rows repeat the time above. Save more decimals, or give --rate-hz.")
    if len(steps) and (step := np.median(steps[steps > 0])) > _LONGEST_STEP_S:
        raise InputError(
            f"its rows are {step:g} s apart, which is too slow for a car. "
            "If the time is in another unit, say so, as in: --column time=:ms."
        )
    return (time - time[0]) * size


def _unpacked(raw: np.ndarray) -> np.ndarray:
    """From HHMMSS.SS, which shows as a leap from 59 to 100. Within a minute it is seconds too."""
    hours, minutes, seconds = raw // 10_000, raw // 100 % 100, raw % 100
    if not np.all((hours >= 0) & (hours < 24) & (minutes < 60) & (seconds < 60)):
        return raw
    time = 3600 * hours + 60 * minutes + seconds
    is_smooth = np.diff(time) % _DAY_S <= _LONGEST_STEP_S
    return time if np.any(is_smooth & (np.diff(raw // 100) != 0)) else raw


def _past_midnight(time: np.ndarray) -> np.ndarray:
    wraps = np.abs(np.diff(time, prepend=time[0]) + _DAY_S) <= _LONGEST_STEP_S
    return time + _DAY_S * np.cumsum(wraps)
