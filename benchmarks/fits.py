"""How often, and how soon, each optimizer turns every band green.

python -m benchmarks.fits [--starts 5] [--optimizers gauss-newton adam] [--cars hatch ...]

Each untuned car is fitted by its recipe, and so are starts with every free dial moved by up to 20%.
"Centered" counts those that ended with every metric in the middle half of its band. Steps, seconds
of search, and dials moved are medians.
"""

import argparse

import numpy as np

import diffcar
from diffcar.runtime import cache
from diffcar.tuning.recipes import load_recipe
from harness.sampling import FLEET, as_car, by_recipe, nearby, space_of, valid


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--starts", type=int, default=5)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--optimizers", nargs="+", default=["gauss-newton"])
    parser.add_argument("--cars", nargs="+", default=FLEET)
    options = parser.parse_args()
    cache.use_cache()

    print("| Car | Optimizer | Untuned | Moved starts green | Centered | Steps | Seconds | Dials |")
    print("|---|---|---|---|---|---|---|---|")
    for name in options.cars:
        space = space_of(name, load_recipe(name).options.free)
        rows = valid(space, nearby(space, options.starts, 100 + options.seed))
        starts = [as_car(space, row) for row in rows]
        for optimizer in options.optimizers:
            untuned, *moved = (
                by_recipe(name, car, optimizer=optimizer)
                for car in (diffcar.load_car(name), *starts)
            )
            medians = np.median(
                [(r.iterations, r.seconds, len(r.changed)) for r in (untuned, *moved)], axis=0
            )
            print(
                f"| {name} | {optimizer} | {'green' if untuned.ok else 'RED'} "
                f"| {sum(r.ok for r in moved)} of {len(moved)} | {sum(r.centered for r in moved)} "
                f"| {medians[0]:g} | {medians[1]:.1f} | {medians[2]:g} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
