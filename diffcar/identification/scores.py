"""How well a car predicts windows of a log."""

import dataclasses

import numpy as np

from diffcar.identification import road
from diffcar.identification.loss import DIVERGED
from diffcar.identification.model_inputs import START_SPREADS, WindowBatch
from diffcar.identification.solver import Solver
from diffcar.identification.windows import Windows

_SETTLED = 2.0


@dataclasses.dataclass(frozen=True)
class Score:
    """Of one channel. Errors are root mean squares over whole windows, in SI."""

    before: float  # of the car as given
    after: float
    holding: float  # of guessing that the value at the window's start will last
    size: float  # the root mean square of the channel itself
    peak: float


@dataclasses.dataclass(frozen=True)
class Prediction:
    """Windows by channels by ticks, with NaN where the log has no value."""

    channels: list[str]
    log: np.ndarray  # of each window, by index
    time_s: np.ndarray  # windows by ticks
    logged: np.ndarray
    before: np.ndarray
    after: np.ndarray
    holding: np.ndarray

    def scores(self) -> dict[str, Score]:
        found = {}
        for index, name in enumerate(self.channels):
            known = ~np.isnan(self.holding[:, index] + self.logged[:, index])
            if known.any():
                logged = self.logged[:, index][known].astype(float)
                guesses = (x[:, index][known] for x in (self.before, self.after, self.holding))
                before, after, holding = (_rms(x - logged) for x in guesses)
                found[name] = Score(before, after, holding, _rms(logged), float(abs(logged).max()))
        return found


def predict(fitted: Solver, windows: Windows, point: np.ndarray) -> Prediction:
    """Nothing of a window is used to predict it."""
    problem, local = fitted.problem, _road_ahead(fitted, windows, point)
    batch, timeline = WindowBatch(problem.inputs, windows), problem.inputs.timeline
    sizes = problem.sizes(point)
    logged = batch.logged(sizes)
    last, logged = logged[..., :1], np.where(batch.known, logged[..., 1:], np.nan)

    def driven(point: np.ndarray) -> np.ndarray:
        problem.update_start_gears(point)
        outputs = problem.outputs(point, batch, local)
        residuals = problem.residuals(point, batch, outputs)
        # A car that has tipped over still has a speed. One that has diverged is charged all of it.
        return np.where(
            residuals == DIVERGED,
            np.nan_to_num(problem.sensed(sizes, outputs), posinf=0, neginf=0),
            logged + residuals,
        )

    # The road and the sensors' flaws are the log's, so the car as given gets them too.
    given = np.r_[problem.start[: problem.dials], point[problem.dials :]]
    return Prediction(
        channels=problem.channels,
        log=timeline.log[windows.begins],
        time_s=timeline.time_s[windows.ticks(1, problem.inputs.ticks)],
        logged=logged,
        before=driven(given),
        after=driven(point),
        holding=np.broadcast_to(last, logged.shape),
    )


def _road_ahead(fitted: Solver, windows: Windows, point: np.ndarray) -> np.ndarray:
    """Local unknowns that keep the grade and bank from before each window, as far as they last."""
    inputs, solver = fitted.problem.inputs, Solver(fitted.problem, windows)
    if inputs.spreads[[road.GRADE, road.BANK]].any():
        solver = Solver(fitted.problem, windows.before(inputs.ticks))
        solver.solve(point, np.zeros(len(point), bool), _SETTLED)
    local, ends = np.zeros_like(solver.local), _ends(solver)
    begins, means = fitted.windows.begins, fitted.departures().mean(axis=1)
    follows = np.flatnonzero(np.diff(begins) == fitted.windows.lengths[:-1])
    for shape in (shape for shape in (road.GRADE, road.BANK) if inputs.spreads[shape]):
        share = road.persistence(_ends(fitted)[follows, shape], means[follows + 1, shape])
        local[:, len(START_SPREADS) + shape] = share * ends[:, shape] / inputs.spreads[shape]
    return local


def _ends(solver: Solver) -> np.ndarray:
    return solver.departures()[np.arange(len(solver.windows)), solver.windows.lengths]


def _rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(values**2)))
