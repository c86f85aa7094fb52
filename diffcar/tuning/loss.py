"""The band loss: how far each metric is from the middle of its band."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from diffcar.tuning.bands import Band, maneuver_of

# An open-ended band has no middle half. Its margin is this share of its one limit.
_OPEN_MARGIN = 0.1
# The loss aims a little inside the middle half, so that it gets there in a finite time.
_AIM_MARGINS = 1.3
# Any finished run beats any unfinished one, whose loss falls with its shortfall.
_UNFINISHED_LOSS = 30.0
_SHORTFALL_SCALE = 0.2
_SHORTFALL_AIM = -0.05


@dataclasses.dataclass(frozen=True)
class Score:
    loss: float
    red: int
    centered: bool  # every metric is in the middle half of its band


@dataclasses.dataclass(frozen=True)
class Rows:
    """The loss near one car, as rows whose values should lie from low to high."""

    columns: np.ndarray  # of the bench
    low: np.ndarray
    high: np.ndarray
    weight: np.ndarray  # of the squared miss

    def miss(self, values: np.ndarray) -> np.ndarray:
        return values - np.clip(values, self.low, self.high)


class Loss:
    """The sum of log(1 + miss²) / 2, with each miss in half band widths.

    A band that is far out of reach then pulls weakly, and does not drag the others out of theirs.
    A `direct` loss counts a run that finished the long way round as unfinished. A maneuver named
    in `upright` needs no band to count as unfinished if the car rolls over, but is never red.
    """

    def __init__(
        self,
        bands: Sequence[Band],
        columns: Sequence[str],
        *,
        direct: bool = False,
        upright: Sequence[str] = (),
    ) -> None:
        self._given = np.arange(len(bands) + len(upright)) < len(bands)
        bands = [*bands, *(Band(metric=f"{name}.rolled", min=-1, max=1) for name in upright)]
        self._metrics = np.array([columns.index(band.metric) for band in bands])
        kind = "detour" if direct else "shortfall"
        shortfalls = [f"{maneuver_of(band.metric)}.{kind}" for band in bands]
        self._shortfalls = np.array([columns.index(name) for name in shortfalls])
        self._low, self._high = np.array([(band.low, band.high) for band in bands], float).T
        width = self._high - self._low
        size = np.minimum(np.abs(self._low), np.abs(self._high))
        self._margin = np.where(np.isfinite(width), width / 4, _OPEN_MARGIN * size)
        self._scale = 2 * np.where(
            self._margin > 0, self._margin, _OPEN_MARGIN * np.maximum(size, 1)
        )

    def score(self, values: np.ndarray) -> Score:
        metrics, finished = values[self._metrics], self._finished(values)
        rows = self.rows(values)
        miss = np.nan_to_num(rows.miss(values[rows.columns]), nan=1e6, posinf=1e6, neginf=-1e6)
        scale = np.where(finished, self._scale, _SHORTFALL_SCALE)
        loss = np.log1p((miss / scale) ** 2) / 2 + _UNFINISHED_LOSS * ~finished
        inside = np.minimum(metrics - self._low, self._high - metrics)
        return Score(
            loss=float(loss.sum()),
            red=int(np.sum(self._given & ~(finished & (inside >= 0)))),
            centered=bool(np.all(finished & (inside >= self._margin))),
        )

    def rows(self, values: np.ndarray) -> Rows:
        """A row per band: its metric, or its maneuver's shortfall while that is unfinished."""
        finished, aim = self._finished(values), _AIM_MARGINS * self._margin
        rows = Rows(
            columns=np.where(finished, self._metrics, self._shortfalls),
            low=np.where(finished, self._low + aim, -np.inf),
            high=np.where(finished, self._high - aim, _SHORTFALL_AIM),
            weight=np.ones(len(finished)),
        )
        scale = np.where(finished, self._scale, _SHORTFALL_SCALE)
        miss = rows.miss(np.nan_to_num(values[rows.columns], posinf=0, neginf=0))
        return dataclasses.replace(rows, weight=1 / (scale**2 + miss**2))

    def _finished(self, values: np.ndarray) -> np.ndarray:
        failure = values[np.where(self._given, self._shortfalls, self._metrics)]
        return (failure <= 0) & np.isfinite(values[self._metrics])
