"""Autodiff gradients of every metric against central differences, over the log of the free dials.

python -m benchmarks.gradients [--points 5] [--cars hatch ...] [--float32]

It exits 1 unless 9 in 10 pairs of car and metric have a median cosine of 0.99, and the rest of 0.9.

The differences have a step of 0.1%, in float64. A cell is the median cosine over random sets of
dials, within 10% of the untuned and the tuned car in turn. Runs that do not finish are left out,
and so are the counts. A blank is a gradient of zero. Single points can be far worse than the
median, where a step spans an event. A point is good if its cosine is over 0.95 and the norms are
within 25%.
"""

import argparse
import sys
from collections.abc import Mapping

import jax
import numpy as np

import diffcar
from diffcar.battery.batched import BatchedBattery
from diffcar.battery.maneuvers import CORE
from diffcar.runtime import cache
from diffcar.tuning.dial_space import Space
from diffcar.tuning.recipes import load_recipe
from harness.sampling import FLEET, nearby, space_of

# The core is checked at both steps, and the rest at the fine one.
FINE, COARSE = 0.001, 0.02
# Below this, a metric does not move: the car has no wheelspin, or no overshoot.
_FLAT = 1e-6
_SPREAD = 0.1

# By metric, a row per point: the cosine and the norm ratio at each step.
Agreement = dict[str, list[np.ndarray]]


def compare(
    space: Space,
    maneuvers: Mapping[str, diffcar.Maneuver],
    rows: np.ndarray,
) -> Agreement:
    """At each row of dials, for each run that finishes there."""
    battery = BatchedBattery(space.dials_given, diffcar.World(), maneuvers)
    battery.prepare(slopes=True)
    free = np.eye(len(space.vector))[[space.all_paths.index(path) for path in space.bounds]]
    both = np.concatenate([free, -free])
    found: Agreement = {}
    for row, values in zip(rows, battery.values(rows), strict=True):
        exact = battery.slopes(row, free * row)
        fine, coarse = (
            np.subtract(*np.split(battery.values(row * (1 + step * both), only), 2)) / (2 * step)
            for step, only in ((FINE, None), (COARSE, CORE))
        )
        for name, maneuver in maneuvers.items():
            differences = np.array([fine, coarse] if name in CORE else [fine])
            finished = values[battery.columns.index(f"{name}.shortfall")] <= 0
            for key in (key for key, metric in maneuver.metrics.items() if not metric.count):
                column = battery.columns.index(f"{name}.{key}")
                ours, theirs = exact[:, column], differences[..., column]
                points = found.setdefault(f"{name}.{key}", [])
                if finished and np.linalg.norm([ours, theirs[0]]) > _FLAT:
                    points.append(np.array([_agreement(ours, each) for each in theirs]))
    return found


def _agreement(exact: np.ndarray, difference: np.ndarray) -> tuple[float, float]:
    ours, theirs = np.linalg.norm(exact) + 1e-30, np.linalg.norm(difference) + 1e-30
    return float(exact @ difference / (ours * theirs)), float(ours / theirs)


def good_shares(points: list[np.ndarray]) -> np.ndarray:
    """At each step, the share of points with a cosine over 0.95 and a norm within 25%."""
    table = np.array(points)
    return np.mean((table[..., 0] > 0.95) & (np.abs(table[..., 1] - 1) <= 0.25), axis=0)


def median_cosine(points: list[np.ndarray]) -> float:
    """At the first step."""
    return float(np.median(np.array(points)[:, 0, 0]))


def _around(name: str, points: int, seed: int) -> Agreement:
    """Near the untuned car and near the tuned one, in turn."""
    free = load_recipe(name).options.free
    spaces = [space_of(car, free) for car in (name, f"{name}-tuned")]
    rows = [nearby(spaces[i % 2], 1, points * seed + i, _SPREAD) for i in range(points)]
    return compare(spaces[0], diffcar.load_bands(name).maneuvers, np.concatenate(rows))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, default=5)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cars", nargs="+", default=FLEET)
    parser.add_argument("--float32", action="store_true")
    options = parser.parse_args()
    jax.config.update("jax_enable_x64", not options.float32)
    cache.use_cache()

    seeds = {name: len(FLEET) * options.seed + FLEET.index(name) for name in options.cars}
    cars = {name: _around(name, options.points, seed) for name, seed in seeds.items()}
    print(f"| Metric | {' | '.join(cars)} |\n|---|{'---|' * len(cars)}")
    medians, core = [], []
    for metric in cars[options.cars[0]]:
        each = [found[metric] for found in cars.values()]
        cells = [f"{median_cosine(points):.3f}" if points else "" for points in each]
        print(f"| `{metric}` | {' | '.join(cells)} |")
        medians += [median_cosine(points) for points in each if points]
        if metric.partition(".")[0] in CORE:
            core += [point for points in each for point in points]
    share, least = np.mean(np.array(medians) >= 0.99), min(medians)
    print(f"\nOf {len(medians)} pairs, {share:.1%} reach 0.99, and the least is {least:.3f}.")
    fine, coarse = good_shares(core)
    print(f"Of {len(core)} points in the core, {fine:.1%} are good at 0.1%, {coarse:.1%} at 2%.")
    return int(share < 0.9 or least < 0.9)


if __name__ == "__main__":
    sys.exit(main())
