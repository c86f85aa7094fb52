"""The outer loop of an identification, which decides what is fitted.

It fits the dials, frees the sensors' flaws that show in the log, and puts back the dials that the
log does not determine. Then it fits again, until nothing changes.
"""

from collections.abc import Collection

import numpy as np

from diffcar.identification import priors, road, timing_search
from diffcar.identification.multiple_shooting import GRIP_USED
from diffcar.identification.residuals import Problem
from diffcar.identification.solver import Solver
from diffcar.identification.uncertainty import COVERAGE, DETERMINED, STANDS_OUT, Posterior
from diffcar.identification.windows import Windows

_ROUNDS, _TIMING_ROUNDS = 16, 3
# Gains of the loss that end a descent. A move of one standard error gains a half.
_ROUGH, _SETTLED = 20.0, 2.0
# A long log is first fitted on so many of its windows, and its timings are tried on so many.
_FIRST_WINDOWS, _TIMING_WINDOWS = 32, 400
# Short of its peak, a tire's curve only has the shape that the model gives it.
_NEAR_PEAK, _NEAR_PEAK_S = 0.9, 0.5
_PEAKS = ("tire.longitudinal.peak_grip", "tire.lateral.peak_grip")
# Where an axle drives and turns at once, a peak counts if its direction has this share of the use.
_TAKES_PART = 0.5
_RATES = ("steering.input_rate_per_s", "steering.centering_rate_per_s")
# A dial shows in the log if, all else known, its error would be under this share of its prior.
_FELT = 0.1
# Ground is level if its pitch shows less grade than the first, and its forces less than the second.
_LEVEL_PITCH, _LEVEL_PULL = 0.001, 0.025
_ROLLING = "tire.rolling_resistance"

NO_LIMIT = "the tires never stay near their limit"
NO_INPUT = "the log has the wheels' angle, and no steering input"
NO_TIME = "they act between one row of the log and the next"
NO_EFFECT = "they barely show in the log"
NO_VALUE = "the log pins them loosely, and allows the given value"
NO_GRADE = "a steady grade pulls the same way, and the log cannot tell the two apart"
ASSUMED, LEVEL = "no motion shows it", "the pitch shows level ground"
# Whatever the Hessian says of these, it is not to be believed.
UNOBSERVABLE = (NO_LIMIT, NO_INPUT, NO_TIME, ASSUMED, LEVEL)


class Search:
    """`held` has what stays at its start, by name, with the reason."""

    def __init__(self, problem: Problem, windows: Windows) -> None:
        self._problem, self._windows = problem, windows
        self.point, self.steps = problem.start, 0
        self.held = dict.fromkeys(problem.inputs.wired, NO_INPUT)
        self.held |= {key: NO_EFFECT for key, flaw in problem.flaws.items() if flaw.needs_evidence}
        self.held |= dict.fromkeys(problem.inputs.assumptions, ASSUMED)
        self._plausible = problem.low.copy(), problem.high.copy()
        self._widened = np.zeros(len(problem.names), bool)

    def free(self, but: Collection[str] = ()) -> np.ndarray:
        return np.array([name not in self.held and name not in but for name in self._problem.names])

    def run(self) -> tuple[Posterior, Solver]:
        """What the log says at the point where it ends, and the windows as fitted there."""
        problem, rounds = self._problem, _ROUNDS
        # Free from the start, the torque curve would bend to suit a wrong gearing.
        curve = [name for name in problem.names if name.startswith("engine.torque_curve")]
        # And the road's hills would make up for a shift at the wrong time.
        spreads, problem.inputs.spreads = problem.inputs.spreads, 0 * problem.inputs.spreads
        solver = Solver(problem, self._windows.some(_TIMING_WINDOWS))
        self.point = timing_search.lower_center_of_mass(solver, self.point)
        if len(self._windows) > 1.5 * _FIRST_WINDOWS:
            self._descend(Solver(problem, self._windows.some(_FIRST_WINDOWS)), _ROUGH, curve)
        for _ in range(_TIMING_ROUNDS):
            self._descend(solver, _ROUGH, curve)
            if not self._scan_timings(solver):
                break
        timing_search.choose_time_constant(solver, self.point)
        problem.inputs.spreads = spreads
        if len(self._windows) > _TIMING_WINDOWS:
            solver = Solver(problem, self._windows)
        while True:
            self._descend(solver, _SETTLED)
            everything, rounds = np.ones(len(self.point), bool), rounds - 1
            equations = solver.linearize(self.point, solver.weights(self.point)[0], everything)
            posterior = Posterior(equations, problem.prior, self.point - problem.start)
            # Each of these only asks for a better fit, so one round does for all.
            widened = rounds > _ROUNDS // 2 and (
                self._free_significant(posterior)
                | self._widen_bounds(posterior)
                | solver.update_road_spreads(equations)
            )
            if not rounds or not (
                widened
                or self._hold_level_ground() | self._restore_bounds(posterior)
                or self._hold_undetermined(solver, posterior)
            ):
                return posterior, solver

    def _descend(self, solver: Solver, enough: float, but: Collection[str] = ()) -> None:
        self.point, steps = solver.solve(self.point, self.free(but), enough)
        self.steps += steps

    def _scan_timings(self, solver: Solver) -> bool:
        before, self.point = self.point, timing_search.scan_timings(solver, self.point, self.held)
        for index in np.flatnonzero(self.point != before):
            self.held.pop(self._problem.names[index], None)
        return bool((self.point != before).any())

    def _free_significant(self, posterior: Posterior) -> bool:
        names = self._problem.names
        waiting = [names.index(name) for name, why in self.held.items() if why not in UNOBSERVABLE]
        shown = posterior.significant(self.free(), waiting)
        for index in shown:
            del self.held[names[index]]
        return bool(shown)

    def _widen_bounds(self, posterior: Posterior) -> bool:
        """Let those dials out of their plausible range that the log clearly pulls past it."""
        problem, free = self._problem, self.free()
        past = posterior.newton_step(free) / posterior.errors(free)
        pulled = (self.point <= problem.low) & (past < -STANDS_OUT) & (problem.low > 0)
        pulled |= (self.point >= problem.high) & (past > STANDS_OUT) & (problem.high < 1)
        pulled &= ~self._widened & (np.arange(len(free)) < problem.dials)
        problem.low[pulled], problem.high[pulled] = 0, 1
        self._widened |= pulled
        return bool(pulled.any())

    def _restore_bounds(self, posterior: Posterior) -> bool:
        """Take such dials back, unless the log determines them out there."""
        problem, (low, high) = self._problem, self._plausible
        count, free = problem.dials, self.free()
        at, wide = self.point[:count], COVERAGE * posterior.errors(free)[:count]
        unsure = (wide * priors.shares(problem.space, at) > DETERMINED) | (at <= 0) | (at >= 1)
        back = np.flatnonzero(unsure & ((at < low[:count]) | (at > high[:count])))
        problem.low[back], problem.high[back] = low[back], high[back]
        self.point = np.clip(self.point, problem.low, problem.high)
        return bool(len(back))

    def _grades(self) -> list[str]:
        """The logs' steady grades that are still fitted."""
        flaws = self._problem.flaws.items()
        return [key for key, flaw in flaws if flaw.grade_of is not None and key not in self.held]

    def _hold_level_ground(self) -> bool:
        """A pitch of nothing is level ground, and not a grade that a tilted mount just cancels."""
        problem, sizes = self._problem, self._problem.sizes(self.point)
        if "pitch.offset" not in sizes or problem.inputs.spreads[road.GRADE] > _LEVEL_PITCH:
            return False
        level = [
            key
            for key in self._grades()
            if abs(sizes["pitch.offset"] - sizes[key]) < _LEVEL_PITCH
            if abs(sizes[key]) < _LEVEL_PULL
        ]
        if level:
            self.held |= dict.fromkeys(level, LEVEL)
            self.point = np.where(np.isin(problem.names, [*level, "pitch.offset"]), 0, self.point)
        return bool(level)

    def _hold_undetermined(self, solver: Solver, posterior: Posterior) -> bool:
        problem, found = self._problem, self._unobservable(solver)
        shares = priors.shares(problem.space, self.point[: problem.dials])
        alone = posterior.conditional_errors()
        undone = [problem.names.index(path) for path in found]
        for index in posterior.undetermined(self.free(but=found), shares, undone):
            is_felt = alone[index] < _FELT * problem.prior[index]
            found[problem.names[index]] = NO_VALUE if is_felt else NO_EFFECT
        self.held |= found | ({_ROLLING: NO_GRADE} if _ROLLING in found and self._grades() else {})
        self.point = np.where(self.free(), self.point, problem.start)
        return bool(found)

    def _unobservable(self, solver: Solver) -> dict[str, str]:
        problem, inputs, found = self._problem, self._problem.inputs, {}
        free = set(problem.names) - self.held.keys()
        if free & set(_PEAKS):
            reached = _reached(solver, self.point)
            found |= {path: NO_LIMIT for path in _PEAKS if path in free - reached}
        if (step_s := inputs.timeline.step_s) > 1.5 / inputs.tick_hz:
            dials = problem.space.dials(self.point[: problem.dials])
            found |= {p: NO_TIME for p in free & set(_RATES) if dials[p] * step_s > 1}
        return found


def _reached(solver: Solver, point: np.ndarray) -> set[str]:
    """The peaks that an axle stays near, or would if they went back to their given values."""
    space = solver.problem.space
    dials = space.dials(point[: solver.problem.dials])
    raised = [max(float(dials[path]) / space.given(path), 1) for path in _PEAKS]
    used = solver.outputs(point, GRIP_USED).reshape(len(_PEAKS), 2, -1)
    used = used * np.reshape(raised, (-1, 1, 1))
    both = np.hypot(*used)
    near = ((both >= _NEAR_PEAK) & (used >= _TAKES_PART * both)).any(axis=1)
    seconds = near.sum(axis=1) / solver.problem.inputs.tick_hz
    return {path for path, s in zip(_PEAKS, seconds, strict=True) if s >= _NEAR_PEAK_S}
