"""What is said of each dial once the search has ended."""

import dataclasses
import math
from collections.abc import Mapping

import numpy as np

from diffcar.car.hardware import MODES
from diffcar.identification import freedom, gears
from diffcar.identification.certainty import COVERAGE, DETERMINED, Evidence
from diffcar.identification.replica import Replica
from diffcar.identification.windows import Windows

UPSHIFT, _FINAL_DRIVE = "gearbox.shift_up_rpm", "gearbox.final_drive"
# A driver who shifts less steadily than this has no one shift point.
_STEADY_SHIFTS = 0.1
# The method's own, as a share: shifts are only known to a tick, and a saved dial has four digits.
_OWN_ERROR = 0.001
# A dial rests on another that could move it by more than this share, and than its own uncertainty.
_LEAST_LEANING = 0.03


@dataclasses.dataclass(frozen=True)
class Estimate:
    before: float
    after: float
    uncertainty: float  # either way, in the dial's unit, with what it takes from `rests_on`
    rests_on: list[str]  # undetermined dials that it makes up for
    at_bound: bool

    @property
    def is_rough(self) -> bool:
        return self.uncertainty > DETERMINED * abs(self.after)


def estimates(
    replica: Replica, point: np.ndarray, evidence: Evidence, free: np.ndarray, unseen: list[int]
) -> dict[str, Estimate]:
    space, count, found = replica.space, replica.dials, {}
    at, errors, leaning = (
        point[:count],
        evidence.errors(free),
        evidence.leaning(free, unseen)[:, :count],
    )
    shares, changed = freedom.shares(space, at), space.changes(at)
    for index in np.flatnonzero(free[:count]):
        path, own = replica.names[index], COVERAGE * errors[index]
        before, after = changed.get(path, [space.given(path)] * 2)
        leaned = leaning[index] > max(own, _LEAST_LEANING / shares[index])
        low, high = space.bounds[path]
        size = max(abs(after), freedom.NEAR_ZERO * (high - low))
        wide = math.hypot(_OWN_ERROR, *np.r_[own, leaning[index]] * shares[index])
        found[path] = Estimate(
            before=before,
            after=after,
            uncertainty=float(size * wide),
            rests_on=[replica.names[other] for other in np.flatnonzero(leaned)],
            at_bound=bool(after and not 0 < at[index] < 1),
        )
    return found


def with_upshift(
    replica: Replica, point: np.ndarray, windows: Windows, found: Mapping[str, Estimate]
) -> tuple[np.ndarray, Estimate | None]:
    """Where the gears are known, the model is put in them. So this dial is read off the log.

    It makes this car shift at the logged speeds, and so is only as sure as its final drive.
    """
    space, feed = replica.space, replica.feed
    dials, ticks = space.dials(point[: replica.dials]), windows.ticks(1, feed.ticks - 1)
    rpm, error = gears.upshift_rpm(feed.line, dials, feed.gears, ticks) or (0, math.inf)
    (low, high), wide = space.bounds[UPSHIFT], math.hypot(COVERAGE * error, _OWN_ERROR * rpm)
    is_automatic = dials["gearbox.mode"] == MODES["automatic"]
    is_geared = _FINAL_DRIVE in found or _FINAL_DRIVE not in space.bounds
    if not (is_automatic and is_geared and wide <= _STEADY_SHIFTS * rpm and low < rpm < high):
        return point, None
    point, drive = point.copy(), found.get(_FINAL_DRIVE)
    point[replica.names.index(UPSHIFT)] = math.log(rpm / low) / math.log(high / low)
    after = float(space.dials(point[: replica.dials])[UPSHIFT])
    wide = math.hypot(wide, rpm * drive.uncertainty / drive.after) if drive else wide
    latest = dials["gearbox.latest_shift_share"] * dials["engine.redline_rpm"]
    rests_on = drive.rests_on if drive else [_FINAL_DRIVE]
    return point, Estimate(space.given(UPSHIFT), after, wide, rests_on, bool(rpm > latest))
