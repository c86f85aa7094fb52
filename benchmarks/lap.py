"""A 3 km lap against a warm fit, and against CMA-ES.

uv run --group bench python -m benchmarks.lap [--limit 40]

First, the whole commands `lap hatch-tuned --track fast` and `fit hatch`, with a warm cache, as
medians of three. Then CMA-ES searches for the same lap through the same step, on all cores and in
the vector lanes, until a lap that stays on the track is within 1% of ours. It is tried two ways.

- On the inputs: the steering and the pedals at every half second, from a cautious lap's.
- On our plan: it gets our driver and our starting line and pace, and moves those and the gains.

No compile is timed.
"""

import argparse
import functools
import itertools
import math
import statistics
import sys
import tempfile
import time
import warnings
from collections.abc import Callable

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from scipy.interpolate import CubicSpline

import diffcar
from diffcar.base.safe_math import at_least
from diffcar.base.threads import cores, start
from diffcar.physics import Inputs, rig_for
from diffcar.physics.step import step
from diffcar.playback.play import INPUTS, unpack
from diffcar.racing import stint
from diffcar.racing.driver import Gains, Mind
from diffcar.racing.optimum import driven, find_optimum
from diffcar.racing.proving_ground import LANES, ProvingGround
from diffcar.racing.search import Hazards, descend, on_track, starting_plan
from diffcar.racing.stint import TICKS, TUNED, Terms
from diffcar.runtime.program import Program
from harness.child import python

TARGET_FITS, TARGET_LEAD = 10, 30
CAR, TRACK = "hatch-tuned", "fast"
_WITHIN, _TURNS = 1.01, 3
_KNOT_S = 0.5
# The first spreads: of the shift in m, the pace's logarithm, the steering in rad, and the gains'.
_SPREADS = 0.03, 0.01, 0.001, 0.05
_INPUT_SPREAD = 0.002
_PAST_EDGE_S_PER_M = 1.0

# For rows of unknowns: each one's cost, and its time if it is a lap that stays on the track.
Objective = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


def _commands() -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        commands = ("fit", "hatch", "--out", f"{folder}/car.toml"), ("lap", CAR, "--track", TRACK)
        runs = [
            [python("-m", "diffcar", *x, DIFFCAR_CACHE_DIR=folder).seconds for x in commands]
            for _ in range(1 + _TURNS)
        ]
    print(f"With an empty cache: fit {runs[0][0]:.1f} s, lap {runs[0][1]:.1f} s.")
    return [statistics.median(own) for own in zip(*runs[1:], strict=True)]


def _planned(stints: int, car: diffcar.Car, first: Array, table: Array, gains: Array) -> Array:
    """A stint's trace for each tick, with no gradient."""
    world, minds, count = diffcar.World(), len(vars(Mind(0))), jnp.float32(len(table) - 1)
    terms, nudges = Terms(until=first[0] + count + 2), jnp.zeros((TICKS, 2, TUNED))

    def advance(carry: tuple, _: None) -> tuple:
        *_, state, mind, trace = stint.driven(
            car, world, table, count, Gains(*gains), terms, *carry, nudges
        )
        return (state, mind), trace

    begun = unpack(car, world, first[minds:], ()), Mind(*first[:minds])
    return lax.scan(advance, begun, length=stints)[1].reshape(stints * TICKS, -1)


def _played(car: diffcar.Car, first: Array, inputs: Array) -> Array:
    """The car's place at each tick."""
    rig = rig_for(car, world := diffcar.World())

    def advance(state: diffcar.State, row: Array) -> tuple:
        given = Inputs(steer=row[0], throttle=at_least(row[1], 0), brake=at_least(-row[1], 0))
        state = step(rig, world, state, given, unflips=False)
        return state, state.body.position_m.array()[:2]

    return lax.scan(advance, unpack(car, world, first, ()), inputs)[1]


def _on_plan(ground: ProvingGround) -> tuple[Objective, int]:
    plan, hz = starting_plan(ground), ground.world.tick_hz
    trial, count = ground.trial(plan, Terms()), len(plan.path)
    # From the last stint that begins before the flying lap.
    first = trial.states[0, np.argmax(trial.states[0, :, 0] >= count) - 1]
    knots = round(trial.time_s[0] / _KNOT_S)
    spline = CubicSpline(np.arange(knots + 1), np.eye(knots)[np.r_[:knots, 0]], bc_type="periodic")
    basis, stints = (
        spline(np.arange(count) * knots / count).T,
        math.ceil(trial.time_s[0] * hz / TICKS) + 2,
    )
    planned = functools.wraps(_planned)(functools.partial(_planned, stints))
    blanks = [x.astype(np.float32) for x in (ground.table(plan)[0][: count + 1], plan.gains)]
    call = Program(planned, foreign=True).bind(ground.car, first, row=blanks)
    call.wait()

    def objective(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        along = rows[:, : 3 * knots].reshape(-1, 3, knots) @ basis * np.c_[[*_SPREADS[:3]]]
        plans = [
            plan.moved(*x, _SPREADS[3] * y)
            for x, y in zip(along, rows[:, 3 * knots :], strict=True)
        ]
        tables = [ground.table(one)[0][: count + 1] for one in plans]
        (traces,) = call(rows=[np.array(tables), np.array([one.gains for one in plans])])
        places, past = traces[..., 0] + traces[..., 1], np.maximum(traces[..., 2], 0)
        live, lap = traces[..., 4].sum(axis=1).astype(int), first[0] + 1 + np.array([0, count])
        ticks = [
            np.diff(np.interp(lap, x[:n], np.arange(n)))[0]
            for x, n in zip(places, live, strict=True)
        ]
        times, short = np.array(ticks) / hz, np.maximum(lap[1] - places[:, -1], 0)
        costs = times + short + _PAST_EDGE_S_PER_M * (past.max(axis=1) + past.sum(axis=1) / hz)
        return costs, np.where(past.any(axis=1) | (short > 0), np.inf, times)

    return objective, 3 * knots + len(plan.gains)


def _on_inputs(ground: ProvingGround) -> tuple[Objective, int]:
    lap, hz, edges = driven(ground, starting_plan(ground), 1.0), ground.world.tick_hz, ground.edges
    assert lap
    state, begin = ground.rest, round(lap.start_s * hz)
    for row in lap.inputs[:begin]:
        state = ground.playback.advance(state, row[None])[0]
    steer, throttle, brake = lap.inputs[
        begin:, [*map(INPUTS.index, ("steer", "throttle", "brake"))]
    ].T
    base, knots = np.c_[steer, throttle - brake], round(lap.time_s / _KNOT_S)
    at = np.linspace(0, knots - 1, len(base))
    basis = np.maximum(1 - np.abs(at[:, None] - np.arange(knots)), 0) * _INPUT_SPREAD
    call = Program(_played, foreign=True).bind(ground.car, state[0], row=[base])
    call.wait()
    path = lap.trace["x_m"] + 1j * lap.trace["y_m"]
    steps, every = np.zeros(1, int), round(hz * _KNOT_S)
    for place in path[: len(base) : every]:
        steps = np.append(steps, edges.nearest(place[None], steps[-1:]))

    def objective(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        (places,) = call(rows=[(base + basis @ (rows.reshape(-1, knots, 2) * [1, 10]))])
        places = (places @ [1, 1j])[:, ::every][:, : len(steps) - 1]
        near = np.tile(steps[1:], len(rows))
        past = np.maximum(-np.min(edges.room_m(places.ravel(), near), axis=0), 0).reshape(
            places.shape
        )
        gained = ((places[:, -1] - path[(len(steps) - 2) * every]) / edges.ahead(steps[-1:])).real
        times = lap.time_s - gained / lap.trace["speed_m_per_s"][-1]
        costs = times + _PAST_EDGE_S_PER_M * (past.max(axis=1) + past.sum(axis=1) * _KNOT_S)
        return costs, np.where(past.any(axis=1), np.inf, times)

    return objective, 2 * knots


def _cma(objective: Objective, size: int, goal_s: float, limit_s: float) -> tuple[float, float]:
    """The seconds that it took, and its best lap."""
    warnings.filterwarnings("ignore", module="cma")
    import cma

    options = {"popsize": LANES * cores(), "CMA_diagonal": True, "seed": 1, "verbose": -9}
    strategy, best = cma.CMAEvolutionStrategy(np.zeros(size), 1.0, options), math.inf
    began = time.perf_counter()
    while best > goal_s and time.perf_counter() - began < limit_s:
        points = strategy.ask()
        tasks = [start(objective, rows) for rows in np.split(np.array(points), cores())]
        costs, times = np.concatenate([task.result() for task in tasks], axis=1)
        strategy.tell(points, np.nan_to_num(costs, nan=1e9).tolist())
        best = min(best, times.min())
    return time.perf_counter() - began, best


def _ours_within(ground: ProvingGround, goal_s: float) -> float:
    """The seconds of the shortest search that ends that near, from the same starting plan."""
    plan = starting_plan(ground)
    for turns in (25 * 2**doubled for doubled in itertools.count()):
        began = time.perf_counter()
        *_, (found, _) = descend(ground, plan, Hazards(), turns)
        best = on_track(ground, [(0, found.surveyed(ground.edges, ground.grip))])[0]
        if not best.past_edge_m and best.time_s <= goal_s:
            return time.perf_counter() - began
    raise AssertionError


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--limit", type=float, default=40, help="for CMA-ES, in our searches")
    limit = parser.parse_args().limit
    fit_s, lap_s = _commands()
    print(
        f"Warm: fit {fit_s:.1f} s, lap {lap_s:.1f} s, which is {lap_s / fit_s:.1f} fits.",
        flush=True,
    )
    diffcar.use_cache()
    given = diffcar.load_car(CAR), diffcar.World(), diffcar.load_track(TRACK)
    ground = find_optimum(*given).ground
    began, best = time.perf_counter(), find_optimum(*given).time_s
    whole_s, goal_s = time.perf_counter() - began, best * _WITHIN
    near_s = _ours_within(ground, goal_s)
    print(
        f"Our search ends at {best:.2f} s in {whole_s:.1f} s, and is within 1% in {near_s:.2f} s.\n"
    )
    print("| CMA-ES on | Unknowns | Ran, s | Best lap | Over our whole search | Over ours to 1% |")
    print("|---|---|---|---|---|---|")
    leads = []
    for name, make in (("the inputs", _on_inputs), ("our plan", _on_plan)):
        objective, size = make(ground)
        seconds, found = _cma(objective, size, goal_s, limit * whole_s)
        more, lap = (
            "over " * int(found > goal_s),
            f"{100 * (found / best - 1):+.1f}%" if found < math.inf else "none",
        )
        leads.append(seconds / whole_s)
        ratios = f"{more}{leads[-1]:.0f} | {more}{seconds / near_s:.0f}"
        print(f"| {name} | {size} | {seconds:.0f} | {lap} | {ratios} |", flush=True)
    return int(lap_s > TARGET_FITS * fit_s or min(leads) < TARGET_LEAD)


if __name__ == "__main__":
    sys.exit(main())
