"""One car on one circuit, ready to try plans on."""

import dataclasses
import math

import numpy as np

from diffcar.base.threads import cores, start_thread
from diffcar.car import Car
from diffcar.playback.play import Playback
from diffcar.racing.driver import WAYPOINT, Gains, Mind
from diffcar.racing.edges import Edges
from diffcar.racing.plan import Plan
from diffcar.racing.point_mass import grip_program, limits_of, times_s
from diffcar.racing.stint import MOST_WAYPOINTS, PLAN_STINT, TICKS, Stint, Terms
from diffcar.runtime.program import Bound, Program
from diffcar.world import Track, World

# So many stints take no longer than one, where vectors are widest.
LANES = 16
LOST_M = 4.0
# The laps before the timed one last at least this long, so that it is a flying lap.
_RUN_IN_S = 20.0
# A lap is given up after this many times a point mass's.
_PATIENCE = 2.5


@dataclasses.dataclass(frozen=True)
class Trial:
    """Drives from rest to the end of a flying lap, with an entry for each skill."""

    time_s: np.ndarray  # of that lap, and infinite if it was not finished
    past_edge_m: np.ndarray  # the most at each waypoint, in any lap
    off_m: np.ndarray
    states: np.ndarray  # as each stint began, like the next
    minds: np.ndarray
    trouble: str  # where the last of them ended


class ProvingGround:
    def __init__(self, car: Car, world: World, track: Track) -> None:
        self.edges, self.car, self.line = Edges(track), car, track.line
        self.world = world = dataclasses.replace(world, terrain=track.terrain)
        self.grip, self.playback = grip_program(car, world), Playback(car, world)
        self.rest = self.playback.start(0.0, track.line)
        self._stint = self.bound(PLAN_STINT)
        self.limits = limits_of(car, world)

    def bound(self, program: Program) -> Bound:
        state = self.rest[0]
        shared = (MOST_WAYPOINTS + 1, len(WAYPOINT) + 1), (), len(vars(Gains()))
        row = state.shape, len(vars(Mind(0.0))), state.shape, len(Terms._fields)
        shared, row = ([np.zeros(shape, state.dtype) for shape in x] for x in (shared, row))
        return program.bind(self.car, self.world, shared=shared, row=row)

    def table(self, plan: Plan) -> list[np.ndarray]:
        """The plan as the stints take it."""
        table, count = np.zeros((MOST_WAYPOINTS + 1, len(WAYPOINT) + 1), np.float32), len(plan.path)
        table = table.astype(self.rest[0].dtype, copy=False)
        table[:count] = np.c_[plan.waypoints(), plan.margin_m]
        table[count] = table[0]
        return [table, np.array(count), plan.gains]

    def drive(
        self, table: list[np.ndarray], *rows: np.ndarray, program: Bound | None = None
    ) -> Stint:
        """A stint for each row of states, minds, prices and terms, on all cores."""
        call, batches = program or self._stint, math.ceil(len(rows[0]) / LANES)
        size = LANES * math.ceil(batches / cores())
        first, *others = ([x[i : i + size] for x in rows] for i in range(0, len(rows[0]), size))
        tasks = [start_thread(lambda own=own: call(*table, rows=own)) for own in others]
        parts = [call(*table, rows=first), *(task.result() for task in tasks)]
        found = [np.concatenate(column) for column in zip(*parts, strict=True)]
        return Stint(*found[: len(Stint._fields) - 1], found[len(Stint._fields) - 1 :])

    def out_laps(self, plan: Plan) -> tuple[int, float]:
        """How many laps come before the timed one, and the most seconds for them all."""
        lap_s = times_s(plan.path, self.limits).sum()
        laps = math.ceil(_RUN_IN_S / lap_s)
        return laps, _PATIENCE * lap_s * (laps + 1) + _RUN_IN_S

    def trial(
        self, plan: Plan, skills: np.ndarray, ticks: int = TICKS, wetness: float | np.ndarray = 1
    ) -> Trial:
        """With a state kept after every so many ticks."""
        lanes, count, table = len(skills), len(plan.path), self.table(plan)
        laps, longest_s = self.out_laps(plan)
        lap = np.array([laps, laps + 1]) * count
        terms = rows_of(lanes, *Terms(lap[1] + 2, ticks, skills, 1, wetness, 0))
        states, minds = (
            [np.tile(self.rest[0], (lanes, 1))],
            [rows_of(lanes, *vars(Mind(0)).values())],
        )
        traces, whole = [], np.ones(lanes, bool)
        while (whole & (minds[-1][:, 0] < terms[:, 0])).any():
            found = self.drive(table, states[-1], minds[-1], 0 * states[-1], terms)
            states, minds = [*states, found.state], [*minds, found.mind]
            traces.append(found.trace[:, :ticks])
            in_time = len(traces) * ticks < longest_s * self.world.tick_hz
            whole &= (found.trace[:, :, 2].max(axis=1) < LOST_M) & (
                in_time | (found.mind[:, 0] > lap[1])
            )
        waypoint, share, past, off, _ = (
            np.nan_to_num(np.concatenate(traces, axis=1), nan=LOST_M).astype(float).T
        )
        ticked = np.arange(len(waypoint)) / self.world.tick_hz
        times = [
            np.diff(np.interp(lap, x, ticked))[0] for x in np.maximum.accumulate(waypoint + share).T
        ]
        worst = np.full((lanes, count), -np.inf)
        np.maximum.at(worst, (np.arange(lanes), waypoint.astype(int) % count), past)
        strayed = past[:, -1] >= LOST_M
        at = plan.path[int(waypoint[strayed.argmax() if strayed.any() else -1, -1]) % count]
        trouble = f"it {'leaves it' if strayed.any() else 'sticks'} near x = {at.real:.0f} m, y = {at.imag:.0f} m"
        return Trial(
            np.where(whole, times, np.inf),
            worst,
            off,
            np.stack(states, 1),
            np.stack(minds, 1),
            trouble,
        )


def rows_of(count: int, *columns: float | np.ndarray) -> np.ndarray:
    return np.stack([np.broadcast_to(x, count) for x in columns], axis=1).astype(float)
