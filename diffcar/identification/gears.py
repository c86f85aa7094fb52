"""Which gear the car was in: as logged, as its rpm shows, or as it would have shifted."""

from collections.abc import Mapping

import jax
import numpy as np
from scipy.ndimage import median_filter

from diffcar.base.safe import all_floats
from diffcar.base.units import RAD_PER_S_PER_RPM
from diffcar.car.hardware import MODES
from diffcar.car.paths import assemble
from diffcar.identification.timeline import Timeline
from diffcar.physics.gearbox import Gearbox

Dials = Mapping[str, np.ndarray]

# Slower than this, the clutch may slip.
_LOCKED_M_PER_S = 5.0
_STEADY_TICKS = 15
# The car's own ratios may all be off by one factor. Errors are natural logarithms.
_FACTORS = np.linspace(-0.5, 0.5, 101)
_NEAR, _FACTOR_PRICE = 0.08, 0.02
_FEWEST_SHIFTS = 4

_gearbox = jax.jit(Gearbox.of)


def shifts(dials: Dials) -> bool:
    return len(dials["gearbox.ratios"]) > 1 and dials["gearbox.mode"] != MODES["direct"]


def known_gears(line: Timeline, dials: Dials) -> np.ndarray:
    """The forward gear at each tick, or 0 where the log does not tell."""
    if not shifts(dials):
        return np.zeros(len(line.log))
    logged, heard = line.get("gear"), ~np.isnan(line.get("rpm"))
    gears = np.where(logged > 0, logged, 0)
    if (heard := heard & np.isnan(logged)).any():
        gears = np.where(heard, _by_engine(line, dials, heard), gears)
    # Through neutral, it is already the next one.
    ahead = _last(gears[::-1] > 0)[::-1]
    return np.where(logged <= 0, np.maximum(gears[::-1][ahead], 1), gears)


def automatic_gears(line: Timeline, dials: Dials, forward: np.ndarray) -> np.ndarray:
    """The gear that the car's own shift points lead to, along the logged speed."""
    box, gears = _gearbox(all_floats(assemble(dials))), np.ones(len(forward))
    begins = np.zeros(len(forward), bool)
    begins[line.fragments[:, 0]] = True
    for up, down in zip(np.array(box.up_m_per_s), np.array(box.down_m_per_s)[1:], strict=False):
        gears += forward[_last((forward >= up) | (forward <= down) | begins)] >= up
    return gears


def upshift_rpm(
    line: Timeline, dials: Dials, gears: np.ndarray, ticks: np.ndarray
) -> tuple[float, float] | None:
    """The median of the rpm that ground speed implies at upshifts in `ticks`, and its error."""
    at = np.flatnonzero((np.diff(gears) == 1) & (gears[:-1] > 0))
    at = at[(at > 0) & np.isin(at, ticks) & ~np.isin(at + 1, line.fragments)]
    forward = line.forward_m_per_s(float(dials["tire.radius_m"]))
    rpm = (forward[at - 1] + forward[at]) / 2 * _per_speed(dials)[gears[at].astype(int) - 1]
    rpm = rpm[rpm > 0] / RAD_PER_S_PER_RPM
    if len(rpm) < _FEWEST_SHIFTS:
        return None
    return float(np.median(rpm)), float(1.25 * np.std(rpm, ddof=1) / np.sqrt(len(rpm)))


def _per_speed(dials: Dials) -> np.ndarray:
    return dials["gearbox.ratios"] * dials["gearbox.final_drive"] / dials["tire.radius_m"]


def _by_engine(line: Timeline, dials: Dials, heard: np.ndarray) -> np.ndarray:
    forward, rpm = line.forward_m_per_s(float(dials["tire.radius_m"])), line.get("rpm")
    locked = heard & (forward > _LOCKED_M_PER_S) & (rpm > 0)
    if not locked.any():
        return np.ones(len(forward))
    off = np.log(rpm[locked] / forward[locked])[:, None] - np.log(_per_speed(dials))
    some = off[:: 1 + len(off) // 2000]
    misses = [np.minimum(np.abs(some - x).min(axis=1), _NEAR).mean() for x in _FACTORS]
    factor = _FACTORS[np.argmin(misses + _FACTOR_PRICE * np.abs(_FACTORS))]
    gears = np.ones(len(forward))
    gears[locked] = 1 + np.abs(off - factor).argmin(axis=1)
    return median_filter(gears, _STEADY_TICKS)


def _last(marked: np.ndarray) -> np.ndarray:
    """For each place, the index of the last mark up to it."""
    return np.maximum.accumulate(np.where(marked, np.arange(len(marked)), 0))
