"""Car-ticks a second on one core: the whole step against Jolt's vehicle, on level ground.

uv run --python 3.12 --group bench python -m benchmarks.speed

Both sides drive at 60 Hz with the throttle down and a little steering, and both must move.
"""

import os

# Before JAX or Jolt starts a thread.
if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

import functools
import math
import sys
import time
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

import diffcar
from benchmarks.sampling import as_car, nearby, space_of
from diffcar.physics.tick import rig_for, tick

TICK_HZ = 60
TICKS = 240
THROTTLE, STEER = 0.6, 0.02
ROUNDS = 7
TARGET = 8
# Runs once, and returns the seconds that it took and how far the slowest car went.
Timed = Callable[[], tuple[float, float]]


class _Wheel(dict):
    """culverin reads some of a wheel's settings as keys, and some as attributes."""

    def __init__(self, **settings: object) -> None:
        super().__init__(settings)
        self.__dict__.update(settings)


def jolt(count: int) -> Timed:
    import culverin

    def run() -> tuple[float, float]:
        world = culverin.PhysicsWorld(settings={"num_threads": 1})
        world.create_body(
            pos=(0, -1, 0), size=(2000, 1, 2000), motion=culverin.MOTION_STATIC, friction=1.0
        )
        side = math.ceil(math.sqrt(count))
        places = [(20.0 * (i % side), 0.9, 20.0 * (i // side)) for i in range(count)]
        bodies = [world.create_body(pos=at, size=(0.85, 0.25, 1.9), mass=1150.0) for at in places]
        world.step(0)
        wheels = [_Wheel(pos=(x, -0.2, z), radius=0.3) for z in (1.3, -1.3) for x in (0.75, -0.75)]
        vehicles = [world.create_vehicle(body, wheels, "FWD") for body in bodies]
        # The input is set once, so that Jolt is not charged for a Python call per car and tick.
        for vehicle in vehicles:
            vehicle.set_input(forward=THROTTLE, right=STEER)
        began = time.perf_counter()
        for _ in range(TICKS):
            world.step(1 / TICK_HZ)
        seconds = time.perf_counter() - began
        ends = np.array([world.get_position(body) for body in bodies])
        return seconds, np.linalg.norm((ends - places)[:, ::2], axis=1).min()

    return run


def _with_vmap(cars: diffcar.Car, world: diffcar.World, inputs: diffcar.Inputs) -> diffcar.State:
    def one(car: diffcar.Car, inputs: diffcar.Inputs) -> diffcar.State:
        return diffcar.rollout(car, world, diffcar.spawn(car, world), inputs, TICKS)[0]

    return jax.vmap(one)(cars, inputs)


def _in_lanes(cars: diffcar.Car, world: diffcar.World, inputs: diffcar.Inputs) -> diffcar.State:
    """The same step with the batch on the last axis, as the battery runs it."""
    rig, state = jax.vmap(lambda c: (rig_for(c, world), diffcar.spawn(c, world)), out_axes=-1)(cars)
    return jax.lax.scan(lambda s, _: (tick(rig, world, s, inputs), None), state, length=TICKS)[0]


def ours(drive: Callable[..., diffcar.State], count: int) -> Timed:
    space = space_of("hatch")
    cars, world = as_car(space, nearby(space, count, 0)), diffcar.World(tick_hz=TICK_HZ)
    inputs = diffcar.Inputs(throttle=THROTTLE, steer=STEER)
    inputs = jax.tree.map(lambda value: jnp.full(count, value), inputs)
    compiled = jax.jit(drive).lower(cars, world, inputs).compile()

    def run() -> tuple[float, float]:
        began = time.perf_counter()
        state = jax.block_until_ready(compiled(cars, world, inputs))
        return time.perf_counter() - began, float(state.body.position_m.x.min())

    return run


def main() -> int:
    contenders = {
        "Jolt": (jolt, (1, 16, 64, 256, 1024)),
        "diffcar, the battery's layout": (functools.partial(ours, _in_lanes), (64, 128, 256)),
        "diffcar, `jax.vmap` of `rollout`": (functools.partial(ours, _with_vmap), (64, 256)),
    }
    runs = {(name, n): make(n) for name, (make, sizes) in contenders.items() for n in sizes}
    rates = dict.fromkeys(runs, 0.0)
    # In turns, so that a busy moment slows every contender alike. Each keeps its best.
    for _ in range(ROUNDS):
        for (name, count), run in runs.items():
            seconds, distance = run()
            if not distance > 5:
                sys.exit(f"{name}: a car went only {distance:.1f} m, so the timing means nothing.")
            rates[name, count] = max(rates[name, count], count * TICKS / seconds)

    peer = max(rate for (name, _), rate in rates.items() if name == "Jolt")
    print(f"JAX {jax.__version__}\n\n| Step | Cars | Car-ticks a second | Over Jolt's best |")
    print("|---|---|---|---|")
    for (name, count), rate in rates.items():
        print(f"| {name} | {count} | {rate:,.0f} | {rate / peer:.2f} × |")
    return 0 if max(rates.values()) >= TARGET * peer else 1


if __name__ == "__main__":
    sys.exit(main())
