"""How metrics differ between two cars."""

import dataclasses
import math

from diffcar.tuning.verdict import Verdict

# Of a metric that starts at 0, in its own unit. Less is rounding error.
_LEAST = 1e-3


@dataclasses.dataclass(frozen=True, kw_only=True)
class Shift:
    metric: str
    before: float | None  # None for a run that did not finish
    after: float | None
    percent: float | None  # None without two values, or from 0
    turns: str | None  # "red" or "green", if its band does

    @property
    def size_pct(self) -> float:
        return math.inf if self.percent is None else abs(self.percent)


def shifts(before: Verdict, after: Verdict, least_pct: float) -> list[Shift]:
    """The metrics that moved this much or changed color, in the battery's order."""
    found = []
    for metric, old in before.metrics.items():
        new, percent = after.metrics[metric], None
        was_red, is_red = metric in before.red, metric in after.red
        turns = None if was_red == is_red else "red" if is_red else "green"
        if old is None or new is None:
            moved = old != new
        elif abs(old) < _LEAST:
            moved = abs(new - old) >= _LEAST
        else:
            percent = 100 * (new - old) / abs(old)
            moved = abs(percent) >= least_pct
        if moved or turns:
            found.append(Shift(metric=metric, before=old, after=new, percent=percent, turns=turns))
    return found
