"""The whole of a real `fit`, against the time that CMA-ES takes to find as good a car.

uv run --group bench python -m benchmarks.optimizers [--cars hatch ...] [--cma 0.1:16 ...]

The fit is timed from call to result, with its pruning, its test of robustness and its side effects.
CMA-ES takes the place of that fit's search, so it has the same loss, guards, free dials and
battery, on all cores. It is spared all that the fit does after its search. Compiling is on neither
clock.

A car is "green" when every band is. CMA-ES's is "guarded" when it also breaks no more guards than
the fit's, and "done" when it also has as low a loss, which means bands as well centered. The lead
compares the times until done.

Each class starts from its untuned car, and from cars with each free dial moved by up to 20%. A cell
is a median, in which a failure counts as slower than any success.
"""

import argparse
import contextlib
import dataclasses
import functools
import itertools
import math
import sys
import time
import warnings
from collections.abc import Sequence
from unittest import mock

import numpy as np

import diffcar
from diffcar.tuning.solver.loss import Loss
from diffcar.tuning.solver.search import Progress, Search, Trial
from harness.sampling import FLEET, as_car, by_recipe, nearby, space_of, valid

TARGET = 4
_SETTINGS = ["0.025:16", "0.05:16", "0.1:16"]


@dataclasses.dataclass
class Run:
    """The seconds until each mark, and how many dials had moved by the last."""

    green_s: float = math.inf
    guarded_s: float = math.inf
    end_s: float = math.inf
    dials: float = math.nan


class _Over(Exception):
    pass


def _fit(name: str, car: diffcar.Car) -> tuple[Run, diffcar.FitResult]:
    run, began = Run(), time.perf_counter()

    def on_progress(progress: Progress) -> None:
        if not progress.red:
            run.green_s = min(run.green_s, time.perf_counter() - began)

    result = by_recipe(name, car, on_progress=on_progress)
    run.end_s, run.dials = time.perf_counter() - began, len(result.changed)
    run.guarded_s = run.end_s
    return run, result


def _broken(loss: Loss, trial: Trial) -> int:
    """Guards are counted by name, as a fit's result lists them."""
    goals = zip(loss.goals, loss.holds(trial.values), strict=True)
    return len({goal.name for goal, holds in goals if goal.guard and not holds})


def _cma(name: str, car: diffcar.Car, ours: diffcar.FitResult, setting: str, limit_s: float) -> Run:
    """A generation is one batch. Each restart doubles the population."""
    with warnings.catch_warnings(action="ignore"):
        import cma

    run, (spread, population) = Run(), setting.split(":")

    def judge(loss: Loss, trials: Sequence[Trial], goal: Trial, seconds: float) -> None:
        if seconds > limit_s:
            raise _Over
        for trial in (trial for trial in trials if trial.score.red <= goal.score.red):
            if not trial.score.red:
                run.green_s = min(run.green_s, seconds)
            if _broken(loss, trial) <= _broken(loss, goal):
                run.guarded_s = min(run.guarded_s, seconds)
                if trial.score.centered or trial.score.loss <= goal.score.loss:
                    run.end_s, run.dials = seconds, np.count_nonzero(trial.moves)
                    raise _Over

    def evolve(search: Search, starts: Sequence[Trial], *_: object) -> None:
        fitted = np.array([ours.history[-1].dials[path] for path in search.space.bounds])
        [goal] = search.evaluate(search.space.point(fitted)[None])
        began = time.perf_counter()
        for restart in itertools.count():
            options = {"bounds": [0, 1], "popsize": int(population) << restart, "verbose": -9}
            options["seed"] = 1 + restart
            strategy = cma.CMAEvolutionStrategy(starts[0].point, float(spread), options)
            while not strategy.stop():
                points = strategy.ask()
                trials = search.evaluate(np.array(points))
                judge(search.loss, trials, goal, time.perf_counter() - began)
                strategy.tell(points, [trial.score.loss for trial in trials])

    with mock.patch("diffcar.tuning.fit_job.search_in_stages", evolve), contextlib.suppress(_Over):
        by_recipe(name, car)
    return run


def _cells(runs: Sequence[Run], limit_s: float) -> list[str]:
    def seconds(times: Sequence[float]) -> str:
        median = np.median(times)
        text = f"{median:.2f} s" if np.isfinite(median) else f"over {limit_s:g} s"
        return f"{text}, {np.isfinite(times).sum()} of {len(times)}"

    dials = [run.dials for run in runs if np.isfinite(run.dials)]
    times = zip(*((run.green_s, run.guarded_s, run.end_s) for run in runs), strict=True)
    return [*map(seconds, times), f"{np.median(dials):g}" if dials else ""]


def _row(name: str, races: Sequence[Sequence[Run]], limit_s: float) -> float:
    """Each race is the fit, and then each setting of CMA-ES. The lead is over the best of those."""
    methods = list(zip(*races, strict=True))
    ours, *rivals = (np.median([run.end_s for run in runs]) for runs in methods)
    lead = min(*rivals, limit_s) / ours
    cells = [cell for runs in methods for cell in _cells(runs, limit_s)]
    verdict = f"{'over ' if min(rivals) > limit_s else ''}{lead:.1f} ×"
    print(f"| {name} | {' | '.join(cells)} | {verdict} |", flush=True)
    return lead


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cars", nargs="+", default=FLEET)
    parser.add_argument("--starts", type=int, default=3)
    parser.add_argument("--limit-s", type=float, default=10)
    parser.add_argument("--cma", nargs="+", default=_SETTINGS, metavar="SPREAD:POPULATION")
    options = parser.parse_args()
    diffcar.use_cache()
    row = functools.partial(_row, limit_s=options.limit_s)

    methods = ["fit", *(f"CMA-ES {setting}" for setting in options.cma)]
    columns = [
        f"{method}: {x}" for method in methods for x in ("green", "guarded", "done", "dials")
    ]
    print(f"| Car | {' | '.join(columns)} | Lead |\n|{'---|' * (len(columns) + 2)}")
    everything = []
    for name in options.cars:
        space = space_of(name, diffcar.load_recipe(name).options.free)
        rows = valid(space, nearby(space, options.starts - 1, 100))
        races = []
        for car in (diffcar.load_car(name), *(as_car(space, row) for row in rows)):
            by_recipe(name, car)  # It compiles all that this fit needs.
            ours, result = _fit(name, car)
            races.append(
                [ours, *(_cma(name, car, result, x, options.limit_s) for x in options.cma)]
            )
        everything += races
        row(name, races)
    return int(row("All", everything) < TARGET)


if __name__ == "__main__":
    sys.exit(main())
