"""Autodiff gradients of every metric against central differences, over the log of the free dials.

python -m benchmarks.gradients [--points 25] [--anywhere] [--float32]
"""

import argparse
import collections
import dataclasses

import jax
import numpy as np

import diffcar
from benchmarks.sampling import CLASSES, anywhere, nearby, space_of
from diffcar.battery.bench import Bench
from diffcar.car.paths import from_vector
from diffcar.runtime import cache

STEPS = (0.001, 0.02)
# Below this, a metric does not move: the car has no wheelspin, or no overshoot.
_FLAT = 1e-6

# By metric, a row per point: the cosine and the norm ratio at each step.
Agreement = dict[str, list[np.ndarray]]


def compare(name: str, rows: np.ndarray, assist: str = "usual") -> Agreement:
    space, bands = space_of(name), diffcar.load_bands(name)
    maneuvers = dict(bands.maneuvers)
    maneuvers["launch"] = dataclasses.replace(maneuvers["launch"], assist=assist)
    bench = Bench(from_vector(space.vector, space.shapes), bands.world, maneuvers)
    free = np.eye(len(space.vector))[[space.all_paths.index(path) for path in space.bounds]]
    metrics = [f"{key}.{metric}" for key, m in maneuvers.items() for metric in m.metrics]
    found: Agreement = {metric: [] for metric in metrics}
    for row in rows:
        exact = bench.slopes(row, free * row)
        differences = [
            (bench.values(row * (1 + step * free)) - bench.values(row * (1 - step * free)))
            / (2 * step)
            for step in STEPS
        ]
        for metric in metrics:
            column = bench.columns.index(metric)
            if np.linalg.norm([exact[:, column], differences[0][:, column]]) > _FLAT:
                found[metric].append(
                    np.array([_agreement(exact[:, column], d[:, column]) for d in differences])
                )
    return found


def _agreement(exact: np.ndarray, difference: np.ndarray) -> tuple[float, float]:
    ours, theirs = np.linalg.norm(exact) + 1e-30, np.linalg.norm(difference) + 1e-30
    return float(exact @ difference / (ours * theirs)), float(ours / theirs)


def good_shares(points: list[np.ndarray]) -> np.ndarray:
    """At each step, the share of points with a cosine over 0.95 and a norm within 25%."""
    table = np.array(points)
    return np.mean((table[..., 0] > 0.95) & (np.abs(table[..., 1] - 1) <= 0.25), axis=0)


def median_cosines(points: list[np.ndarray]) -> np.ndarray:
    return np.median(np.array(points)[..., 0], axis=0)


def _line(label: str, by_car: dict[str, list[np.ndarray]]) -> str:
    points = [point for found in by_car.values() for point in found]
    if not points:
        return f"| {label} | 0 | | | | |"
    worst = np.min([median_cosines(found) for found in by_car.values() if found], axis=0)
    cells = [*(f"{x:.4f}" for x in worst), *(f"{x:.1%}" for x in good_shares(points))]
    return f"| {label} | {len(points)} | {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, default=25)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--anywhere", action="store_true", help="the whole fit bounds, not ±20%%")
    parser.add_argument("--float32", action="store_true")
    options = parser.parse_args()
    jax.config.update("jax_enable_x64", not options.float32)
    cache.use_folder(cache.default_folder())

    table: dict[str, dict[str, list[np.ndarray]]] = collections.defaultdict(dict)
    sample = anywhere if options.anywhere else nearby
    for index, name in enumerate(CLASSES):
        rows = sample(space_of(name), options.points, 4 * options.seed + index)
        for metric, points in compare(name, rows).items():
            table[metric][name] = points
        # Traction control leaves no wheelspin to differentiate.
        table["launch.wheelspin_s on Sim"][name] = compare(name, rows, "sim")["launch.wheelspin_s"]

    print("| Metric | Points | Worst car's median cosine, 0.1% | 2% | Good at 0.1% | at 2% |")
    print("|---|---|---|---|---|---|")
    for metric in sorted(table):
        print(_line(f"`{metric}`", table[metric]))
    print(_line("All", {c: [p for m in table.values() for p in m[c]] for c in CLASSES}))


if __name__ == "__main__":
    main()
