"""How far each dial can move before a green band turns red, or before an idle dial starts to act.

Both are found by bisection, for one dial at a time.
"""

import dataclasses
from collections.abc import Callable, Sequence

import numpy as np

from diffcar.battery.batched import Only
from diffcar.explain.elasticities import Elasticities
from diffcar.tuning import Band, maneuver_of
from diffcar.tuning.perturbation.baseline import Baseline
from diffcar.tuning.perturbation.inactive_dials import why_disabled, why_saturated, why_unreached

# A dial starts to act where it has moved a metric by this much.
_ACTS_PCT = 0.1
# Shares of the way to the end of the dial's range. The first gap that crosses is then halved.
_LADDER = (0.04, 0.12, 0.3, 0.6, 1.0)
_HALVINGS = 5
_DIGITS = 4

# From rows of metrics to the event that each shows, or "" for nothing.
EventTest = Callable[[np.ndarray], Sequence[str]]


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


@dataclasses.dataclass
class _Bracket:
    """Two values of a dial between which an event begins, on the way to `end`."""

    path: str
    end: float
    inside: float  # the farthest value measured with nothing happening
    outside: float | None = None  # the nearest with something
    event: str = ""


def dial_margins(baseline: Baseline, green: Sequence[Band]) -> dict[str, DialMargin]:
    """The tightest first."""
    if not (green := [band for band in green if band.metric not in baseline.estimated]):
        return {}
    columns = [baseline.metrics.index(band.metric) for band in green]
    low, high = np.array([(band.low, band.high) for band in green]).T

    def red(measured: np.ndarray) -> list[str]:
        holds = (low <= measured[:, columns]) & (measured[:, columns] <= high)
        return ["" if row.all() else green[row.argmin()].metric for row in holds]

    paths = [path for path in baseline.paths if not why_disabled(baseline, path)]
    brackets = _find_thresholds(baseline, paths, red, {maneuver_of(band.metric) for band in green})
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


def inert_dials(elasticities: Elasticities) -> dict[str, str]:
    baseline = elasticities.baseline
    disabled = {path: why_disabled(baseline, path) for path in elasticities.idle}
    idle = [path for path, why in disabled.items() if why or elasticities.any_finished]

    def acts(measured: np.ndarray) -> list[str]:
        return ["acts" if moved else "" for moved in elasticities.differs(measured, _ACTS_PCT)]

    def cause(path: str) -> str | None:
        is_unused = path in elasticities.unused
        usual = why_unreached(path) if is_unused else "it hardly acts at this value"
        return why_saturated(baseline, path) or usual

    brackets = _find_thresholds(baseline, [path for path in idle if not disabled[path]], acts)

    def reason(path: str) -> str:
        if baseline.estimated and not any(each.event for each in brackets[path]):
            return "it has no slope here, though a larger change may count in a lap"
        return _reason(cause(path), *brackets[path])

    found = {path: disabled[path] or reason(path) for path in idle}
    return found | dict.fromkeys(baseline.off, "it is off")


def _reason(cause: str | None, down: _Bracket, up: _Bracket) -> str:
    sides = {"below": down, "above": up}
    starts = [f"{side} {each.inside:g}" for side, each in sides.items() if each.event]
    if not starts:
        return cause or "these runs do not use it, anywhere in its fit range"
    return f"{cause or 'these runs do not get to where it matters'}; it acts {' or '.join(starts)}"


def _find_thresholds(
    baseline: Baseline, paths: Sequence[str], event_in: EventTest, only: Only = None
) -> dict[str, list[_Bracket]]:
    """For each dial, the bracket down and the bracket up. Each round runs all of them at once."""
    found = {p: [_Bracket(p, end, baseline[p]) for end in baseline.fit_range(p)] for p in paths}
    brackets = [each for pair in found.values() for each in pair if each.end != each.inside]

    def attempt(tries: Sequence[tuple[_Bracket, float]]) -> None:
        tries = [(bracket, _rounded(value, bracket)) for bracket, value in tries]
        measured = baseline.measure(baseline.copies([{b.path: x} for b, x in tries]), only)
        for (bracket, value), event in zip(tries, event_in(measured), strict=True):
            if event:
                bracket.outside, bracket.event = value, event
            else:
                bracket.inside = value

    for share in _LADDER:
        unbounded = [bracket for bracket in brackets if bracket.outside is None]
        attempt([(b, baseline[b.path] + share * (b.end - baseline[b.path])) for b in unbounded])
    for _ in range(_HALVINGS):
        attempt([(b, (b.inside + b.outside) / 2) for b in brackets if b.outside is not None])
    return found


def _rounded(value: float, bracket: _Bracket) -> float:
    """As it will be printed, so that what is printed was measured."""
    low, high = sorted((bracket.inside, bracket.end))
    return min(max(float(f"{value:.{_DIGITS}g}"), low), high)
