"""A pedal's range: what its sensor reads at rest, and when it is floored.

Motion cannot tell a weak pedal from one that was not pressed far. So the range is read off the
pedal, and whatever else it could be is kept, to count in the uncertainties.
"""

import dataclasses
from collections.abc import Collection

import numpy as np
from scipy.ndimage import median_filter

from diffcar.identification.timeline import Timeline

_OPPOSITES = {"throttle": "brake", "brake": "throttle", "handbrake": "throttle"}
# Readings this near each other are one level. A pedal must stay at a level so long.
NEAR, _DWELL_S = 0.02, 0.2
# Few sensors rest above the first, or are floored below the second. The third is all their scale.
_MOST_REST, _LEAST_FULL, _WHOLE = 0.3, 0.6, 0.995
# A pedal this far above its lowest is pressed.
_PRESSED = 0.1
_NOISES, _RETURNS = 3.0, 3

Stated = Collection[str]  # the ends that the user gave, such as "throttle.rest" or "brake.full"


@dataclasses.dataclass(frozen=True)
class PedalRange:
    """Of one pedal in one log, in shares of the logged scale."""

    rest: float
    full: float
    # What each may be instead. It is the same where there is no doubt.
    other_rest: float
    other_full: float
    play: float  # the sensor's noise about its rest

    def pressed(self, readings: np.ndarray) -> np.ndarray:
        shares = (readings - self.rest) / (self.full - self.rest)
        return np.where(readings <= self.rest + self.play, 0, shares)

    def alternatives(self, pressed: np.ndarray) -> dict[str, np.ndarray]:
        """How far the other ends would move the pedal."""
        span, shorter = self.full - self.rest, min(self.full, self.other_full) - self.rest
        return {
            "rest": abs(self.other_rest - self.rest) / span * (1 - pressed),
            "full": abs(self.other_full - self.full) / shorter * pressed,
        }


def pedal_ranges(timeline: Timeline, stated: Stated) -> list[dict[str, PedalRange]]:
    """For each log. A `stated` end is where the scale has it."""
    found: list[dict[str, PedalRange]] = [{} for _ in range(timeline.log.max() + 1)]
    dwell = max(round(_DWELL_S * timeline.tick_hz), 1)
    for name in (name for name in _OPPOSITES if name in timeline.channels):
        own, other = timeline.get(name), timeline.get(_OPPOSITES[name])
        ticks = [(timeline.log == log) & ~np.isnan(own) for log in range(len(found))]
        logs = {log: at for log, at in enumerate(ticks) if at.any()}
        tops = {log: -_level(-own[at], dwell)[0] for log, at in logs.items()}
        rests = {log: _rest(own[at], other[at], tops[log], dwell) for log, at in logs.items()}
        rests = dict.fromkeys(rests, (0.0, 0.0, 0.0)) if f"{name}.rest" in stated else rests
        for log, (rest, other_rest, play) in rests.items():
            # Logs that rest alike have the same sensor.
            top = max(tops[n] for n in logs if abs(rests[n][0] - rest) < NEAR)
            if f"{name}.full" in stated or not rest + NEAR < top < _WHOLE:
                full, other_full = 1.0, 1.0
            else:
                # A sensor that does not start at 0 has no reason to end at 1.
                full, other_full = (top, 1.0) if rest > NEAR and top > _LEAST_FULL else (1.0, top)
            found[log][name] = PedalRange(rest, full, other_rest, other_full, play)
    return found


def _rest(own: np.ndarray, other: np.ndarray, top: float, dwell: int) -> tuple[float, float, float]:
    """And what else it may be, and its play."""
    low, noise = _level(own, dwell)
    is_usual = low <= _MOST_REST
    if low <= 0 or not (is_usual or top > low + _PRESSED):
        return 0.0, 0.0, 0.0
    # A driver lets go of a pedal to press its opposite.
    is_low, opposed = own < low + NEAR, other > np.nan_to_num(other, nan=1).min() + _PRESSED
    if np.sum(opposed & is_low) >= dwell:
        return low, low * is_usual, _NOISES * noise
    # Failing that, it is likely at rest where it keeps coming back to.
    is_pressed = ~is_low[is_low | (own > low + _PRESSED)]
    returns = np.sum(is_pressed[:-1] & ~is_pressed[1:]) >= _RETURNS
    if returns and is_usual and _LEAST_FULL < top < _WHOLE:
        return low, 0.0, _NOISES * noise
    return 0.0, low * (is_usual or returns), 0.0


def _level(readings: np.ndarray, dwell: int) -> tuple[float, float]:
    """The lowest that the pedal stays at, whatever its glitches, and the noise there."""
    lowest = median_filter(readings, 2 * dwell + 1, mode="nearest").min()
    level = np.median(readings[np.abs(readings - lowest) < NEAR])
    noise = 1.48 * np.median(np.abs(readings[np.abs(readings - level) < NEAR] - level))
    return float(level), float(noise)
