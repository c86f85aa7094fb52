"""A GPU against all the cores of the same machine: batches of rollouts, and whole commands.

python -m benchmarks.gpu [--cars 1 1024 ...] [--commands battery sweep fit]

Each device has its own process, because JAX picks its devices once. Nothing else may use the GPU.
"""

import argparse
import json
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import numpy as np

import diffcar
from benchmarks.speed import INPUTS, LEVEL, TICKS, rough
from diffcar.base.threads import cores
from harness.child import python
from harness.peers import places
from harness.sampling import as_car, nearby, space_of

CARS = (1, 1024, 8192, 65_536, 1_048_576)
COMMANDS = {
    "battery": "battery hatch",
    "sweep": "sweep hatch --only core --sobol 16384",
    "fit": "fit hatch",
}
# Between the devices, in where the median car ends.
MOST_APART_M = 0.01
_DEVICES = ("cpu", "gpu")
# A larger batch repeats these cars, so that all stay on the map.
_DISTINCT = 1024
_TURNS, _ENOUGH_S = 5, 3
# Runs once, and returns the seconds that it took and how far each car went in x and y.
Run = Callable[[], tuple[float, np.ndarray]]


def batches(world: diffcar.World, counts: Sequence[int]) -> list[Run]:
    """For each count, a compiled `jax.vmap` of `rollout`, with its arguments on the device."""
    space, starts = space_of("hatch"), places(_DISTINCT)
    cars = as_car(space, nearby(space, _DISTINCT, 0))
    states = jax.vmap(lambda car, at: diffcar.spawn(car, world, position_m=at))(cars, starts)

    def one(car: diffcar.Car, state: diffcar.State, *shared: Any) -> diffcar.State:
        return diffcar.rollout(car, shared[0], state, shared[1], TICKS)[0]

    def batch(count: int) -> Run:
        taken = np.arange(count) % _DISTINCT
        own = jax.tree.map(lambda x: np.asarray(x)[taken], (cars, states))
        given = jax.device_put((*own, world, INPUTS))
        drive = jax.jit(jax.vmap(one, (0, 0, None, None))).lower(*given).compile()

        def run() -> tuple[float, np.ndarray]:
            began = time.perf_counter()
            at = jax.block_until_ready(drive(*given)).body.position_m
            seconds = time.perf_counter() - began
            ends = [np.asarray(x)[:_DISTINCT] for x in (at.x, at.y)]
            return seconds, np.stack(ends, axis=1) - starts[:count]

        return run

    with ThreadPoolExecutor() as compilers:
        return list(compilers.map(batch, counts))


def _best(run: Run) -> tuple[float, np.ndarray]:
    """Of at least two turns, because the first also loads the program."""
    turns = [run(), run()]
    while len(turns) < _TURNS and sum(seconds for seconds, _ in turns) < _ENOUGH_S:
        turns.append(run())
    return min(turns, key=lambda turn: turn[0])


def _measure(device: str, counts: Sequence[int]) -> dict[str, Any]:
    if jax.default_backend() != device:
        sys.exit(f"JAX runs on the {jax.default_backend()}, so this cannot time the {device}.")
    worlds, cases = {"level": LEVEL, "rough": rough()}, []
    with ThreadPoolExecutor() as compilers:
        runs = list(compilers.map(lambda world: batches(world, counts), worlds.values()))
    for ground, own in zip(worlds, runs, strict=True):
        for count, run in zip(counts, own, strict=True):
            seconds, went = _best(run)
            if not np.quantile(np.linalg.norm(went, axis=1), 0.05) > 3:
                sys.exit(f"{device}: the cars did not drive, so the timing means nothing.")
            cases.append((ground, count, count * TICKS / seconds, went.tolist()))
    return {"kind": jax.devices()[0].device_kind, "cases": cases}


def _rollouts(counts: Sequence[int]) -> bool:
    """Whether the devices agree."""
    child = ("-m", "benchmarks.gpu", "--cars", *map(str, counts), "--child")
    gpu = json.loads(python(*child, "gpu").output)
    # Through the environment, because this module's imports already make arrays.
    cpu = json.loads(python(*child, "cpu", JAX_PLATFORMS="cpu").output)
    print(f"JAX {jax.__version__}. {gpu['kind']} against {cores()} cores.\n")
    print("| Ground | Cars | CPU, thousand car-ticks a second | GPU | GPU over CPU | Apart, mm |")
    print("|---|---|---|---|---|---|")
    agree = True
    for (ground, count, on_cpu, here), (*_, on_gpu, there) in zip(
        cpu["cases"], gpu["cases"], strict=True
    ):
        apart_m = np.median(np.linalg.norm(np.subtract(here, there), axis=1))
        agree &= bool(apart_m <= MOST_APART_M)
        print(
            f"| {ground} | {count:,} | {on_cpu / 1e3:,.0f} | {on_gpu / 1e3:,.1f} "
            f"| {on_gpu / on_cpu:.3g} | {apart_m * 1e3:.2f} |",
            flush=True,
        )
    return agree


def _first_and_later_s(name: str, device: str) -> list[float]:
    """With an empty cache, and again."""
    with tempfile.TemporaryDirectory() as folder:
        line = ["-m", "diffcar", *COMMANDS[name].split(), "--device", device, "--json"]
        suffix = {"sweep": "csv", "fit": "toml"}.get(name)
        outs = [["--out", f"{folder}/{turn}.{suffix}"] if suffix else [] for turn in range(2)]
        return [python(*line, *out, DIFFCAR_CACHE_DIR=folder).seconds for out in outs]


def _commands(names: Sequence[str]) -> None:
    print("\n| Whole process, s | CPU, first | GPU, first | CPU, later | GPU, later |")
    print("|---|---|---|---|---|")
    for name in names:
        turns = zip(*(_first_and_later_s(name, device) for device in _DEVICES), strict=True)
        cells = " | ".join(f"{seconds:.1f}" for turn in turns for seconds in turn)
        print(f"| `{COMMANDS[name]}` | {cells} |", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cars", nargs="*", type=int, default=CARS)
    parser.add_argument("--commands", nargs="*", choices=COMMANDS, default=["battery", "sweep"])
    parser.add_argument("--child", choices=_DEVICES, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        print(json.dumps(_measure(options.child, options.cars)))
        return 0
    agree = not options.cars or _rollouts(options.cars)
    if options.commands:
        _commands(options.commands)
    return int(not agree)


if __name__ == "__main__":
    sys.exit(main())
