"""Random cars from anywhere inside the fit bounds: is every core metric and derivative finite?

python -m benchmarks.finite [--cars 1000]

Every dial that has a fit range is drawn, not only the usual free ones. Each metric's gradient to
every dial is taken in reverse mode, in float32, through the public `measure`.
"""

import argparse
import sys

import jax
import jax.numpy as jnp
import numpy as np

import diffcar
from diffcar.battery.maneuvers import CORE
from harness.sampling import CLASSES, EVERY_FIT_DIAL, anywhere, as_car, space_of

_BATCH = 50


@jax.jit
def _all_finite(cars: diffcar.Car, maneuvers: dict[str, diffcar.Maneuver]) -> tuple[jax.Array, ...]:
    def total(car: diffcar.Car) -> tuple[jax.Array, jax.Array]:
        # A NaN or an infinity in any term, or in any term's gradient, survives the sum.
        results = diffcar.measure(car, maneuvers)
        finished = [value for key, value in results.items() if key.endswith(".finished")]
        metrics = [value for key, value in results.items() if not key.endswith(".finished")]
        return sum(metrics), jnp.all(jnp.stack(finished))

    def check(car: diffcar.Car) -> tuple[jax.Array, ...]:
        (value, finished), gradient = jax.value_and_grad(total, has_aux=True)(car)
        slopes = jnp.concatenate([leaf.ravel() for leaf in jax.tree.leaves(gradient)])
        return jnp.isfinite(value), jnp.isfinite(slopes).all(), finished

    return jax.vmap(check)(cars)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cars", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    count, failed = _BATCH * -(-options.cars // (len(CLASSES) * _BATCH)), False
    print("| Class | Cars | Finite values | Finite gradients | Finished every maneuver |")
    print("|---|---|---|---|---|")
    for index, name in enumerate(CLASSES):
        space, battery = space_of(name, EVERY_FIT_DIAL), diffcar.load_bands(name).maneuvers
        maneuvers = {key: battery[key] for key in CORE}
        batches = np.split(anywhere(space, count, 4 * options.seed + index), count // _BATCH)
        checks = np.concatenate([_all_finite(as_car(space, b), maneuvers) for b in batches], axis=1)
        print(f"| {name} | {count} | {' | '.join(map(str, checks.sum(axis=1)))} |", flush=True)
        failed |= not checks[:2].all()
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
