"""The search: it fits, lets in the sensors' flaws that show, and lets go of dials that do not."""

from collections.abc import Collection

import numpy as np

from diffcar.identification import priors, road
from diffcar.identification.multiple_shooting import USED
from diffcar.identification.residuals import WIRED_STEERING, Replica
from diffcar.identification.solver import OnStep, Solver
from diffcar.identification.timing_search import choose_memory, leap, upright
from diffcar.identification.uncertainty import COVERAGE, DETERMINED, STANDS_OUT, Evidence
from diffcar.identification.windows import Windows

_ROUNDS, _LEAPS = 16, 3
# Gains of the loss that end a descent. A move of one standard error gains a half.
_ROUGH, _SETTLED = 20.0, 2.0
# A long log is first fitted on so many of its windows, and its timings are tried on so many.
_FIRST_WINDOWS, _LEAP_WINDOWS = 32, 400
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
# Whatever the curvature says of these, it is not to be believed.
UNSEEN = (NO_LIMIT, NO_INPUT, NO_TIME, ASSUMED, LEVEL)


class Search:
    """`left` holds what stays at its start, by name, with the reason."""

    def __init__(
        self, replica: Replica, windows: Windows, prior: np.ndarray, on_step: OnStep
    ) -> None:
        self._replica, self._windows, self._prior, self._on_step = replica, windows, prior, on_step
        self.point, self.steps = replica.start, 0
        self.left = dict.fromkeys(WIRED_STEERING, NO_INPUT) if replica.feed.wired else {}
        self.left |= {key: NO_EFFECT for key, flaw in replica.flaws.items() if flaw.needs_evidence}
        self.left |= {key: ASSUMED for key, flaw in replica.flaws.items() if flaw.is_assumed}
        self._plausible = replica.low.copy(), replica.high.copy()
        self._released = np.zeros(len(prior), bool)

    def free(self, but: Collection[str] = ()) -> np.ndarray:
        return np.array([name not in self.left and name not in but for name in self._replica.names])

    def run(self) -> tuple[Evidence, Solver]:
        """What the log says at the point where it ends, and the windows as fitted there."""
        replica, rounds = self._replica, _ROUNDS
        # Free from the start, the torque curve would bend to suit a wrong gearing.
        curve = [name for name in replica.names if name.startswith("engine.torque_curve")]
        # And the road's hills would make up for a shift at the wrong time.
        spreads, replica.feed.spreads = replica.feed.spreads, 0 * replica.feed.spreads
        solver = self._solver(_LEAP_WINDOWS)
        self.point = upright(solver, self.point)
        if len(self._windows) > 1.5 * _FIRST_WINDOWS:
            self._descend(self._solver(_FIRST_WINDOWS), _ROUGH, curve)
        for _ in range(_LEAPS):
            self._descend(solver, _ROUGH, curve)
            if not self._leap(solver):
                break
        choose_memory(solver, self.point)
        replica.feed.spreads = spreads
        solver = solver if len(self._windows) <= _LEAP_WINDOWS else self._solver(len(self._windows))
        while True:
            self._descend(solver, _SETTLED)
            everything, rounds = np.ones(len(self.point), bool), rounds - 1
            linear = solver.linear(self.point, solver.weights(self.point)[0], everything)
            evidence = Evidence(linear, self._prior, self.point - replica.start)
            # Each of these only asks for a better fit, so one round does for all.
            widened = rounds > _ROUNDS // 2 and any(
                [self._let_in(evidence), self._release(evidence), solver.survey(linear)]
            )
            if not rounds or not (
                widened or self._level() | self._rein_in(evidence) or self._let_go(solver, evidence)
            ):
                return evidence, solver

    def _solver(self, count: int) -> Solver:
        return Solver(self._replica, self._windows.some(count), self._prior)

    def _descend(self, solver: Solver, enough: float, but: Collection[str] = ()) -> None:
        before = solver.steps
        self.point = solver.solve(self.point, self.free(but), enough, self._on_step)
        self.steps += solver.steps - before

    def _leap(self, solver: Solver) -> bool:
        before, self.point = self.point, leap(solver, self.point, self.left)
        for index in np.flatnonzero(self.point != before):
            self.left.pop(self._replica.names[index], None)
        return bool((self.point != before).any())

    def _let_in(self, evidence: Evidence) -> bool:
        names = self._replica.names
        waiting = [names.index(name) for name, why in self.left.items() if why not in UNSEEN]
        shown = evidence.shown(self.free(), waiting)
        for index in shown:
            del self.left[names[index]]
        return bool(shown)

    def _release(self, evidence: Evidence) -> bool:
        """Let those dials out of their plausible range that the log clearly pulls past it."""
        replica, free = self._replica, self.free()
        past = evidence.step(free) / evidence.errors(free)
        pulled = (self.point <= replica.low) & (past < -STANDS_OUT) & (replica.low > 0)
        pulled |= (self.point >= replica.high) & (past > STANDS_OUT) & (replica.high < 1)
        pulled &= ~self._released & (np.arange(len(free)) < replica.dials)
        replica.low[pulled], replica.high[pulled] = 0, 1
        self._released |= pulled
        return bool(pulled.any())

    def _rein_in(self, evidence: Evidence) -> bool:
        """Take them back, unless the log determines them out there."""
        replica, (low, high) = self._replica, self._plausible
        count, free = replica.dials, self.free()
        at, wide = self.point[:count], COVERAGE * evidence.errors(free)[:count]
        unsure = (wide * priors.shares(replica.space, at) > DETERMINED) | (at <= 0) | (at >= 1)
        back = np.flatnonzero(unsure & ((at < low[:count]) | (at > high[:count])))
        replica.low[back], replica.high[back] = low[back], high[back]
        self.point = np.clip(self.point, replica.low, replica.high)
        return bool(len(back))

    def _grades(self) -> list[str]:
        """The steady ones that are still fitted."""
        flaws = self._replica.flaws.items()
        return [key for key, flaw in flaws if flaw.grade_of is not None and key not in self.left]

    def _level(self) -> bool:
        """A pitch of nothing is level ground, and not a grade that a tilted mount just cancels."""
        replica, sizes = self._replica, self._replica.sizes(self.point)
        if "pitch.offset" not in sizes or replica.feed.spreads[road.GRADE] > _LEVEL_PITCH:
            return False
        level = [
            key
            for key in self._grades()
            if abs(sizes["pitch.offset"] - sizes[key]) < _LEVEL_PITCH
            if abs(sizes[key]) < _LEVEL_PULL
        ]
        if level:
            self.left |= dict.fromkeys(level, LEVEL)
            self.point = np.where(np.isin(replica.names, [*level, "pitch.offset"]), 0, self.point)
        return bool(level)

    def _let_go(self, solver: Solver, evidence: Evidence) -> bool:
        replica, found = self._replica, self._unseen(solver)
        shares, alone = priors.shares(replica.space, self.point[: replica.dials]), evidence.alone()
        undone = [replica.names.index(path) for path in found]
        for index in evidence.loose(self.free(but=found), shares, undone):
            is_felt = alone[index] < _FELT * self._prior[index]
            found[replica.names[index]] = NO_VALUE if is_felt else NO_EFFECT
        self.left |= found | ({_ROLLING: NO_GRADE} if _ROLLING in found and self._grades() else {})
        self.point = np.where(self.free(), self.point, replica.start)
        return bool(found)

    def _unseen(self, solver: Solver) -> dict[str, str]:
        replica, feed, found = self._replica, self._replica.feed, {}
        free = set(replica.names) - self.left.keys()
        if free & set(_PEAKS):
            reached = _reached(solver, self.point)
            found |= {path: NO_LIMIT for path in _PEAKS if path in free - reached}
        if feed.line.step_s > 1.5 / feed.tick_hz:
            dials = replica.space.dials(self.point[: replica.dials])
            found |= {p: NO_TIME for p in free & set(_RATES) if dials[p] * feed.line.step_s > 1}
        return found


def _reached(solver: Solver, point: np.ndarray) -> set[str]:
    """The peaks that an axle stays near, or would if they went back to their given values."""
    space = solver.replica.space
    dials = space.dials(point[: solver.replica.dials])
    raised = [max(float(dials[path]) / space.given(path), 1) for path in _PEAKS]
    used = solver.outputs(point, USED).reshape(len(_PEAKS), 2, -1) * np.reshape(raised, (-1, 1, 1))
    both = np.hypot(*used)
    near = ((both >= _NEAR_PEAK) & (used >= _TAKES_PART * both)).any(axis=1)
    seconds = near.sum(axis=1) / solver.replica.feed.tick_hz
    return {path for path, s in zip(_PEAKS, seconds, strict=True) if s >= _NEAR_PEAK_S}
