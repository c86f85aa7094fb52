"""What the page draws: a car's dimensions, the ground and what stands on it, and a run."""

import dataclasses
import itertools
import math
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from diffcar.base.errors import InputError, suggest
from diffcar.battery.maneuvers.course import Course
from diffcar.battery.programs import RIVAL
from diffcar.car import Dials, Structure, plain_dials
from diffcar.live.tuning.design import as_car
from diffcar.live.tuning.measuring import Measurer
from diffcar.physics.drawing import dimension_names, dimensions, drawn, ground_sample
from diffcar.physics.observe import TRAILER
from diffcar.physics.wheels import wheels_of
from diffcar.playback.play import STRETCH_TICKS, Drive, played
from diffcar.runtime.program import Program
from diffcar.world import Line, Ramp, Terrain, World
from diffcar.world.layout import distances, leftward
from diffcar.world.model import ground_of
from diffcar.world.obstacles import Box, Obstacle, Wall
from diffcar.world.ruts import no_ruts
from diffcar.world.surfaces import patches
from diffcar.world.terrain import is_planar, pieces

TILE_POINTS = 113
_ROAD_STEP_M, _MOST_ROAD_ROWS = 1.0, 8192
_MOST_ROWS_PER_S, _MOST_SCRIPT_ROWS = 50, 12_000
_SHOULDER_M = 2
# The page shows the keys and gauges of a part if one of its dials is above 0.
_PARTS = {
    "boost": ("boost.thrust_m_per_s2",),
    "hop": ("hop.speed_m_per_s", "hop.drift_deg"),
    "drift": ("hop.drift_deg",),
    "turbo": ("turbo.torque_share",),
    "regen": ("regen.torque_nm",),
}
_GROUND_SAMPLE, _DIMENSIONS = Program(ground_sample), Program(dimensions)


def looks(dials: Dials) -> dict[str, Any]:
    """A car's dimensions, wheels and parts, the columns of its rows, and its trailer's looks."""
    structure = Structure.of(dials)
    sizes = zip(dimension_names(structure), _DIMENSIONS(as_car(dials))[0].tolist(), strict=True)
    own, towed = dict[str, Any](), dict[str, Any]()
    for name, size in sizes:
        (towed if name.startswith(TRAILER) else own)[name.removeprefix(TRAILER)] = size
    if towed:
        wheels = [name for name in wheels_of(structure.towed()) if f"x_{name}_m" in towed]
        most_deg = float(dials["trailer.max_angle_deg"])
        own["trailer"] = towed | {"wheels": wheels, "towed": True, "max_angle_deg": most_deg}
    has = {part: any(dials[name] > 0 for name in names) for part, names in _PARTS.items()}
    return own | {"wheels": wheels_of(structure), "columns": drawn(structure), "has": has}


def _rows(ground: Terrain, kind: type[Obstacle]) -> list[tuple[Any, ...]]:
    found = (piece for piece in pieces(ground) if isinstance(piece, kind))
    return [(o.x_m, o.y_m, o.yaw_deg, o.rise_m, *o._size_m()) for o in found]


def _road(line: Line) -> list[np.ndarray]:
    """The center line and the right and left edges, from end to end, in even steps of the first."""
    x, y, right, left = line.outline().T
    across = leftward(center := x + 1j * y, line.closed)
    paths = [center, center - right * across, center + left * across]
    paths = [np.append(path, path[:1] if line.closed else []) for path in paths]
    along = distances(paths[0])
    at = np.linspace(0, along[-1], min(2 + int(along[-1] / _ROAD_STEP_M), _MOST_ROAD_ROWS))
    return [np.interp(at, along, path).view(float).reshape(-1, 2) for path in paths]


class Scenery:
    """Making one may compile."""

    def __init__(
        self, world: World, line: Line | None, cones: Sequence[tuple[float, float]] = ()
    ) -> None:
        ground = ground_of(world)
        self.ruts: Sequence[np.ndarray] = [np.asarray(grid) for grid in no_ruts(ground)]
        shared = [np.zeros((), np.float32), *self.ruts]
        self._sampler = _GROUND_SAMPLE.bind(ground, shared=shared, row=[np.zeros(2, np.float32)])
        center, *edges = _road(line) if line else ([], [], [])
        self.summary: dict[str, Any] = {
            # Then one flat sheet draws it.
            "plain": is_planar(ground) and not patches(ground),
            "plane": self.standing([(0, 0), (1, 0), (0, 1)]),
            "soil": [
                [float(x) for x in (p.x_m, p.y_m, p.yaw_deg, p.length_m, p.width_m)]
                for p in patches(ground)
                if p._cells
            ],
            "blocks": self.standing(_rows(ground, Box)),
            "walls": self.standing(_rows(ground, Wall)),
            "line": self.standing(center),
            "edges": [self.standing(edge) for edge in edges],
            "lap": bool(line and line.closed),
            "circuit": bool(line and line.is_circuit),
            "cones": self.standing(cones),
        }

    def tile(self, x_m: float, y_m: float, cell_m: float) -> np.ndarray:
        """The `ground_sample` on a square grid around a place, x fastest."""
        steps = (np.arange(TILE_POINTS) - TILE_POINTS // 2) * cell_m
        places = np.stack(np.meshgrid(x_m + steps, y_m + steps), axis=-1).reshape(-1, 2)
        return self._sample(places, cell_m).astype("<f4")

    def _sample(self, places: np.ndarray, cell_m: float = 0.0) -> np.ndarray:
        return self._sampler(np.array(cell_m), *self.ruts, rows=[places])[0]

    def standing(self, rows: Any) -> list[list[float]]:
        """Rows that start with x and y, with the ground's height put in after those."""
        if not len(rows):
            return []
        rows = np.asarray(rows, float)
        heights = self._sample(rows[:, :2])[:, 0]
        return np.insert(rows, 2, heights, axis=1).round(5).tolist()


def maneuver_runs(
    measurer: Measurer, name: str, cars: list[Dials]
) -> tuple[Scenery, list[dict[str, Any]]]:
    """As the battery drives a maneuver: the ground of the first car's run, and each car's run.

    A later car that lacks the part for it has none.
    """
    bands, maneuvers = measurer.given, measurer.maneuvers
    if name not in maneuvers:
        raise InputError(f"unknown maneuver {name}. {suggest(name, maneuvers)}")
    maneuver, runs, places = maneuvers[name], [], []
    if maneuver._needs:
        maneuver._needs.check(name, cars[0])
    every, rival = max(1, int(bands.world.tick_hz / _MOST_ROWS_PER_S)), maneuver._rival()

    for dials in [car for car in cars if name not in measurer.unsuited(car)]:
        trace = measurer.trace(dials, name)
        table = _until_diverged(np.stack([*trace.values()], axis=1), name)
        places.append(np.c_[trace["x_m"], trace["y_m"]][: len(table)])
        table, grade = table[::every], float(trace["grade_pct"][0])
        runs.append(_run_of(dials, table, [*trace]) | {"grade_pct": grade})
        runs[-1]["rival"] = rival and _run_of(plain_dials(rival), table, [*trace], RIVAL)
    terrain = _narrowed(maneuver.terrain() or bands.world.terrain, np.concatenate(places))
    world = dataclasses.replace(bands.world, terrain=terrain, grade_pct=runs[0]["grade_pct"])
    line = maneuver.track.line if isinstance(maneuver, Course) else None
    return Scenery(world, line, maneuver._cones(cars[0])), runs


def script_runs(drive: Drive, cars: list[Dials]) -> tuple[Scenery, list[dict[str, Any]]]:
    """As `maneuver_runs`, for each car in the place of the drive's own."""
    ticks, runs = drive.script.ticks, []
    every = max(int(drive.world.tick_hz / _MOST_ROWS_PER_S), math.ceil(ticks / _MOST_SCRIPT_ROWS))
    # Counted back from the last tick, so that it ends where `run` does.
    shown = np.arange(ticks)[::-1] % every == 0
    for dials in cars:
        parts, names = [], played(Structure.of(dials))
        stretches = dataclasses.replace(drive, car=as_car(dials)).play()
        for first, stretch in zip(itertools.count(0, STRETCH_TICKS), stretches):
            parts.append(np.stack([*stretch.values()], 1)[shown[first : first + STRETCH_TICKS]])
        table = _until_diverged(np.concatenate(parts), "the script")
        runs.append(_run_of(dials, table, names) | {"grade_pct": float(drive.world.grade_pct)})
    world = dataclasses.replace(drive.world, terrain=drive.track.terrain)
    return Scenery(world, drive.track.line), runs


def _until_diverged(table: np.ndarray, name: str) -> np.ndarray:
    table = table[np.logical_and.accumulate(np.isfinite(table).all(axis=1))]
    if not len(table):
        raise InputError(f"the simulation diverged in {name}. Soften the car.")
    return table


def _run_of(dials: Dials, table: np.ndarray, names: Sequence[str], prefix: str = "") -> Any:
    own = looks(dials)
    rows = table[:, [names.index(prefix + column) for column in own["columns"]]]
    return {"rows": rows.astype(float).round(3).tolist(), "looks": own}


def _narrowed(terrain: Terrain, places: np.ndarray) -> Terrain:
    """With no ramp wider than the cars need. One that has no sides shows no shape."""

    def narrow(piece: Any) -> Any:
        if not isinstance(piece, Ramp):
            return piece
        reach = np.ceil(np.abs(piece._local(*places.T)[1]).max()) + _SHOULDER_M
        return dataclasses.replace(piece, width_m=min(float(piece.width_m), 2 * float(reach)))

    return jax.tree.map(narrow, terrain, is_leaf=lambda piece: isinstance(piece, Ramp))
