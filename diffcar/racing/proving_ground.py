"""One car on one circuit, ready to try plans on."""

import dataclasses
import math

import numpy as np

from diffcar.base.threads import cores, start_thread
from diffcar.car import Car, Structure
from diffcar.playback.play import Playback
from diffcar.racing.driver import WAYPOINT, Gains
from diffcar.racing.edges import Edges
from diffcar.racing.plan import Plan
from diffcar.racing.point_mass import grip_program, leveled, limits_of, times_s
from diffcar.racing.stint import MOST_WAYPOINTS, PLAN_STINT, Stint, Terms, blank_mind
from diffcar.runtime.program import Bound, Program
from diffcar.world import Track, World

# So many stints take no longer than one, where vectors are widest.
LANES = 16
LOST_M = 4.0
# The laps before the timed one last at least this long, so that it is a flying lap.
_RUN_IN_S = 20.0
# A lap is given up after this many times a point mass's.
_PATIENCE = 2.5
# This near, a trial goes by the edge itself, and not by what the waypoints say of it.
_NEAR_EDGE_M = 1.0
_SAMPLED = 10


@dataclasses.dataclass(frozen=True)
class Trial:
    """Drives from rest to the end of a flying lap, with an entry for each lane."""

    time_s: np.ndarray  # of that lap, and infinite if it was not finished
    past_edge_m: np.ndarray  # the most at each waypoint, in any lap
    states: np.ndarray  # as each stint began
    ended: complex  # where the last of them did
    # The most in the flying lap alone.
    flying_past_m: np.ndarray
    off_line_m: np.ndarray


class ProvingGround:
    def __init__(self, car: Car, world: World, track: Track) -> None:
        self.edges, self.car, self.structure = Edges(track), car, Structure.of(car)
        self.world = world = dataclasses.replace(world, terrain=track.terrain)
        self.grip, self.playback = grip_program(car, world), Playback(car, world)
        self.rest = self.playback.start(0.0, track.line)
        self._start = np.append(blank_mind(0), self.rest[0]).astype(self.rest[0].dtype)
        self._stint = self.bound(PLAN_STINT)
        center, bare = self.edges.center[::_SAMPLED], grip_program(car, leveled(world))
        rows = [np.c_[np.real(center), np.imag(center), np.zeros(len(center))]]
        # With the mean grip of the track.
        self.level = leveled(world, float(np.mean(self.grip(rows=rows)[0] / bare(rows=rows)[0])))
        self.limits = limits_of(car, self.level)

    def bound(self, program: Program) -> Bound:
        state = self._start
        shared = (MOST_WAYPOINTS + 1, len(WAYPOINT) + 1), (), len(vars(Gains()))
        row = state.shape, state.shape, len(Terms._fields)
        shared, row = ([np.zeros(shape, state.dtype) for shape in x] for x in (shared, row))
        return program.bind(self.car, self.world, shared=shared, row=row)

    def table(self, plan: Plan) -> list[np.ndarray]:
        """The plan as the stints take it."""
        count, shape = len(plan.path), (MOST_WAYPOINTS + 1, len(WAYPOINT) + 1)
        table = np.zeros(shape, self._start.dtype)
        table[:count] = np.c_[plan.waypoints(), plan.margin_m]
        table[count] = table[0]
        return [table, np.array(count), plan.gains]

    def drive(
        self, table: list[np.ndarray], *rows: np.ndarray, program: Bound | None = None
    ) -> Stint:
        """A stint for each row of starts, prices and terms, on all cores."""
        call, batches = program or self._stint, math.ceil(len(rows[0]) / LANES)
        size = LANES * math.ceil(batches / cores())
        first, *others = ([x[i : i + size] for x in rows] for i in range(0, len(rows[0]), size))
        tasks = [start_thread(lambda own=own: call(*table, rows=own)) for own in others]
        parts = [call(*table, rows=first), *(task.result() for task in tasks)]
        return Stint(*map(np.concatenate, zip(*parts, strict=True)))

    def out_laps(self, plan: Plan) -> tuple[int, float, float]:
        """How many laps come before the timed one, the ticks of warming up, and the most in all."""
        lap_s, hz = times_s(plan.path, self.limits).sum(), self.world.tick_hz
        laps = math.ceil(_RUN_IN_S / lap_s)
        longest_s = _PATIENCE * lap_s * (laps + 1) + _RUN_IN_S
        return laps, plan.warming * laps * lap_s * hz, longest_s * hz

    def trial(self, plan: Plan, terms: Terms) -> Trial:
        """With a lane for each entry of the terms' arrays. It sets their `until`."""
        count, (laps, warming, longest) = len(plan.path), self.out_laps(plan)
        lap, ticks = np.array([laps, laps + 1]) * count, np.min(terms.ticks)
        rows = terms._replace(until=lap[1] + 2).rows()
        states, traces = [np.tile(self._start, (len(rows), 1))], []
        whole = going = np.ones(len(rows), bool)
        while going.any() and len(traces) * ticks < longest:
            table = self.table(plan.eased(1 - len(traces) * ticks / warming))
            found = self.drive(table, states[-1], 0 * states[-1], rows)
            states.append(found.end)
            traces.append(np.nan_to_num(found.trace, nan=LOST_M).astype(float))
            whole = whole & (traces[-1][:, :, 2].max(axis=1) < LOST_M)
            going = whole & (found.end[:, 0] < lap[1] + 2)

        waypoint, share, past, off, live, _, x, y = np.concatenate(traces, axis=1).T
        near = np.abs(past) < _NEAR_EDGE_M
        steps = plan.steps[waypoint[near].astype(int) % count]
        past[near] = -np.min(self.edges.room_m((x + 1j * y)[near], steps), axis=0)
        clocks = (np.cumsum(live, axis=0) - live) / self.world.tick_hz
        lanes = zip(np.maximum.accumulate(waypoint + share).T, clocks.T, strict=True)
        times = [np.diff(np.interp(lap, *own))[0] for own in lanes]
        worst = np.full((len(rows), count), -np.inf)
        np.maximum.at(worst, (np.arange(len(rows)), waypoint.astype(int) % count), past)
        ended = np.append(np.flatnonzero(past[:, -1] >= LOST_M), -1)[0]
        where = plan.path[int(waypoint[ended, -1]) % count]
        times = np.where(whole & ~going, times, np.inf)
        flying = (x.max(axis=0, where=waypoint >= lap[0], initial=0) for x in (past, np.abs(off)))
        return Trial(times, worst, np.stack(states, 1), where, *flying)
