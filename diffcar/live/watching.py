"""A maneuver as the battery drives it, for the page to play back."""

import dataclasses
from typing import Any

import numpy as np

from diffcar.base.errors import InputError, suggest
from diffcar.battery.maneuvers import Course
from diffcar.live.gauges import Gauges
from diffcar.live.scenery import Scenery, looks
from diffcar.physics.drawing import DRAWN
from diffcar.tuning.bands import Bands
from diffcar.tuning.space import Dials

_MOST_ROWS_PER_S = 50


def watched(
    gauges: Gauges, bands: Bands, name: str, cars: list[Dials]
) -> tuple[Scenery, list[dict[str, Any]]]:
    """The ground of the first car's run, and each car's run."""
    if name not in bands.maneuvers:
        raise InputError(f"unknown maneuver {name}. {suggest(name, bands.maneuvers)}")
    maneuver, runs = bands.maneuvers[name], []
    every = max(1, int(bands.world.tick_hz / _MOST_ROWS_PER_S))
    for dials in cars:
        trace = gauges.trace(dials, name)
        rows = np.stack([trace[column] for column in DRAWN], axis=1)
        rows = rows[np.logical_and.accumulate(np.isfinite(rows).all(axis=1))]
        if not len(rows):
            raise InputError(f"the simulation diverged in {name}. Soften the car.")
        grade, rows = float(trace["grade_pct"][0]), rows[::every].round(3)
        runs.append({"rows": rows.tolist(), "grade_pct": grade, "looks": looks(dials)})
    terrain = maneuver.terrain() or bands.world.terrain
    world = dataclasses.replace(bands.world, terrain=terrain, grade_pct=runs[0]["grade_pct"])
    line = maneuver.track.line if isinstance(maneuver, Course) else None
    return Scenery(world, line, maneuver._cones()), runs
