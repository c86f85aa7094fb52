"""How far a dial can go, alone, before something happens."""

import dataclasses
from collections.abc import Callable, Sequence

import numpy as np

from diffcar.battery.batched import Only
from diffcar.tuning.perturbation.baseline import Baseline

# Shares of the way to the end of the dial's range. The first gap that crosses is then halved.
_LADDER = (0.04, 0.12, 0.3, 0.6, 1.0)
_HALVINGS = 5
_DIGITS = 4

# From rows of metrics to what has happened in each, or "" for nothing.
Crossed = Callable[[np.ndarray], Sequence[str]]


@dataclasses.dataclass
class Ray:
    path: str
    end: float
    inside: float  # the farthest value measured with nothing happening
    outside: float | None = None  # the nearest with something
    what: str = ""


def edges(
    baseline: Baseline, paths: Sequence[str], crossed: Crossed, only: Only = None
) -> dict[str, list[Ray]]:
    """For each dial, the ray down and the ray up. Each round runs all of them at once."""
    found = {p: [Ray(p, end, baseline[p]) for end in baseline.span(p)] for p in paths}
    rays = [ray for pair in found.values() for ray in pair if ray.end != ray.inside]

    def attempt(tries: Sequence[tuple[Ray, float]]) -> None:
        tries = [(ray, _rounded(value, ray)) for ray, value in tries]
        measured = baseline.measure(baseline.copies([{ray.path: x} for ray, x in tries]), only)
        for (ray, value), what in zip(tries, crossed(measured), strict=True):
            if what:
                ray.outside, ray.what = value, what
            else:
                ray.inside = value

    for share in _LADDER:
        open_rays = [ray for ray in rays if ray.outside is None]
        attempt([(r, baseline[r.path] + share * (r.end - baseline[r.path])) for r in open_rays])
    for _ in range(_HALVINGS):
        attempt([(r, (r.inside + r.outside) / 2) for r in rays if r.outside is not None])
    return found


def _rounded(value: float, ray: Ray) -> float:
    """As it will be printed, so that what is printed was measured."""
    low, high = sorted((ray.inside, ray.end))
    return min(max(float(f"{value:.{_DIGITS}g}"), low), high)
