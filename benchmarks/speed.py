"""Car-ticks a second on one core: the whole step against Jolt's and Bullet's vehicles.

uv run --python 3.12 --group bench python -m benchmarks.speed

All drive at 60 Hz with the throttle down and a little steering, and all must move.

Each contender keeps its best turn. The peers are always on level ground, at their best of 1 to
1,024 cars. A batch is `vmap` of `rollout` for 4 s, with its own dials and place for each car, and
keeps no trace. One car is a plain call of `rollout`, with its whole trace. The loop calls `step`
from Python for 4 s, as the peers' own loops call their engines.

The heightfields have hills 2 m high and 40 m apart, and noise in each sample. Rough and ragged
ground have 1 m cells, with 3 cm and 10 cm of noise, and the 0.25 m cells have 3 cm.
"""

import os

# Before JAX or a peer starts a thread.
if __name__ == "__main__" and hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

import functools
import sys
import time

import jax
import numpy as np

import diffcar
from diffcar.terrain import Heightfield
from harness.peers import (
    STEER,
    THROTTLE,
    TICK_HZ,
    Timed,
    best_rates,
    bullet,
    distance,
    jolt,
    places,
)
from harness.sampling import as_car, nearby, space_of

TICKS, LONG_TICKS = 240, 2400
ROUNDS = 7
INPUTS = diffcar.Inputs(throttle=THROTTLE, steer=STEER)
LEVEL = diffcar.World(tick_hz=TICK_HZ)


def rough(side: int = 1024, noise_m: float = 0.03, cell_m: float = 1.0) -> diffcar.World:
    """Hills 2 m high and 40 m apart, and normal noise in every sample."""
    wave = np.sin(np.arange(side) * cell_m * 2 * np.pi / 40)
    heights = np.outer(wave, wave) + np.random.default_rng(0).normal(0, noise_m, (side, side))
    ground = Heightfield(heights_m=heights, cell_m=cell_m, x_m=-80, y_m=-80)
    return diffcar.World(tick_hz=TICK_HZ, terrain=ground)


def batch(world: diffcar.World, count: int, ticks: int) -> Timed:
    """`jax.vmap` of `rollout`. Each car has its own dials and its own place."""
    space, starts = space_of("hatch"), places(count)
    cars = as_car(space, nearby(space, count, 0))
    states = jax.vmap(lambda car, at: diffcar.spawn(car, world, position_m=at))(cars, starts)

    def one(car: diffcar.Car, state: diffcar.State, *shared: object) -> diffcar.State:
        return diffcar.rollout(car, shared[0], state, shared[1], ticks)[0]

    drive = jax.jit(jax.vmap(one, (0, 0, None, None)))
    jax.block_until_ready(drive(cars, states, world, INPUTS))

    def run() -> tuple[float, float]:
        began = time.perf_counter()
        at = jax.block_until_ready(drive(cars, states, world, INPUTS)).body.position_m
        seconds = time.perf_counter() - began
        return seconds, distance(np.stack([at.x, at.y], axis=1))

    return run


def alone(_: int, ticks: int) -> Timed:
    """One plain call of `rollout`, with its whole trace."""
    car = diffcar.load_car("hatch")
    state = diffcar.spawn(car, LEVEL)

    def run() -> tuple[float, float]:
        began = time.perf_counter()
        _, trace = diffcar.rollout(car, LEVEL, state, INPUTS, ticks)
        # All results come from one program, and are ready together.
        trace["x_m"].block_until_ready()
        return time.perf_counter() - began, float(np.hypot(trace["x_m"], trace["y_m"])[-1])

    return run


def stepped(_: int, ticks: int) -> Timed:
    """A Python loop over `step`. Like the peers, it sets its inputs once."""
    car = diffcar.load_car("hatch")
    start = diffcar.spawn(car, LEVEL)

    def run() -> tuple[float, float]:
        began, state = time.perf_counter(), start
        for _ in range(ticks):
            state = diffcar.step(car, LEVEL, state, INPUTS)
        seen = diffcar.observe(car, LEVEL, state)
        went_m = float(np.hypot(seen["x_m"], seen["y_m"]))
        return time.perf_counter() - began, went_m

    return run


def main() -> int:
    contenders = {
        "Jolt": (jolt, (16, 64, 256, 1024)),
        "Bullet": (bullet, (16, 64, 256, 1024)),
        "level": (functools.partial(batch, LEVEL), (1024,)),
        "rough": (functools.partial(batch, rough()), (1024,)),
        "ragged": (functools.partial(batch, rough(noise_m=0.1)), (1024,)),
        "fine": (functools.partial(batch, rough(3200, cell_m=0.25)), (1024,)),
    }
    cases = [(name, make, n, TICKS) for name, (make, sizes) in contenders.items() for n in sizes]
    for name, make in (("Jolt", jolt), ("Bullet", bullet), ("alone", alone)):
        cases += [(name, make, 1, ticks) for ticks in (TICKS, LONG_TICKS)]
    cases.append(("stepped", stepped, 1, TICKS))
    runs = {(name, count, ticks): make(count, ticks) for name, make, count, ticks in cases}
    return report(best_rates(runs, ROUNDS))


def report(rates: dict[tuple[str, int, int], float]) -> int:
    def best(wanted: str) -> tuple[float, int]:
        return max((rate, count) for (name, count, _), rate in rates.items() if name == wanted)

    peers = [best("Jolt"), best("Bullet")]
    batched = [rate for rate, _ in peers]
    rows = [
        ("1,024 cars, level ground", best("level")[0], *batched, 35),
        ("1,024 cars, rough heightfield", best("rough")[0], *batched, 15),
        ("1,024 cars, ragged heightfield", best("ragged")[0], *batched, 8),
        ("1,024 cars, 0.25 m cells", best("fine")[0], *batched, 8),
    ]
    for ticks in (TICKS, LONG_TICKS):
        each = [rates[name, 1, ticks] for name in ("alone", "Jolt", "Bullet")]
        rows.append((f"One car, {ticks // TICK_HZ} s", *each, 10))
    each = [rates[name, 1, TICKS] for name in ("stepped", "Jolt", "Bullet")]
    rows.append(("One car, a Python loop over `step`", *each, 0))
    print(f"JAX {jax.__version__}. Best batches: {peers[0][1]} for Jolt, {peers[1][1]} for Bullet.")
    print("\n| Thousands of car-ticks a second | diffcar | Jolt | Bullet | × Jolt | Target |")
    print("|---|---|---|---|---|---|")
    for name, *each, target in rows:
        cells = " | ".join(f"{rate / 1e3:,.0f}" for rate in each)
        print(f"| {name} | {cells} | {each[0] / each[1]:.1f} | {target or ''} |")
    return int(any(ours < target * theirs for _, ours, theirs, _, target in rows))


if __name__ == "__main__":
    sys.exit(main())
