"""What the page draws: a car's measures, and a world's blocks, walls, line, cones and ground."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from diffcar.live.tuning.design import as_car
from diffcar.physics.body.poses import MEASURES, footing, measures
from diffcar.runtime.program import Program
from diffcar.tuning.dial_space import Dials
from diffcar.world.model import World, ground_of
from diffcar.world.obstacles import Box, Obstacle, Wall
from diffcar.world.ruts import no_ruts
from diffcar.world.surfaces import patches
from diffcar.world.terrain import Terrain, is_planar, pieces
from diffcar.world.track import Line

TILE_POINTS = 113
_LINE_EVERY = 3
_FOOTING, _MEASURES = Program(footing), Program(measures)


def looks(dials: Dials) -> dict[str, float]:
    return dict(zip(MEASURES, _MEASURES(as_car(dials))[0].tolist(), strict=True))


def _rows(ground: Terrain, kind: type[Obstacle]) -> list[tuple[Any, ...]]:
    found = (piece for piece in pieces(ground) if isinstance(piece, kind))
    return [(o.x_m, o.y_m, o.yaw_deg, o.rise_m, *o._size_m()) for o in found]


class Scenery:
    """Making one may compile."""

    def __init__(
        self, world: World, line: Line | None, cones: Sequence[tuple[float, float]] = ()
    ) -> None:
        ground = ground_of(world)
        self.ruts: Sequence[np.ndarray] = [np.asarray(grid) for grid in no_ruts(ground)]
        shared = [np.zeros((), np.float32), *self.ruts]
        self._footing = _FOOTING.bind(ground, shared=shared, row=[np.zeros(2, np.float32)])
        path = [] if line is None else line.samples()[::_LINE_EVERY, :2]
        self.summary: dict[str, Any] = {
            # Then one flat sheet draws it.
            "plain": is_planar(ground) and not patches(ground),
            "plane": self._standing([(0, 0), (1, 0), (0, 1)]),
            "soil": [
                [float(x) for x in (p.x_m, p.y_m, p.yaw_deg, p.length_m, p.width_m)]
                for p in patches(ground)
                if p._cells
            ],
            "blocks": self._standing(_rows(ground, Box)),
            "walls": self._standing(_rows(ground, Wall)),
            "line": self._standing(path),
            "cones": self._standing(cones),
        }

    def tile(self, x_m: float, y_m: float, cell_m: float) -> np.ndarray:
        """The `footing` on a square grid around a place, x fastest."""
        steps = (np.arange(TILE_POINTS) - TILE_POINTS // 2) * cell_m
        places = np.stack(np.meshgrid(x_m + steps, y_m + steps), axis=-1).reshape(-1, 2)
        return self._sample(places, cell_m).astype("<f4")

    def _sample(self, places: np.ndarray, cell_m: float = 0.0) -> np.ndarray:
        return self._footing(np.array(cell_m), *self.ruts, rows=[places])[0]

    def _standing(self, rows: Any) -> list[list[float]]:
        """Rows that start with x and y, with the ground's height put in after those."""
        if not len(rows):
            return []
        rows = np.asarray(rows, float)
        heights = self._sample(rows[:, :2])[:, 0]
        return np.insert(rows, 2, heights, axis=1).round(5).tolist()
