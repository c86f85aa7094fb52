"""Seconds until twenty dials, started up to 30% off, are all within 3%: gradients against CMA-ES.

uv run --group bench python -m benchmarks.identify [--cars coupe-tuned ...] [--cma 0.03:16:32 ...]

Both drive the same windows of one noisy log with the same compiled step, on all cores. CMA-ES is
spared the sensors' flaws, and is given each window's best start and each channel's weight.
"""

import argparse
import math
import sys
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

import diffcar
from diffcar.identification.identify import Identification
from diffcar.identification.solver import Solver
from diffcar.runtime import cache
from harness import recordings

TARGET = 10
WITHIN = 0.03


class _Judge:
    def __init__(self, job: Identification, truth: diffcar.Car) -> None:
        self._space, paths = job.problem.space, list(job.problem.space.bounds)
        self._slots = [job.problem.space.all_paths.index(path) for path in paths]
        self._truth = np.array([float(diffcar.get_dial(truth, path)) for path in paths])
        self.point = np.r_[job.problem.space.point(self._truth), np.zeros(len(job.problem.flaws))]

    def error(self, point: np.ndarray) -> float:
        car = self._space.cars(point[None, : len(self._slots)], rounded=False)[0]
        return float(np.abs(car[self._slots] / self._truth - 1).max())


def _ours(job: Identification, judge: _Judge) -> tuple[float, float, float]:
    """When it came within reach for good, when it ended, and its error then."""
    job.problem.wait()
    began, steps, weights = time.perf_counter(), [], Solver.weights

    def recorded(solver: Solver, point: np.ndarray) -> Any:
        steps.append((time.perf_counter() - began, point))
        return weights(solver, point)

    # The search takes new weights at each point that it moves to.
    with mock.patch.object(Solver, "weights", recorded):
        job.run()
    whole, errors = time.perf_counter() - began, [judge.error(point) for _, point in steps]
    first = next((n for n in range(len(steps)) if max(errors[n:]) <= WITHIN), None)
    return math.inf if first is None else steps[first][0], whole, errors[-1]


def _cma(job: Identification, judge: _Judge, setting: str, limit_s: float) -> float:
    """When its mean or its best car first came within reach."""
    with warnings.catch_warnings(action="ignore"):
        import cma

    spread, population, windows = setting.split(":")
    start, dials = job.problem.start, job.problem.dials
    solver = Solver(job.problem, job.fitted.some(int(windows)))
    solver.solve(judge.point, np.arange(len(start)) == len(start) - 1, 1.0)
    weights = solver.weights(judge.point)[0]
    options = {"bounds": [0, 1], "popsize": int(population), "seed": 1, "verbose": -9}
    # It starts with each dial's spread in proportion to that dial's prior.
    options["CMA_stds"] = job.problem.prior[:dials] / job.problem.prior[:dials].mean()
    began = time.perf_counter()
    strategy = cma.CMAEvolutionStrategy(start[:dials], float(spread), options)
    while time.perf_counter() - began < limit_s:
        points = strategy.ask()
        losses = solver.losses([(np.r_[x, start[dials:]], solver.local) for x in points], weights)
        strategy.tell(points, losses.tolist())
        if min(map(judge.error, (strategy.result.xfavorite, points[losses.argmin()]))) <= WITHIN:
            return time.perf_counter() - began
    return math.inf


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cars", nargs="+", default=["coupe-tuned", "hatch-tuned", "pickup-tuned"])
    parser.add_argument("--starts", type=int, default=3)
    parser.add_argument("--log-s", type=float, default=180)
    parser.add_argument("--limit-s", type=float, default=90)
    parser.add_argument("--cma", nargs="+", default=["0.03:16:32"], metavar="SPREAD:SIZE:WINDOWS")
    options = parser.parse_args()
    cache.use_cache()

    rivals = " | ".join(f"CMA-ES {setting}" for setting in options.cma)
    print(f"| Car | Start | Within 3% | Whole run | Largest error | {rivals} | Sooner |")
    print(f"|{'---|' * (6 + len(options.cma))}")
    ratios = []
    for name in options.cars:
        truth = diffcar.load_car(name)
        with tempfile.TemporaryDirectory() as folder:
            columns = recordings.sensed(recordings.record(truth, options.log_s))
            log = diffcar.check_logs(recordings.write_log(Path(folder, "log.csv"), columns)).logs[0]
        for seed in range(options.starts):
            start = recordings.spoiled(truth, seed)
            job = Identification(start, [log], diffcar.World(), free=recordings.DIALS)
            judge = _Judge(job, truth)
            near, whole, error = _ours(job, judge)
            times = [_cma(job, judge, setting, options.limit_s) for setting in options.cma]
            ratios.append(min(*times, options.limit_s) / near)
            cells = [f"{t:.1f} s" if t < math.inf else f"over {options.limit_s:g} s" for t in times]
            cells = [f"{near:.2f} s", f"{whole:.1f} s", f"{error:.1%}", *cells]
            print(f"| {name} | {seed} | {' | '.join(cells)} | {ratios[-1]:.0f} × |", flush=True)
    print(f"Median: {np.median(ratios):.0f} × sooner. Least: {min(ratios):.0f} ×.")
    return int(np.median(ratios) < TARGET)


if __name__ == "__main__":
    sys.exit(main())
