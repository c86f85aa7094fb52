"""A car's fastest lap, as it was really driven, and its slopes to the dials."""

import dataclasses
import functools
import hashlib
import warnings
from typing import Any

import jax
import numpy as np

from diffcar.base.errors import InputWarning
from diffcar.car import Car
from diffcar.racing.autopilot import Autopilot, Driver
from diffcar.racing.driver import Orders
from diffcar.racing.edges import Edges
from diffcar.racing.plan import Plan
from diffcar.racing.proving_ground import ProvingGround
from diffcar.racing.search import (
    CannotLap,
    Hazards,
    descend,
    improved,
    on_track,
    rank,
    starting_plan,
)
from diffcar.racing.stint import DIAL_STINT, TICKS, Terms
from diffcar.world import Track, World

_ROUNDS = (100, 1.0), (200, 1.0), (400, 1.0), (400, 0.5), (400, 0.15)
_REPLAYS = 8
# If a lap is slowed by more than this to stay on the track, the next margin is tried.
_SLOWED_SHARE, _MARGINS_M = 0.02, (Hazards().margin_m, 0.3, 0.8)
# The slopes are the mean of the last turns, with steps of this size. In any one turn, a pedal or an
# edge is either at its limit or not, and only the mean weighs the two rightly.
_SLOPE_TURNS, _SLOPES_KEPT, _SLOPE_STEPS = 300, 240, 0.5


@dataclasses.dataclass(frozen=True, eq=False)
class Optimum:
    ground: ProvingGround
    plan: Plan
    time_s: float
    start_s: float  # of the flying lap, in the drive
    off_track_m: float  # the most in the whole drive
    inputs: np.ndarray  # a row of `INPUTS` for each tick, from rest
    trace: dict[str, np.ndarray]  # the played columns of the flying lap

    @functools.cached_property
    def slopes(self) -> np.ndarray:
        """Of the time, to the car's `to_vector` and then the world's numbers.

        At an optimum the plan has no slope, so it is enough to hold it as the dials move.
        """
        program = self.ground.bound(DIAL_STINT)
        turns = descend(self.ground, self.plan, Hazards(), _SLOPE_TURNS, _SLOPE_STEPS, program)
        return np.mean([turn.dial_slopes for _, turn in turns][-_SLOPES_KEPT:], axis=0)


def find_optimum(car: Car, world: World, track: Track) -> Optimum:
    ground = ProvingGround(car, world, track)
    plan, laps, least_s = starting_plan(ground), [], np.inf
    for margin_m in _MARGINS_M:
        plans = improved(ground, plan, Hazards(margin_m), _ROUNDS)
        plan, least_s = plans[0][1], min(least_s, plans[0][0])
        # The playback rounds differently from the stints, and has the last word.
        for candidate in on_track(ground, plans)[:_REPLAYS]:
            if lap := driven(ground, candidate.plan, candidate.skill):
                laps.append(lap)
                if not lap.off_track_m:
                    break
        if not laps:
            raise CannotLap(ground.trial(plan, Terms()).ended)
        laps.sort(key=lambda lap: rank(lap.off_track_m, lap.time_s))
        if not laps[0].off_track_m and laps[0].time_s <= least_s * (1 + _SLOWED_SHARE):
            return laps[0]
    if not (best := laps[0]).off_track_m:
        said = f"The lap was slowed by {best.time_s / least_s - 1:.0%} to stay on the track, so it"
        warnings.warn(InputWarning(f"{said} may not be the fastest."), stacklevel=2)
    return best


def fingerprint(track: Track, *others: Any) -> str:
    """Equal for equal circuits, with equal cars, worlds or numbers."""
    leaves, structure = jax.tree.flatten((track.terrain, vars(Edges(track)), others))
    digest = hashlib.sha256(b"".join(np.asarray(leaf).tobytes() for leaf in leaves))
    return f"{structure} {digest.hexdigest()}"


def driven(ground: ProvingGround, plan: Plan, skill: float) -> Optimum | None:
    """A tick at a time, by the same code that plays a script. So its inputs replay exactly."""
    playback, hz, count = ground.playback, ground.world.tick_hz, len(plan.path)
    pilot = Autopilot(ground.car, ground.world, Driver(plan.waypoints(), plan.named_gains(), 0, 0))
    state, orders, (laps, warming, longest) = ground.rest, Orders(skill), ground.out_laps(plan)
    inputs, rows, passed = [], [], [0]
    pilot.reset(0)
    while passed[-1] < (laps + 1) * count + 2:
        if len(rows) % TICKS == 0:
            pilot.waypoints = plan.eased(1 - len(rows) / warming).waypoints()
        inputs.append(pilot.inputs(state, orders))
        state, (row,) = playback.advance(state, inputs[-1][None])
        if len(rows) > longest or not np.isfinite(row).all():
            return None
        rows.append(row.copy())
        passed.append(pilot.waypoint)
    trace = dict(zip(playback.played, np.array(rows, float).T, strict=True))
    places, waypoints = trace["x_m"] + 1j * trace["y_m"], np.array(passed[1:])
    beyond = -np.min(ground.edges.room_m(places, plan.steps[waypoints % count]))
    ahead = ((places - plan.path[0]) / (plan.path[1] - plan.path[-1])).real

    def crossing(lap: int) -> float:
        near = np.flatnonzero(np.abs(waypoints - lap * count) <= count / 64)
        return float(np.interp(0, ahead[near], near))

    first, last = crossing(laps), crossing(laps + 1)
    lap = {name: column[round(first) : round(last) + 1] for name, column in trace.items()}
    timing = (last - first) / hz, (first + 1) / hz
    return Optimum(ground, plan, *timing, max(float(beyond), 0.0), np.array(inputs), lap)
