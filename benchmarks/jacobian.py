"""The time of the battery's whole Jacobian once compiled, and how far its slopes hold.

python -m benchmarks.jacobian [--cars hatch ...]

It exits 1 if a tuned car's Jacobian takes over 2 s.

Beside it is one batched run of the battery for each dial, which gives only one-sided differences.
The last column counts the effects in each metric's top five that predict a real change of 2%.
"""

import argparse
import sys
import timeit

import diffcar
from diffcar.explain.elasticities import Elasticities
from diffcar.runtime import cache
from diffcar.tuning.perturbation.baseline import Baseline
from diffcar.tuning.perturbation.jacobian import jacobian
from harness.sampling import FLEET

ALLOWED_S = 2.0
_TURNS = 3


def _row(name: str) -> float:
    bands = diffcar.load_bands(name)
    baseline = Baseline(diffcar.load_car(f"{name}-tuned"), bands.world, bands.maneuvers)
    ranked = Elasticities(baseline).ranked(at_zero=False)
    top = [effect for effects in ranked.values() for effect in effects[:5]]
    moved = baseline.copies([{}, *({path: 0.99 * baseline[path]} for path in baseline.paths)])
    ours, plain = (
        min(timeit.repeat(work, number=1, repeat=_TURNS))
        for work in (lambda: jacobian(baseline, baseline.paths), lambda: baseline.values(moved))
    )
    size = f"{len(baseline.metrics)} × {len(baseline.paths)}"
    linear = f"{sum(effect.linear for effect in top)} of {len(top)}"
    print(f"| {name} | {size} | {ours:.2f} | {plain:.2f} | {ours / plain:.2f} | {linear} |")
    return ours


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cars", nargs="+", default=FLEET)
    names = parser.parse_args().cars
    cache.use_cache()
    print("| Car | Metrics × dials | Jacobian, s | By differences, s | Ratio | Top five linear |")
    print("|---|---|---|---|---|---|")
    sys.exit(int(max(map(_row, names)) > ALLOWED_S))


if __name__ == "__main__":
    main()
