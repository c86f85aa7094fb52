"""Random cars from anywhere inside the valid ranges: does any buzz, or have a NaN for a gradient?

python -m benchmarks.buzz [--cars 10000] [--hz 30 50 144]

Each car is set down at a crawl with its wheels turned, braked to a stop, and left alone. It buzzes
if its loads or its accelerations still swing from tick to tick as either part ends.
"""

import argparse
import sys

import jax
import jax.numpy as jnp
import numpy as np

import diffcar
from diffcar.physics.wheels import WHEELS
from harness.sampling import any_valid

# Of a quarter of the weight, or of one g.
ALLOWED = 0.01
# A swing with a period of three ticks reverses in two of them.
_REVERSING = 0.65
DRAWN = {"Chassis and suspension": ("chassis.", "suspension."), "All": ("",)}
_PART_S = 3
_BATCH = 500


def swing(signals: jax.Array, ticks: int) -> jax.Array:
    """The largest swing that reverses in nearly every one of the last ticks.

    A fourth difference passes such a swing whole. A bounce or a rocking of the body reverses less.
    """
    swings = jnp.diff(signals, 4)[:, -ticks:] / 16
    reversals = jnp.diff(signals, 2)[:, -ticks:]
    share = jnp.mean(reversals[:, 1:] * reversals[:, :-1] < 0, axis=1)
    return jnp.where(share < _REVERSING, 0.0, jnp.median(jnp.abs(swings), axis=1)).max()


def set_down(car: diffcar.Car, world: diffcar.World) -> tuple[jax.Array, jax.Array]:
    """A sum over the drive, to take the gradient of, and the buzz."""
    part = round(_PART_S * world.tick_hz)
    inputs = diffcar.Inputs(brake=np.repeat([1.0, 0.0], part), steer=1.0, selector="N")
    start = diffcar.spawn(car, world, speed_m_per_s=0.5, position_m=(0, 0, 0.005))
    trace = diffcar.rollout(car, world, start, inputs)[1]
    quarter = diffcar.get_dial(car, "chassis.mass_kg") * world.gravity_m_per_s2 / 4
    loads = [trace[f"load_{wheel}_n"] / quarter for wheel in WHEELS]
    signals = jnp.stack([*loads, trace["longitudinal_g"], trace["lateral_g"]])
    buzz = jnp.maximum(swing(signals[:, :part], part // 3), swing(signals, part // 3))
    return signals.mean() + trace["z_m"].mean() + trace["x_m"][-1], buzz


@jax.jit
def checked(cars: diffcar.Car, world: diffcar.World) -> tuple[jax.Array, jax.Array]:
    """Each car's buzz, and whether its gradient to every dial is finite."""

    def check(car: diffcar.Car) -> tuple[jax.Array, jax.Array]:
        # One slope along all dials at once: a NaN or an infinity in any survives it.
        along = jax.tree.map(lambda dial: jnp.abs(dial) + 1e-3, car)
        (_, buzz), (slope, _) = jax.jvp(lambda car: set_down(car, world), (car,), (along,))
        return buzz, jnp.isfinite(slope)

    return jax.vmap(check)(cars)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cars", type=int, default=10_000)
    parser.add_argument("--hz", type=int, nargs="+", default=[30, 50, 144])
    options, failed = parser.parse_args(), False
    seeds = range(-(-options.cars // _BATCH))
    print("| Dials drawn | Ticks a second | Cars | Buzz | Gradients that overflow |")
    print("|---|---|---|---|---|")
    for name, tables in DRAWN.items():
        batches = [any_valid(_BATCH, seed, tables) for seed in seeds]
        for hz in options.hz:
            world = diffcar.World(tick_hz=hz)
            buzz, finite = np.concatenate([checked(cars, world) for cars in batches], axis=1)
            bad = np.sum(~(buzz <= ALLOWED)), np.sum(finite == 0)
            print(f"| {name} | {hz} | {len(buzz):,} | {bad[0]} | {bad[1]} |", flush=True)
            failed |= any(bad)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
