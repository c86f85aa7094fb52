"""A car-tick of the exported C against what Jolt's vehicle spends per car, on one core.

uv run --python 3.12 --group bench python -m benchmarks.export

Ours is every call of a fixed tick, with a plain cast and integrator. It is built with `cc -O2`,
for no particular processor; set CC and CFLAGS for another build.
"""

import ctypes
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from diffcar.cli.dispatch import dispatch
from harness.peers import STEER, THROTTLE, TICK_HZ, Timed, best_rates, jolt

TICKS, ROUNDS, CARS = 240, 15, 256
MOST_SHARE = 0.5
# It has no target: Jolt casts once a wheel.
OPTIONAL = "C, the same with `next_casts`"
ALLOCATORS = {"malloc", "calloc", "realloc", "aligned_alloc", "posix_memalign", "mmap", "sbrk"}


def build(folder: Path) -> tuple[ctypes.CDLL, set[str]]:
    """The fleet's library, and all that the exported file calls outside itself."""
    dispatch(["export", "hatch-tuned", "--to", "c", "--out", str(folder)])
    flags = shlex.split(os.environ.get("CFLAGS", "-O2"))
    cc = [os.environ.get("CC", "cc"), "-std=c99", "-fPIC", "-I.", *flags]
    subprocess.run([*cc, "-c", "diffcar.c"], cwd=folder, check=True)
    fleet = Path(__file__).with_suffix(".c").resolve()
    subprocess.run(
        [*cc, "-shared", fleet, "diffcar.o", "-lm", "-ofleet.so"], cwd=folder, check=True
    )
    return ctypes.CDLL(str(folder / "fleet.so")), called_by(folder / "diffcar.o")


def called_by(compiled: Path) -> set[str]:
    """The symbols that an object file needs from outside."""
    listed = subprocess.check_output(["nm", "-uj", compiled], text=True)
    return {name.lstrip("_") for name in listed.split()}


def fleet(library: ctypes.CDLL, plan: np.ndarray, further: bool = False) -> Timed:
    plan, went = np.ascontiguousarray(plan, np.float32), np.zeros(len(plan), np.float32)

    def run() -> tuple[float, float]:
        library.start(len(plan), ctypes.c_float(TICK_HZ), plan.ctypes)
        began = time.perf_counter()
        library.drive(len(plan), TICKS, further, went.ctypes)
        return time.perf_counter() - began, np.quantile(went, 0.05)

    return run


def mixed() -> np.ndarray:
    """No two cars do the same, which costs the processor its guesses at branches."""
    speed, pedal, steer, lever = np.random.default_rng(0).uniform(size=(4, CARS))
    throttle, brake = np.clip([2 * pedal - 0.6, 0.6 - 2 * pedal], 0, 1)
    return np.stack([10 + 25 * speed, throttle, brake, 2 * steer - 1, lever < 0.15], axis=1)


def main() -> int:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as folder:
        library, needs = build(Path(folder))
    runs = {("Jolt", count, TICKS): jolt(count, TICKS) for count in (16, 64, 256, 1024)}
    alike = np.tile([0, THROTTLE, 0, STEER, 0], (CARS, 1))
    runs["C, driven as Jolt is", CARS, TICKS] = fleet(library, alike)
    runs["C, each car its own way", CARS, TICKS] = fleet(library, mixed())
    runs[OPTIONAL, CARS, TICKS] = fleet(library, mixed(), further=True)
    best = {(name, count): 1 / rate for (name, count, _), rate in best_rates(runs, ROUNDS).items()}

    theirs = min(seconds for (name, _), seconds in best.items() if name == "Jolt")
    print("\n| | Cars | µs a car-tick | Share of Jolt's best |\n|---|---|---|---|")
    for (name, count), seconds in best.items():
        print(f"| {name} | {count} | {seconds * 1e6:.2f} | {seconds / theirs:.2f} |")
    print(f"\nThe target is {MOST_SHARE}. The C calls only: {', '.join(sorted(needs))}.")
    ours = max(seconds for (name, _), seconds in best.items() if name not in ("Jolt", OPTIONAL))
    return int(ours > MOST_SHARE * theirs or bool(needs & ALLOCATORS))


if __name__ == "__main__":
    sys.exit(main())
