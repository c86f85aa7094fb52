"""A search by bisection for how far a dial can go, alone, before something happens."""

import dataclasses
from collections.abc import Callable, Sequence

import numpy as np

from diffcar.battery.batched import Only
from diffcar.tuning.perturbation.baseline import Baseline

# Shares of the way to the end of the dial's range. The first gap that crosses is then halved.
_LADDER = (0.04, 0.12, 0.3, 0.6, 1.0)
_HALVINGS = 5
_DIGITS = 4

# From rows of metrics to the event that each shows, or "" for nothing.
EventTest = Callable[[np.ndarray], Sequence[str]]


@dataclasses.dataclass
class Bracket:
    """Two values of a dial between which an event begins, on the way to `end`."""

    path: str
    end: float
    inside: float  # the farthest value measured with nothing happening
    outside: float | None = None  # the nearest with something
    event: str = ""


def find_thresholds(
    baseline: Baseline, paths: Sequence[str], event_in: EventTest, only: Only = None
) -> dict[str, list[Bracket]]:
    """For each dial, the bracket down and the bracket up. Each round runs all of them at once."""
    found = {p: [Bracket(p, end, baseline[p]) for end in baseline.fit_range(p)] for p in paths}
    brackets = [each for pair in found.values() for each in pair if each.end != each.inside]

    def attempt(tries: Sequence[tuple[Bracket, float]]) -> None:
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


def _rounded(value: float, bracket: Bracket) -> float:
    """As it will be printed, so that what is printed was measured."""
    low, high = sorted((bracket.inside, bracket.end))
    return min(max(float(f"{value:.{_DIGITS}g}"), low), high)
