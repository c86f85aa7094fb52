"""What a reverse-mode gradient to every dial costs: the first one, and each one after it.

python -m benchmarks.reverse

The loss is on every metric of the whole battery. A first gradient, with `jit` and without, is a
whole process on two cores with an empty cache, and so is the first `fit hatch` that it is held to.

Later ones are on one core, against the run itself. To bound its memory, the gradient drives each
tick up to four times before going back over it. The commands' kernel has a whole vector of lanes
even for one car, so `measure` is the faster run, and the target is held against that.
"""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import diffcar
from diffcar.battery.batched import BatchedBattery
from diffcar.battery.measure import select
from diffcar.car.build import plain_dials
from diffcar.car.paths import to_vector
from harness.child import python

# In first fits, and in runs of the battery.
FIRST_TARGET, LATER_TARGET = 2, 8
_TURNS = 25


def _loss(car: diffcar.Car) -> jax.Array:
    found = diffcar.measure(car)
    return sum(jnp.log1p(x**2) for name, x in found.items() if not name.endswith(".finished"))


_FIRSTS = {"jit": jax.jit(jax.value_and_grad(_loss)), "plain": jax.value_and_grad(_loss)}


def _check(gradient: Callable[..., Any]) -> int:
    """How many slopes it has."""
    slopes = np.hstack([*map(np.ravel, jax.tree.leaves(gradient(diffcar.load_car("hatch"))[1]))])
    if not (np.isfinite(slopes).all() and slopes.any()):
        sys.exit("The gradient is not finite, or is zero, so the timing means nothing.")
    return len(slopes)


def _later() -> None:
    """Print the seconds of the commands' battery, of the loss, and of its gradient."""
    car = diffcar.load_car("hatch")
    dials = plain_dials(car)
    battery = BatchedBattery(dials, diffcar.World(), select(None))
    works = lambda _: battery.values(to_vector(dials)[None]), jax.jit(_loss), _FIRSTS["jit"]

    def seconds(work: Callable[..., Any]) -> float:
        began = time.perf_counter()
        jax.block_until_ready(work(car))
        return time.perf_counter() - began

    print(*np.min([[*map(seconds, works)] for _ in range(_TURNS)], axis=0))


def _keep_to(cores: int) -> None:
    """The processes that start from now on."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--child", choices=[*_FIRSTS, "later"], help=argparse.SUPPRESS)
    if child := parser.parse_args().child:
        print(_check(_FIRSTS[child])) if child in _FIRSTS else _later()
        return 0
    own = "benchmarks.reverse", "--child"
    _keep_to(2)
    with tempfile.TemporaryDirectory() as folder:
        commands = {
            "`diffcar fit hatch`": ("diffcar", "fit", "hatch", "--out", f"{folder}/hatch.toml"),
            "The gradient, with `jit`": (*own, "jit"),
            "The gradient, without": (*own, "plain"),
        }
        runs = [
            python("-m", *command, DIFFCAR_CACHE_DIR=str(Path(folder, str(number))))
            for number, command in enumerate(commands.values())
        ]
    firsts = [ran.seconds / runs[0].seconds for ran in runs]
    print(f"JAX {jax.__version__}, {int(runs[1].output)} dials\n")
    print(
        "| With an empty cache | Time, s | CPU, s | Peak MB | First fits |\n|---|---|---|---|---|"
    )
    for name, ran, fits in zip(commands, runs, firsts, strict=True):
        print(
            f"| {name} | {ran.seconds:.0f} | {ran.cpu_s:.0f} | {ran.peak_mb:.0f} | {fits:.2f} |",
            flush=True,
        )

    _keep_to(1)
    best = [*map(float, python("-m", *own, "later").output.split())]
    names = "The battery, as the commands run it", "The loss", "The loss and its gradient"
    print("\n| Later | Time, ms | The gradient over it |\n|---|---|---|")
    for name, seconds in zip(names, best, strict=True):
        print(f"| {name} | {1e3 * seconds:.0f} | {best[-1] / seconds:.1f} |")
    return int(max(firsts) > FIRST_TARGET or best[-1] > LATER_TARGET * min(best))


if __name__ == "__main__":
    sys.exit(main())
