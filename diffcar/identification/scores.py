"""How well a car predicts windows of a log."""

import dataclasses

import numpy as np

from diffcar.identification import road
from diffcar.identification.loss import LOST
from diffcar.identification.model_inputs import KICKS, Batch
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
    replica, kicks = fitted.replica, _road_ahead(fitted, windows, point)
    batch, line, sizes = Batch(replica.feed, windows), replica.feed.line, replica.sizes(point)
    logged = batch.logged(sizes)
    last, logged = logged[..., :1], np.where(batch.known, logged[..., 1:], np.nan)

    def driven(point: np.ndarray) -> np.ndarray:
        replica.follow(point)
        outputs = replica.outputs(point, batch, kicks)
        misses = replica.misses(point, batch, outputs)
        # A car that has tipped over still has a speed. One that has diverged is charged all of it.
        return np.where(
            misses == LOST,
            np.nan_to_num(replica.sensed(sizes, outputs), posinf=0, neginf=0),
            logged + misses,
        )

    # The road and the sensors' flaws are the log's, so the car as given gets them too.
    given = np.r_[replica.start[: replica.dials], point[replica.dials :]]
    return Prediction(
        channels=replica.channels,
        log=line.log[windows.begins],
        time_s=line.time_s[windows.ticks(1, replica.feed.ticks)],
        logged=logged,
        before=driven(given),
        after=driven(point),
        holding=np.broadcast_to(last, logged.shape),
    )


def _road_ahead(fitted: Solver, windows: Windows, point: np.ndarray) -> np.ndarray:
    """Kicks that keep the grade and bank from just before each window, as far as those last."""
    feed, solver = fitted.replica.feed, Solver(fitted.replica, windows, fitted.prior)
    if feed.spreads[[road.GRADE, road.BANK]].any():
        solver = Solver(fitted.replica, windows.before(feed.ticks), fitted.prior)
        solver.solve(point, np.zeros(len(point), bool), _SETTLED, lambda _: None)
    kicks, ends = np.zeros_like(solver.kicks), _ends(solver)
    begins, means = fitted.windows.begins, fitted.departures().mean(axis=1)
    follows = np.flatnonzero(np.diff(begins) == fitted.windows.lengths[:-1])
    for shape in (shape for shape in (road.GRADE, road.BANK) if feed.spreads[shape]):
        share = road.carried(_ends(fitted)[follows, shape], means[follows + 1, shape])
        kicks[:, len(KICKS) + shape] = share * ends[:, shape] / feed.spreads[shape]
    return kicks


def _ends(solver: Solver) -> np.ndarray:
    return solver.departures()[np.arange(len(solver.windows)), solver.windows.lengths]


def _rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(values**2)))
