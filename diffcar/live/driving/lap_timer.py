"""Lap times, from a car's place after each tick."""

import numpy as np

from diffcar.live.driving.driven_car import Seen
from diffcar.racing.edges import Edges
from diffcar.world.track import CUT_M

_MOVING_M_PER_S = 0.1
# Of the steps of the center line, in a search of it all.
_COARSE = 25


class LapTimer:
    """A lap starts as the car moves off or crosses the line. One that is cut is never the best."""

    def __init__(self, edges: Edges) -> None:
        self._edges = edges
        self.last_s: float | None = None
        self.best_s: float | None = None
        self.was_cut = False
        self.restart()

    def restart(self) -> None:
        self.began_s: float | None = None
        self.is_cut = False
        # The distance is negative while the car is behind the line, having backed over it.
        self._step, self._along_m, self._time_s = np.zeros(1, int), 0.0, 0.0

    def saw(self, seen: Seen, time_s: float) -> bool:
        """Whether a lap began in that tick."""
        lap_m, before_m, began_s = self._edges.length_m, self._along_m, self.began_s
        along_m, past_m = self._find(np.array([complex(seen["x_m"], seen["y_m"])]))
        self._along_m += (along_m - before_m + lap_m / 2) % lap_m - lap_m / 2
        line_m = lap_m if self._along_m >= lap_m else 0.0
        if began_s is None:
            self.began_s = self._time_s if seen["speed_m_per_s"] > _MOVING_M_PER_S else None
        elif before_m < line_m <= self._along_m:
            times = self._time_s, time_s
            self.began_s = float(np.interp(line_m, (before_m, self._along_m), times))
            if line_m:
                self.last_s, self.was_cut = self.began_s - began_s, self.is_cut
                if not self.is_cut:
                    self.best_s = min(self.last_s, self.best_s or np.inf)
            self._along_m, self.is_cut = self._along_m - line_m, False
        elif self._along_m < -lap_m:
            self._along_m += lap_m
        self._time_s, self.is_cut = time_s, self.is_cut or past_m > CUT_M
        return self.began_s != began_s

    def _find(self, place: np.ndarray) -> tuple[float, float]:
        """How far along the lap it is, and how far past an edge."""
        edges = self._edges
        past_m = -float(np.min(edges.room_m(place, self._step)))
        if past_m > CUT_M:  # It may be heading for any other part of the road.
            self._step[0] = _COARSE * np.abs(edges.center[::_COARSE] - place).argmin()
        self._step = step = edges.nearest(place, self._step)
        ahead_m = ((place - edges.center[step]) / edges.ahead(step)).real
        return float((step * edges.length_m / len(edges.center) + ahead_m)[0]), past_m
