"""What a reverse-mode gradient to every dial costs, against the run itself, on one core.

python -m benchmarks.reverse

The loss is on every metric of the whole battery. To bound its memory, the gradient drives each tick
four times before going back over it. The commands' kernel has a whole vector of lanes even for one
car, so `measure` is the faster run, and the target is held against that.
"""

import os

if __name__ == "__main__" and hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

import sys
import time

import jax
import jax.numpy as jnp
import numpy as np

import diffcar
from diffcar.battery.batched import BatchedBattery
from diffcar.battery.measure import select
from diffcar.car.build import plain_dials
from diffcar.car.paths import to_vector

TARGET = 8
_TURNS = 25


def main() -> int:
    car = diffcar.load_car("hatch")
    aims = jax.device_get(diffcar.measure(diffcar.load_car("hatch-tuned")))

    def loss(car: diffcar.Car) -> jax.Array:
        """Every metric of the whole battery, against the tuned car's."""
        found = {k: v for k, v in diffcar.measure(car).items() if not k.endswith(".finished")}
        return sum(jnp.log1p(((v - aims[k]) / (1 + abs(aims[k]))) ** 2) for k, v in found.items())

    def seconds(function: object) -> float:
        began = time.perf_counter()
        jax.block_until_ready(function(car))
        return time.perf_counter() - began

    dials = plain_dials(car)
    battery, gradient = (
        BatchedBattery(dials, diffcar.World(), select(None)),
        jax.jit(jax.value_and_grad(loss)),
    )
    works = {
        "The battery, as the commands run it": lambda _: battery.values(to_vector(dials)[None]),
        "The loss, through `measure`": jax.jit(loss),
        "The loss and its gradient": gradient,
    }
    first = [*map(seconds, works.values())]
    best = np.min([[*map(seconds, works.values())] for _ in range(_TURNS)], axis=0)
    slopes = np.concatenate([np.ravel(x) for x in jax.tree.leaves(gradient(car)[1])])
    if not (np.isfinite(slopes).all() and slopes.any()):
        sys.exit("The gradient is not finite, or is zero, so the timing means nothing.")
    print(f"JAX {jax.__version__}, {len(slopes)} dials\n")
    print("| Work | First call, s | Then, ms | The gradient over it |\n|---|---|---|---|")
    for name, *own in zip(works, first, best, strict=True):
        print(f"| {name} | {own[0]:.0f} | {1e3 * own[1]:.0f} | {best[-1] / own[1]:.1f} |")
    return int(best[-1] > TARGET * best.min())


if __name__ == "__main__":
    sys.exit(main())
