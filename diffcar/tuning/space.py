"""The free dials of a fit, as a point in the unit cube.

A coordinate runs across its dial's bounds, by ratio if they are positive. So a step means about
as much on one dial as on another.
"""

import itertools
import math
from collections.abc import Collection, Iterable, Mapping

import numpy as np

from diffcar.base.dial import OFF
from diffcar.base.errors import InputError
from diffcar.car.build import check_order
from diffcar.car.model import ORDERED
from diffcar.car.paths import DIALS, entries, from_vector, locate, split_path, to_vector

Bounds = tuple[float, float]
Free = Iterable[str] | Mapping[str, Bounds | None]
Dials = Mapping[str, np.ndarray]

DEFAULT = "default"
# Digits kept of a dial that moved, and of one that follows another.
_DIGITS = 4
_FOLLOWER_DIGITS = 6
# How near a dial may come to the one that it must stay below.
_ORDER_GAP = 0.95


class Space:
    def __init__(self, dials: Dials, free: Free | None = None, fixed: Collection[str] = ()) -> None:
        self.shapes = [value.shape for value in dials.values()]
        self.vector = to_vector(dials)
        self.all_paths = [path for name in DIALS for path in entries(name, dials[name])]
        self._slot = {path: i for i, path in enumerate(self.all_paths)}
        self._held = {path for name in fixed for path in expand(name, dials, everything=True)}
        self.bounds = {p: b for p, b in free_bounds(dials, free).items() if p not in self._held}
        if not self.bounds:
            raise InputError("no dial is free. Free at least one; `diffcar dials` lists them.")
        self.dial_names = {split_path(path)[0] for path in self.bounds}
        self._slots = [self._slot[path] for path in self.bounds]
        self._low, self._high = np.array(list(self.bounds.values())).T
        self._by_ratio = self._low > 0
        gears = list(entries("gearbox.ratios", dials["gearbox.ratios"]))
        self._ordered = [*ORDERED, *zip(gears[1:], gears, strict=False)]
        given = self.vector[self._slots]
        self._inside = (self._low <= given) & (given <= self._high)
        self.start = self.point(np.clip(given, self._low, self._high))
        # Free dials that start at a bound, because the car's own value lies outside.
        self.clipped = list(itertools.compress(self.bounds, ~self._inside))
        self._check_start()

    def _check_start(self) -> None:
        car = self.cars(self.start[None])[0]
        check_order(from_vector(car, self.shapes))
        for path, (low, high) in self.bounds.items():
            value = car[self._slot[path]]
            if not low <= value <= high:
                raise InputError(
                    f"the bounds of {path}, [{low:g}, {high:g}], put it out of order with the dial "
                    f"next to it. Make them reach {value:g}."
                )

    def point(self, values: np.ndarray) -> np.ndarray:
        """Where these values of the free dials lie."""
        low, high = self._scaled(self._low), self._scaled(self._high)
        return (self._scaled(values) - low) / (high - low)

    def cars(self, points: np.ndarray, *, rounded: bool = True) -> np.ndarray:
        """The whole car at each point, as rows of `to_vector`."""
        low, high = self._scaled(self._low), self._scaled(self._high)
        values = low + (high - low) * points
        values = np.where(self._by_ratio, np.exp(np.where(self._by_ratio, values, 0)), values)
        if rounded:
            values = np.clip(_round(values, _DIGITS), self._low, self._high)
            unmoved = (points == self.start) & self._inside
            values = np.where(unmoved, self.vector[self._slots], values)
        cars = np.tile(self.vector, (len(points), 1))
        cars[:, self._slots] = values
        self._keep_order(cars)
        self._follow(cars)
        return (
            np.where(cars == self.vector, cars, _round(cars, _FOLLOWER_DIGITS)) if rounded else cars
        )

    def dials(self, point: np.ndarray) -> dict[str, np.ndarray]:
        return from_vector(self.cars(point[None])[0], self.shapes)

    def directions(self, point: np.ndarray) -> np.ndarray:
        """How the whole car changes along each coordinate."""
        step = 1e-5 * np.eye(len(point))
        ahead, behind = (self.cars(point + side * step, rounded=False) for side in (1, -1))
        return (ahead - behind) / 2e-5

    def changes(self, point: np.ndarray) -> dict[str, tuple[float, float]]:
        pairs = zip(self.vector.tolist(), self.cars(point[None])[0].tolist(), strict=True)
        return {
            path: pair
            for path, pair in zip(self.all_paths, pairs, strict=True)
            if pair[0] != pair[1]
        }

    def _scaled(self, values: np.ndarray) -> np.ndarray:
        return np.where(self._by_ratio, np.log(np.where(self._by_ratio, values, 1)), values)

    def _keep_order(self, cars: np.ndarray) -> None:
        def slots_and_gap(low: str, high: str) -> tuple[int, int, float]:
            below, above = self._slot[low], self._slot[high]
            given = self.vector[below] / self.vector[above] * (1 + 1e-9)
            return below, above, given if _ORDER_GAP < given < 1 else _ORDER_GAP

        for low, high in self._ordered:
            if low in self.bounds:
                below, above, gap = slots_and_gap(low, high)
                cars[:, below] = np.minimum(cars[:, below], cars[:, above] * gap)
        for low, high in reversed(self._ordered):
            if high in self.bounds:
                below, above, gap = slots_and_gap(low, high)
                cars[:, above] = np.maximum(cars[:, above], cars[:, below] / gap)

    def _follow(self, cars: np.ndarray) -> None:
        for name, spec in DIALS.items():
            if spec.follows in self.bounds and name not in self.bounds and name not in self._held:
                slot, leader = self._slot[name], self._slot[str(spec.follows)]
                moved = cars[:, leader] / self.vector[leader]
                cars[:, slot] = np.clip(self.vector[slot] * moved, *spec.valid)


def free_bounds(dials: Dials, free: Free | None) -> dict[str, Bounds]:
    """Each free number's bounds, by path."""
    free = [DEFAULT] if free is None else [free] if isinstance(free, str) else free
    asked = dict(free) if isinstance(free, Mapping) else dict.fromkeys(free)
    bounds = {}
    # Bounds that were spelled out win over those that a table or the default set brings.
    for name, given in sorted(asked.items(), key=lambda item: item[1] is not None):
        for path in expand(name, dials):
            _check_movable(path, dials)
            bounds[path] = fit_range(path, dials) if given is None else _checked(path, given, dials)
    return bounds


def _check_movable(path: str, dials: Dials) -> None:
    name = split_path(path)[0]
    if DIALS[name].shape == "choice":
        raise InputError(f"{path} is a choice, so it cannot be free. Set it, and fit each in turn.")
    if DIALS[name].choices == OFF and dials[name] == OFF["off"]:
        raise InputError(f"{path} is off, so it cannot be free. Set it to a first guess.")


def expand(name: str, dials: Dials, *, everything: bool = False) -> list[str]:
    """The single numbers that a dial, a table of dials, or "default" stands for."""
    if name == DEFAULT:
        names = [dial for dial, spec in DIALS.items() if spec.free]
    else:
        table = [dial for dial in DIALS if dial.startswith(f"{name}.")]
        # The layout is a choice of car, so only its own name frees it.
        names = [d for d in table if everything or (DIALS[d].fit and not DIALS[d].choices)]
    if names:
        return [path for dial in names for path in entries(dial, dials[dial])]
    dial, _ = locate(name, dials)
    paths = {
        p: at for p, at in entries(dial, dials[dial]).items() if f"{p}.".startswith(f"{name}.")
    }
    if DIALS[dial].shape == "curve" and not everything:
        paths = {path: at for path, at in paths.items() if at[1] == 1}
    if not paths:
        raise InputError(f"{name} cannot be free. Free the curve's torques: {dial}.")
    return list(paths)


def fit_range(path: str, dials: Dials) -> Bounds:
    """The plausible range of one number, widened to hold its present value."""
    name, index = locate(path, dials)
    spec, value = DIALS[name], float(dials[name][index])
    if spec.fit is None:
        low, high = (value / 2, value * 2) if value > 0 else spec.valid
    else:
        scale = np.broadcast_to(math.prod(dials[per] for per in spec.fit_per), dials[name].shape)
        low, high = _round(np.multiply(spec.fit, scale[index]), _DIGITS).tolist()
    return max(min(low, value), spec.valid[0]), min(max(high, value), spec.valid[1])


def _checked(path: str, given: Bounds, dials: Dials) -> Bounds:
    if not isinstance(given, list | tuple) or len(given) != 2:
        raise InputError(f"the bounds of {path} are {given!r}. Use a pair, [low, high].")
    spec = DIALS[locate(path, dials)[0]]
    low, high = (spec.number(f"a bound of {path}", end) for end in given)
    if low >= high:
        raise InputError(f"the bounds of {path} are [{low:g}, {high:g}]. Put the lower one first.")
    return low, high


def _round(values: np.ndarray, digits: int) -> np.ndarray:
    return np.array([float(f"{x:.{digits}g}") for x in values.ravel()]).reshape(values.shape)
