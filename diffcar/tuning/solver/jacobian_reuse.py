"""The Jacobian that a search steers by, at no more cost than it is worth.

On plain ground it comes from automatic differentiation. Other ground would need a program of its
own for that, which takes longer to compile than a whole fit, so there it comes from differences.
"""

from collections.abc import Collection

import numpy as np

from diffcar.tuning.solver.evaluator import Evaluator

# In shares of a dial's range.
_STEP = 0.01
_STALE = 0.25


class JacobianCache:
    """Keeps each maneuver's last rows, which serve again near the point where they were taken."""

    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self._kept: dict[str, tuple[np.ndarray, np.ndarray]] = {}

    def at(self, points: np.ndarray, wanted: Collection[str], fresh: Collection[str]) -> np.ndarray:
        """For each point, each value's derivative (rows) along each free dial.

        The rows of a maneuver that is not `wanted` are 0. Those of a `fresh` one are taken anew.
        """
        evaluator, space = self._evaluator, self._evaluator.space
        due = {name for name in wanted if not self._serves(name, points, name in fresh)}
        plain = due & evaluator.battery.on_plain_ground()
        directions = np.array([space.directions(point) for point in points])
        found = evaluator.slopes(space.cars(points), directions, plain)
        if rough := due - plain:
            rows = np.concatenate([evaluator.columns_of(name) for name in rough])
            found[:, rows] = [self._differences(point, rough)[rows] for point in points]
        for name in wanted:
            rows = evaluator.columns_of(name)
            if name in due:
                self._kept[name] = points[0], found[0, rows]
            else:
                found[:, rows] = self._kept[name][1]
        return found

    def _serves(self, name: str, points: np.ndarray, fresh: bool) -> bool:
        return name in self._kept and bool(
            np.abs(points - self._kept[name][0]).max() <= (0 if fresh else _STALE)
        )

    def _differences(self, point: np.ndarray, only: Collection[str]) -> np.ndarray:
        steps = np.where(point > 0.5, -_STEP, _STEP)
        cars = self._evaluator.space.cars(np.vstack([point, point + np.diag(steps)]), rounded=False)
        values = self._evaluator.values(cars, only)
        with np.errstate(invalid="ignore"):
            slopes = (values[1:] - values[0]).T / steps
        return np.where(np.isfinite(slopes), slopes, 0.0)
