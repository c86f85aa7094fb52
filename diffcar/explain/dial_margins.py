"""How far each dial can move before a green band turns red."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from diffcar.explain.line_search import find_thresholds
from diffcar.tuning.bands import Band, maneuver_of
from diffcar.tuning.perturbation.baseline import Baseline
from diffcar.tuning.perturbation.inactive_dials import why_disabled


@dataclasses.dataclass(frozen=True, kw_only=True)
class DialMargin:
    """The values of one dial at which every green band stays green."""

    value: float
    low: float  # the farthest values measured to be green
    high: float
    red_below: str | None  # the band that goes next; None at the end of the fit range
    red_above: str | None

    @property
    def tightest(self) -> float:
        """The smaller move that turns a band red, as a share of the value."""
        ends = (self.low, self.red_below), (self.high, self.red_above)
        moves = [abs(end - self.value) for end, band in ends if band]
        return min(moves) / abs(self.value) if moves and self.value else np.inf


def dial_margins(baseline: Baseline, green: Sequence[Band]) -> dict[str, DialMargin]:
    """The tightest first."""
    if not green:
        return {}
    columns = [baseline.metrics.index(band.metric) for band in green]
    low, high = np.array([(band.low, band.high) for band in green]).T

    def red(measured: np.ndarray) -> list[str]:
        holds = (low <= measured[:, columns]) & (measured[:, columns] <= high)
        return ["" if row.all() else green[row.argmin()].metric for row in holds]

    paths = [path for path in baseline.paths if not why_disabled(baseline, path)]
    brackets = find_thresholds(baseline, paths, red, {maneuver_of(band.metric) for band in green})
    found = {
        path: DialMargin(
            value=baseline[path],
            low=down.inside,
            high=up.inside,
            red_below=down.event or None,
            red_above=up.event or None,
        )
        for path, (down, up) in brackets.items()
    }
    return dict(sorted(found.items(), key=lambda item: item[1].tightest))
