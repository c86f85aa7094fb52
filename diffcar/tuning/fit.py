"""`fit`: dials that put a car in its bands."""

import dataclasses
import functools
import math
import time
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from diffcar.base.errors import InputError
from diffcar.base.safe import all_floats
from diffcar.battery.bench import Bench
from diffcar.car.build import plain_dials
from diffcar.car.model import Car
from diffcar.car.paths import assemble
from diffcar.tuning import gauss_newton
from diffcar.tuning.bands import Bands, maneuver_of
from diffcar.tuning.loss import Loss
from diffcar.tuning.search import Progress, Search, Trial
from diffcar.tuning.space import Free, Space
from diffcar.tuning.tidy import tidy
from diffcar.tuning.verdict import Verdict, read_verdict

DEFAULT_OPTIMIZER = "gauss-newton"
_DIRECT_SHARE = 0.7
# The last sliver of a range may gain too little to be taken.
_AT_BOUND = 0.02

# Searches from a trial, until the steps taken so far reach a count.
Optimize = Callable[[Search, Trial, int], None]


@dataclasses.dataclass(frozen=True, kw_only=True)
class FitResult:
    car: Car  # the best one found, even if the fit failed or was interrupted
    ok: bool  # every band is green
    centered: bool  # and in its middle half
    red: list[str]
    metrics: dict[str, float | None]  # None for a run that did not finish
    changed: dict[str, tuple[float, float]]  # before and after, by path
    at_bound: list[str]  # free dials that ended at an end of their range
    iterations: int
    seconds: float  # compiling apart
    compile_seconds: float
    interrupted: bool


def fit(
    car: Car,
    bands: Bands,
    *,
    optimizer: Any = DEFAULT_OPTIMIZER,
    free: Free | None = None,
    fixed: Collection[str] = (),
    max_steps: int | None = None,
    on_progress: Callable[[Progress], None] | None = None,
) -> FitResult:
    """Move as few dials as little as will put each metric in the middle half of its band.

    `optimizer` is "gauss-newton", an optax optimizer, or the name of one. `free` lists paths, or
    maps them to (low, high) or None; "default" stands for the usual set. `fixed` takes paths out
    of it. Ctrl-C ends the fit early, with its best car.
    """
    return Fit(car, bands, optimizer, free, fixed, max_steps).run(on_progress)


class Fit:
    """A fit whose input has been checked, and that has not run yet."""

    def __init__(
        self,
        car: Car,
        bands: Bands,
        optimizer: Any,
        free: Free | None,
        fixed: Collection[str],
        max_steps: int | None,
    ) -> None:
        if not isinstance(bands, Bands) or not bands.bands:
            raise InputError("there are no bands to fit to. Load some, each with a min or a max.")
        dials = plain_dials(car)
        self._bands = bands
        self.space = Space(dials, free, [fixed] if isinstance(fixed, str) else fixed)
        self._optimize, self._max_steps = _optimizer(optimizer, max_steps)
        self._bench = Bench(dials, bands.world, bands.maneuvers, self.space.dial_names)

    def run(
        self,
        on_progress: Callable[[Progress], None] | None = None,
        on_start: Callable[[Verdict], None] | None = None,
        on_interrupt: Callable[[], None] | None = None,
    ) -> FitResult:
        space, bench, bands = self.space, self._bench, self._bands
        search = Search(space, bench, Loss(bands.bands, bench.columns), on_progress)
        began, compiled, interrupted = time.perf_counter(), None, False
        try:
            bench.compile()
            compiled = time.perf_counter()
            given = bench.values(space.vector[None])[0]
            if on_start:
                on_start(read_verdict(bench, given, bands))
            self._search(search, given)
            tidy(search)
        except KeyboardInterrupt:
            interrupted = True
            if on_interrupt:
                on_interrupt()
        best = search.best or search.attempt(space.start[None])[0]
        compiled = compiled or time.perf_counter()
        verdict = read_verdict(bench, best.values, bands)
        ends = zip(space.bounds, best.point, best.moves, strict=True)
        return FitResult(
            car=all_floats(assemble(space.dials(best.point))),
            ok=verdict.ok,
            centered=best.score.centered,
            red=verdict.red,
            metrics=verdict.metrics,
            changed=space.changes(best.point),
            at_bound=[path for path, at, moved in ends if moved and min(at, 1 - at) < _AT_BOUND],
            iterations=search.steps,
            seconds=time.perf_counter() - compiled,
            compile_seconds=compiled - began,
            interrupted=interrupted,
        )

    def _search(self, search: Search, given: np.ndarray) -> None:
        """Look for a car that finishes the direct way, and rolls over nowhere new.

        Failing that, settle for any that is green.
        """
        bands, columns, lenient = self._bands.bands, self._bench.columns, search.loss
        unbanded = self._bench.maneuvers.keys() - {maneuver_of(band.metric) for band in bands}
        upright = sorted(name for name in unbanded if not given[columns.index(f"{name}.rolled")])
        search.loss = Loss(bands, columns, upright=upright)
        search.guide = Loss(bands, columns, direct=True, upright=upright)
        first = search.attempt(self.space.start[None])[0]
        self._optimize(search, first, math.ceil(self._max_steps * _DIRECT_SHARE))
        if search.best and search.best.score.red:
            search.guide = lenient
            self._optimize(search, search.best, self._max_steps)


def _optimizer(optimizer: Any, max_steps: int | None) -> tuple[Optimize, int]:
    if max_steps is not None and (type(max_steps) is not int or max_steps < 0):
        raise InputError(f"max_steps is {max_steps!r}. Use a whole number, 0 or more.")
    if isinstance(optimizer, str):
        optimizer = optimizer.lower().replace("gauss_", "gauss-")
    if optimizer is None or optimizer == DEFAULT_OPTIMIZER:
        steps = gauss_newton.MAX_STEPS if max_steps is None else max_steps
        return gauss_newton.gauss_newton, steps

    # Late, because importing optax takes longer than some whole fits.
    from diffcar.tuning import descent

    if isinstance(optimizer, str):
        optimizer = descent.named_optimizer(optimizer)
    if not (hasattr(optimizer, "init") and hasattr(optimizer, "update")):
        raise InputError(f"optimizer is {optimizer!r}. Use a name, or one like optax.adam(0.03).")
    steps = descent.MAX_STEPS if max_steps is None else max_steps
    return functools.partial(descent.descend, optimizer), steps
