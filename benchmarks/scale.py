"""How time and memory grow with cores, cars, ticks, the map, a sweep and a gradient's length.

python -m benchmarks.scale [--variants 100000]
"""

import argparse
import json
import os
import sys
import tempfile
import time
from collections.abc import Callable

from harness.child import python

SHARE_OF_CORES, MOST_GROWTH, MOST_GRADIENT_MB = 0.85, 11, 2000
# A tenth more, for the allocator's whims.
_FLAT = 1.1
_TURNS = 15


def _best(*runs: Callable[[], float]) -> list[float]:
    """In turns, so that a busy moment slows each alike."""
    return [*map(min, zip(*([run() for run in runs] for _ in range(_TURNS)), strict=True))]


def _pinned(cores: set[int]) -> None:
    """Every thread of this process."""
    for thread in os.listdir("/proc/self/task"):
        os.sched_setaffinity(int(thread), cores)


def _over_cores() -> list[tuple[str, float, float]]:
    import diffcar
    from benchmarks.speed import LEVEL, TICKS, batch
    from diffcar.battery.batched import BatchedBattery
    from diffcar.battery.maneuvers import CORE
    from diffcar.battery.measure import select
    from harness.sampling import nearby, space_of

    every, space = os.sched_getaffinity(0), space_of("hatch")
    battery = BatchedBattery(space.dials_given, diffcar.World(), select(list(CORE)))
    rows = nearby(space, 256 * len(every), 0)

    def measured() -> tuple[float]:
        began = time.perf_counter()
        battery.values(rows)
        return (time.perf_counter() - began,)

    def on(cores: set[int], make: Callable[[], Callable]) -> Callable[[], float]:
        _pinned(cores)
        run = make()
        return lambda: _pinned(cores) or run()[0]

    works = {
        "`jax.vmap` of `rollout`": lambda: batch(LEVEL, 2048 * len(every), TICKS),
        "The core battery": lambda: measured,
    }
    return [(k, *_best(on({min(every)}, make), on(every, make))) for k, make in works.items()]


def _over_size() -> list[tuple[str, float, float]]:
    from benchmarks.speed import LEVEL, TICKS, batch, rough

    pairs = {
        "Cars, from 1,024": [(LEVEL, count, TICKS) for count in (1024, 10_240)],
        "Ticks, from 240": [(LEVEL, 1024, ticks) for ticks in (TICKS, 10 * TICKS)],
        "Map area, from 1 km²": [(rough(side), 1024, TICKS) for side in (1000, 3163)],
    }
    runs = {name: [batch(*case) for case in pair] for name, pair in pairs.items()}
    return [(k, *_best(*(lambda r=r: r()[0] for r in pair))) for k, pair in runs.items()]


def _long_gradient() -> None:
    import jax
    import numpy as np

    import diffcar

    world, inputs = diffcar.World(), diffcar.Inputs(throttle=0.4, steer=0.1)

    def mean_speed(car: diffcar.Car) -> jax.Array:
        trace = diffcar.rollout(car, world, diffcar.spawn(car, world), inputs, 600 * 50)[1]
        return trace["speed_m_per_s"].mean()

    slopes = jax.jit(jax.grad(mean_speed))(diffcar.load_car("hatch"))
    if all(np.isfinite(x).all() for x in jax.tree.leaves(slopes)):
        print(diffcar.get_dial(slopes, "engine.peak_torque_nm"))


def _memory(variants: int) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        command = ["-m", "diffcar", "sweep", "hatch", "--only", "core", "--json", "--replace"]
        command += ["--out", f"{folder}/sweep.csv", "--sobol"]
        _, small, large = (python(*command, str(n)) for n in (16, variants // 10, variants))
    gradient = python("-c", "from benchmarks import scale; scale._long_gradient()")
    print("| Whole process | Seconds | Peak MB |\n|---|---|---|")
    rows = {f"A sweep of {json.loads(x.output)['variants']:,} variants": x for x in (small, large)}
    for name, ran in (rows | {"A gradient through 10 minutes of driving": gradient}).items():
        print(f"| {name} | {ran.seconds:.0f} | {ran.peak_mb:.0f} |", flush=True)
    flat = large.peak_mb <= _FLAT * small.peak_mb and large.seconds <= MOST_GROWTH * small.seconds
    return flat and gradient.peak_mb <= MOST_GRADIENT_MB


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--variants", type=int, default=100_000)
    # First, while this process is small. So the other parts import JAX late.
    met, cores = _memory(parser.parse_args().variants), len(os.sched_getaffinity(0))
    print(f"\n| Work | One core, ms | {cores} cores, ms | Share of linear |\n|---|---|---|---|")
    for name, one, every in _over_cores():
        print(f"| {name} | {1e3 * one:.0f} | {1e3 * every:.0f} | {one / every / cores:.2f} |")
        met &= one / every >= SHARE_OF_CORES * cores
    print("\n| Ten times the | Before, ms | After, ms | Ratio |\n|---|---|---|---|")
    for name, before, after in _over_size():
        print(f"| {name} | {1e3 * before:.0f} | {1e3 * after:.0f} | {after / before:.1f} |")
        met &= after <= MOST_GROWTH * before
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
