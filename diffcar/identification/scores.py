"""How well a car predicts windows of a log."""

import dataclasses

import numpy as np

from diffcar.identification.solver import Solver


@dataclasses.dataclass(frozen=True)
class Score:
    """Of one channel. Errors are root mean squares over whole windows, in SI."""

    before: float  # of the car as given
    after: float
    holding: float  # of guessing that the value at the window's start will last
    size: float  # the root mean square of the channel itself
    peak: float


@dataclasses.dataclass(frozen=True)
class Replay:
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
                sizes = (_rms(values) for values in (*(x - logged for x in guesses), logged))
                found[name] = Score(*sizes, float(np.abs(logged).max()))
        return found


def replay(solver: Solver, point: np.ndarray) -> Replay:
    replica, windows = solver.replica, solver.windows
    logged = np.where(solver.known, solver.logged, np.nan)

    def driven(point: np.ndarray) -> np.ndarray:
        replica.follow(point)
        return logged + solver.misses(point)

    last = np.stack([replica.line.channels[k][windows.begins] for k in replica.channels], axis=1)
    # The sensors' flaws are the log's, so the car as given gets them too.
    given = np.r_[replica.start[: replica.dials], point[replica.dials :]]
    return Replay(
        channels=replica.channels,
        log=replica.line.log[windows.begins],
        time_s=replica.line.time_s[windows.ticks(1, replica.ticks)],
        logged=logged,
        before=driven(given),
        after=driven(point),
        holding=np.broadcast_to(last[..., None], logged.shape),
    )


def _rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(values**2)))
