"""A maneuver as the battery drives it, for the page to play back."""

import dataclasses
from typing import Any

import jax
import numpy as np

from diffcar.base.errors import InputError, suggest
from diffcar.battery.maneuvers.course import Course
from diffcar.live.driving.scenery import Scenery, looks
from diffcar.live.tuning.measuring import Measurer
from diffcar.physics.body.poses import DRAWN
from diffcar.tuning.bands import Bands
from diffcar.tuning.dial_space import Dials
from diffcar.world.ramp import Ramp
from diffcar.world.terrain import Terrain

_MOST_ROWS_PER_S = 50
_X = DRAWN.index("x_m")
_SHOULDER_M = 2


def maneuver_runs(
    measurer: Measurer, bands: Bands, name: str, cars: list[Dials]
) -> tuple[Scenery, list[dict[str, Any]]]:
    """The ground of the first car's run, and each car's run."""
    if name not in bands.maneuvers:
        raise InputError(f"unknown maneuver {name}. {suggest(name, bands.maneuvers)}")
    maneuver, runs = bands.maneuvers[name], []
    every = max(1, int(bands.world.tick_hz / _MOST_ROWS_PER_S))
    for dials in cars:
        trace = measurer.trace(dials, name)
        rows = np.stack([trace[column] for column in DRAWN], axis=1)
        rows = rows[np.logical_and.accumulate(np.isfinite(rows).all(axis=1))]
        if not len(rows):
            raise InputError(f"the simulation diverged in {name}. Soften the car.")
        grade, rows = float(trace["grade_pct"][0]), rows[::every].round(3)
        runs.append({"rows": rows.tolist(), "grade_pct": grade, "looks": looks(dials)})
    places = np.array([row[_X : _X + 2] for run in runs for row in run["rows"]])
    terrain = _narrowed(maneuver.terrain() or bands.world.terrain, places)
    world = dataclasses.replace(bands.world, terrain=terrain, grade_pct=runs[0]["grade_pct"])
    line = maneuver.track.line if isinstance(maneuver, Course) else None
    return Scenery(world, line, maneuver._cones()), runs


def _narrowed(terrain: Terrain, places: np.ndarray) -> Terrain:
    """With no ramp wider than the cars need. One that has no sides shows no shape."""

    def narrow(piece: Any) -> Any:
        if not isinstance(piece, Ramp):
            return piece
        reach = np.ceil(np.abs(piece._local(*places.T)[1]).max()) + _SHOULDER_M
        return dataclasses.replace(piece, width_m=min(float(piece.width_m), 2 * float(reach)))

    return jax.tree.map(narrow, terrain, is_leaf=lambda piece: isinstance(piece, Ramp))
