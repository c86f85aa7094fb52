"""Each dial's value and uncertainty, and each log's road, once the search has ended."""

import dataclasses
import math
from collections.abc import Mapping

import numpy as np

from diffcar.car.hardware import MODES
from diffcar.identification import priors
from diffcar.identification.gears import UPSHIFT, upshift_rpm
from diffcar.identification.residuals import Problem
from diffcar.identification.search import ASSUMED, LEVEL, UNOBSERVABLE
from diffcar.identification.solver import Solver
from diffcar.identification.uncertainty import COVERAGE, DETERMINED, Posterior
from diffcar.identification.windows import Windows

_FINAL_DRIVE = "gearbox.final_drive"
_SHIFT = "gearbox.shift_time_s"
_STRENGTHS = {
    "throttle.full": "engine.peak_torque_nm",
    "brake.full": "brakes.torque_nm",
    "handbrake.full": "brakes.handbrake_nm",
}
# A driver who shifts less steadily than this has no one shift point.
_STEADY_SHIFTS = 0.1
# The method's own, as a share: shifts are only known to a tick, and a saved dial has four digits.
_OWN_ERROR = 0.001
# A dial rests on another that could move it by more than this share, and than its own uncertainty.
_LEAST_FROM_HELD = 0.03
# The same for an assumption, whose effect is large enough to bend, and so is only estimated.
_LEAST_ASSUMED = 0.01


@dataclasses.dataclass(frozen=True)
class Estimate:
    before: float
    after: float
    uncertainty: float  # either way, in the dial's unit, with what it takes from the next two
    rests_on: list[str]  # undetermined dials that it makes up for
    assumes: list[str]  # what no motion shows of the inputs, such as "throttle.full"
    at_bound: bool

    @property
    def is_rough(self) -> bool:
        is_wide = self.uncertainty > DETERMINED * abs(self.after)
        return self.at_bound or bool(self.assumes) or is_wide


@dataclasses.dataclass(frozen=True)
class Road:
    """Of one log, as rises over runs."""

    grade: float  # the mean, along the car's path
    uncertainty: float
    varies: float  # the root mean square about that mean


class ErrorBudget:
    """Each free coordinate's uncertainty: √(own² + Σ from_held²) + shortfall.

    `own` is two standard errors, and `from_held` is what each coordinate that was held adds.
    """

    def __init__(self, problem: Problem, posterior: Posterior, held: Mapping[str, str]) -> None:
        # A flaw that did not stand out may still be there, so it counts in an uncertainty.
        moved = [path for path in problem.space.bounds if path not in held]
        moved += [key for key in problem.flaws if held.get(key) not in (ASSUMED, LEVEL)]
        free = np.isin(problem.names, moved)
        hidden = [n for n, name in enumerate(problem.names) if held.get(name) in UNOBSERVABLE]
        # Beside a strength that stays as given, how far its pedal goes adds no error.
        known = [key for key, path in _STRENGTHS.items() if path not in moved]
        assumed = [held.get(key) == ASSUMED and key not in known for key in problem.flaws]
        off = np.r_[posterior.prior[: problem.dials], assumed]
        self.free, self.from_held = free, posterior.errors_from_held(free, off, hidden)
        self.own = COVERAGE * posterior.errors(free)
        # The answer may be short of the best: at a bound, or for want of a flaw that is faint.
        self._shortfall = np.abs(posterior.newton_step(free))

    def total(self, index: int) -> float:
        return math.hypot(self.own[index], *self.from_held[index]) + float(self._shortfall[index])


def roads(solver: Solver, point: np.ndarray, errors: ErrorBudget) -> dict[int, Road]:
    """By log, unless the grade was given."""
    problem, found = solver.problem, {}
    logs, sizes = problem.inputs.timeline.log[solver.windows.begins], problem.sizes(point)
    grades = solver.departures()[np.arange(len(logs)), solver.windows.lengths // 2, 0]
    for key, flaw in problem.flaws.items():
        if flaw.grade_of is not None and len(own := grades[logs == flaw.grade_of]):
            index = problem.names.index(key)
            wide = flaw.usual * errors.total(index) if errors.free[index] else 0.0
            found[flaw.grade_of] = Road(sizes[key] + float(own.mean()), wide, float(own.std()))
    return found


def estimates(problem: Problem, point: np.ndarray, errors: ErrorBudget) -> dict[str, Estimate]:
    space, count, found = problem.space, problem.dials, {}
    at, free = point[:count], errors.free
    shares, changed = priors.shares(space, at), space.changes(at)
    # A shift is only known to have begun between two rows, and is taken to be half a tick in.
    half_tick_s = 0.5 / problem.inputs.tick_hz
    blur_s = max(problem.inputs.timeline.step_s - half_tick_s, half_tick_s) / 2
    for index in np.flatnonzero(free[:count]).tolist():
        path, own = problem.names[index], errors.own[index]
        before, after = changed.get(path, [space.given(path)] * 2)
        from_held = errors.from_held[index]
        leaned = np.flatnonzero(from_held > max(own, _LEAST_FROM_HELD / shares[index]))
        swayed = np.flatnonzero(from_held > max(own, _LEAST_ASSUMED / shares[index]))
        low, high = space.bounds[path]
        size = max(abs(after), priors.NEAR_ZERO * (high - low))
        wide = math.hypot(_OWN_ERROR, errors.total(index) * shares[index])
        found[path] = Estimate(
            before=before,
            after=after,
            uncertainty=math.hypot(size * wide, blur_s * (path == _SHIFT)),
            rests_on=[problem.names[other] for other in leaned if other < count],
            assumes=[k for n in swayed if (k := problem.names[n]) in problem.inputs.assumptions],
            at_bound=bool(after and not problem.low[index] < at[index] < problem.high[index]),
        )
    return found


def with_upshift(
    problem: Problem, point: np.ndarray, windows: Windows, found: Mapping[str, Estimate]
) -> tuple[np.ndarray, Estimate | None]:
    """Where the gears are known, the model is put in them. So this dial is read off the log.

    It makes this car shift at the logged speeds, and so is only as sure as its final drive.
    """
    space, inputs = problem.space, problem.inputs
    dials, ticks = space.dials(point[: problem.dials]), windows.ticks(1, inputs.ticks - 1)
    read = upshift_rpm(inputs.timeline, dials, inputs.gears, inputs.pedals[:, 0], ticks)
    rpm, error = read or (0, math.inf)
    (low, high), wide = space.bounds[UPSHIFT], math.hypot(COVERAGE * error, _OWN_ERROR * rpm)
    is_automatic = dials["gearbox.mode"] == MODES["automatic"]
    is_geared = _FINAL_DRIVE in found or _FINAL_DRIVE not in space.bounds
    if not (is_automatic and is_geared and wide <= _STEADY_SHIFTS * rpm and low < rpm < high):
        return point, None
    point, drive = point.copy(), found.get(_FINAL_DRIVE)
    point[problem.names.index(UPSHIFT)] = math.log(rpm / low) / math.log(high / low)
    after = float(space.dials(point[: problem.dials])[UPSHIFT])
    wide = math.hypot(wide, rpm * drive.uncertainty / drive.after) if drive else wide
    latest = dials["gearbox.latest_shift_share"] * dials["engine.redline_rpm"]
    leans = (drive.rests_on, drive.assumes) if drive else ([_FINAL_DRIVE], [])
    return point, Estimate(space.given(UPSHIFT), after, wide, *leans, bool(rpm > latest))
