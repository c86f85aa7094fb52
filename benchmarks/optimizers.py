"""Seconds until every metric is in the middle half of its band: gradients against CMA-ES.

uv run --group bench python -m benchmarks.optimizers [--cars hatch ...] [--cma 0.1:16 ...]

All share the loss, the free dials, the starts and the compiled battery on all cores, and restart
when stuck. The clock stops at the first centered car that a method tries.
"""

import argparse
import contextlib
import functools
import math
import sys
import time
import warnings
from collections.abc import Callable, Collection

import numpy as np

import diffcar
from diffcar.battery.batched import BatchedBattery
from diffcar.car.build import plain_dials
from diffcar.runtime import cache
from diffcar.tuning.bands import maneuver_of
from diffcar.tuning.dial_space import Space
from diffcar.tuning.recipes import load_recipe
from diffcar.tuning.solver import optax_descent
from diffcar.tuning.solver.evaluator import Condition, Evaluator
from diffcar.tuning.solver.gauss_newton import gauss_newton
from diffcar.tuning.solver.goals import band_goals
from diffcar.tuning.solver.loss import Loss
from diffcar.tuning.solver.search import Search, Trial
from diffcar.tuning.verdict import absolute
from harness.sampling import FLEET, as_car, nearby, space_of, valid

TARGET = 4
DIFFERENCES = "By differences"
_STEP = 0.01
_ENDLESS = 10**6
Method = Callable[[Search, list[Trial]], None]


class _Over(Exception):
    pass


class _Timed(Search):
    def __init__(self, evaluator: Evaluator, loss: Loss, limit_s: float) -> None:
        super().__init__(evaluator, loss)
        self.began, self.limit_s, self.seconds = time.perf_counter(), limit_s, math.inf

    def evaluate(self, points: np.ndarray) -> list[Trial]:
        trials, seconds = super().evaluate(points), time.perf_counter() - self.began
        if seconds > self.limit_s:
            raise _Over
        if any(trial.score.centered for trial in trials):
            self.seconds = seconds
            raise _Over
        return trials


class _ByDifferences(Evaluator):
    def slopes(self, cars: np.ndarray, directions: np.ndarray, only: Collection[str]) -> np.ndarray:
        pairs = zip(cars, directions, strict=True)
        found = np.array([self.values(np.vstack([x, x + _STEP * dx]), only) for x, dx in pairs])
        with np.errstate(invalid="ignore"):
            slopes = (found[:, 1:] - found[:, :1]).swapaxes(1, 2) / _STEP
        return np.where(np.isfinite(slopes), slopes, 0.0)


def _restarted(method: Method, search: Search, starts: list[Trial]) -> None:
    random = np.random.default_rng(0)
    while True:
        method(search, starts)
        kicked = search.evaluate(
            search.best.point + random.normal(0, 0.1, (16, len(starts[0].point)))
        )
        starts = [min(kicked, key=lambda trial: trial.score.loss)]


def _cma(spread: float, population: int, search: Search, start: list[Trial]) -> None:
    """A generation is one batch. Each restart doubles the population."""
    with warnings.catch_warnings(action="ignore"):
        import cma

    for restart in range(_ENDLESS):
        options = {"bounds": [0, 1], "popsize": population << restart, "seed": 1 + restart}
        strategy = cma.CMAEvolutionStrategy(start[0].point, spread, options | {"verbose": -9})
        while not strategy.stop():
            points = strategy.ask()
            strategy.tell(points, [trial.score.loss for trial in search.evaluate(np.array(points))])


def _race(name: str, car: diffcar.Car, label: str, method: Method, limit_s: float) -> float:
    dials, bands = plain_dials(car), absolute(diffcar.load_bands(name))
    banded = {maneuver_of(band.metric) for band in bands.bands}
    battery = BatchedBattery(
        dials, bands.world, {k: m for k, m in bands.maneuvers.items() if k in banded}
    )
    battery.prepare()
    battery.prepare(battery.on_plain_ground(), slopes=True)
    for slopes in (False, True):
        battery.wait(slopes=slopes)
    space = Space(dials, load_recipe(name).options.free, settings=battery.extras)
    evaluator = (_ByDifferences if label == DIFFERENCES else Evaluator)(
        space, battery, [Condition()]
    )
    search = _Timed(evaluator, Loss(band_goals(evaluator, bands.bands)), limit_s)
    with contextlib.suppress(_Over):
        method(search, search.evaluate(space.start[None]))
    return search.seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cars", nargs="+", default=FLEET)
    parser.add_argument("--starts", type=int, default=3)
    parser.add_argument("--limit-s", type=float, default=10)
    parser.add_argument("--cma", nargs="+", default=["0.1:16"], metavar="SPREAD:POPULATION")
    options = parser.parse_args()
    cache.use_cache()

    # `fit` also puts a price on each dial that moves, and may stop at a green car.
    thrifty = functools.partial(gauss_newton, max_steps=_ENDLESS)
    newton = functools.partial(thrifty, price=0.0)
    adam = functools.partial(
        optax_descent.descend, optax_descent.named_optimizer("adam"), steps=_ENDLESS
    )
    ours = {
        "Gauss-Newton": newton,
        "With `fit`'s price": thrifty,
        DIFFERENCES: newton,
        "Adam": adam,
    }
    methods: dict[str, Method] = {k: functools.partial(_restarted, m) for k, m in ours.items()}
    for setting in options.cma:
        spread, population = setting.split(":")
        methods[f"CMA-ES {setting}"] = functools.partial(_cma, float(spread), int(population))
    # So that no import or first call is on the clock.
    for label, method in methods.items():
        _race(options.cars[0], diffcar.load_car(options.cars[0]), label, method, 1)

    print(f"| Car | {' | '.join(methods)} | Sooner than CMA-ES |\n|{'---|' * (len(methods) + 2)}")
    everything = []
    for name in options.cars:
        space = space_of(name, load_recipe(name).options.free)
        rows = valid(space, nearby(space, options.starts - 1, 100))
        cars = [diffcar.load_car(name), *(as_car(space, row) for row in rows)]
        times = [[_race(name, car, *m, options.limit_s) for m in methods.items()] for car in cars]
        everything += times
        _row(name, np.array(times), options.limit_s)
    return int(_row("All", np.array(everything), options.limit_s) < TARGET)


def _row(name: str, times: np.ndarray, limit_s: float) -> float:
    """Medians, in which a failure counts as slower than any success."""
    medians, cells = np.median(times, axis=0), []
    for median, own in zip(medians, times.T, strict=True):
        seconds = f"{median:.2f} s" if np.isfinite(median) else f"over {limit_s:g} s"
        cells.append(f"{seconds}, {np.isfinite(own).sum()} of {len(own)}")
    rival = medians[4:].min()
    ratio = min(rival, limit_s) / medians[0]
    verdict = f"{'over ' if rival > limit_s else ''}{ratio:.1f} ×" if ratio else ""
    print(f"| {name} | {' | '.join(cells)} | {verdict} |", flush=True)
    return ratio


if __name__ == "__main__":
    sys.exit(main())
