"""From points of a fit's space to everything that its loss reads, in every condition."""

import dataclasses
import itertools
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from diffcar.base.errors import InputError, suggest
from diffcar.battery.bench import Bench
from diffcar.car.paths import from_vector
from diffcar.tuning.design import Range, checked_range, figures
from diffcar.tuning.space import Space

# True for the usual spread, or ranges of "payload_kg" and "friction".
Robust = bool | Mapping[str, Range]

_USUAL_SPREAD = 0.05
_STEP = 1e-5


@dataclasses.dataclass(frozen=True)
class Condition:
    payload_kg: float = 0.0
    friction: float = 1.0  # multiplies the world's

    def __str__(self) -> str:
        return f"payload {self.payload_kg:g} kg, friction × {self.friction:g}"


def conditions(robust: Robust, mass_kg: float) -> list[Condition]:
    """The car as it is, and then the other corners of the ranges."""
    if not isinstance(robust, bool | Mapping):
        raise InputError(f"robust is {robust!r}. Use true, false or a table of ranges.")
    if isinstance(robust, bool):
        usual = {
            "payload_kg": (0, round(_USUAL_SPREAD * mass_kg)),
            "friction": (1 - _USUAL_SPREAD, 1),
        }
        robust = usual if robust else {}
    valid = {"payload_kg": (-mass_kg / 2, 10 * mass_kg), "friction": (0.05, 3)}
    ranges = {"payload_kg": (0.0, 0.0), "friction": (1.0, 1.0)}
    for name, given in robust.items():
        if name not in valid:
            raise InputError(f"unknown key robust.{name}. {suggest(name, valid)}")
        ranges[name] = checked_range(f"robust.{name}", given, *valid[name])
    corners = itertools.starmap(Condition, itertools.product(*ranges.values()))
    return list(dict.fromkeys([Condition(), *corners]))


class Probe:
    """A row of values is the bench's columns in each condition, and then the design figures.

    After those come the bench's columns for each copy: the car with scaled dials, in one run.
    """

    def __init__(self, space: Space, bench: Bench, among: Sequence[Condition]) -> None:
        self.space, self.bench, self.conditions = space, bench, among
        self._figures = list(figures(from_vector(space.vector, space.shapes)))
        self._scale, self._shift = np.ones((2, len(among), len(space.vector)))
        self._shift *= 0
        self._scale[:, space.all_paths.index("world.friction")] = [c.friction for c in among]
        self._shift[:, space.all_paths.index("chassis.mass_kg")] = [c.payload_kg for c in among]
        self._copies: list[tuple[str, np.ndarray, np.ndarray]] = []

    def add_copy(self, maneuver: str, column: int, scale: np.ndarray) -> int:
        """A copy in the condition of `column`. Its own columns are later by the result."""
        width = len(self.bench.columns)
        condition = column // width
        copy = maneuver, scale * self._scale[condition], self._shift[condition]
        same = [all(map(np.array_equal, copy, other)) for other in self._copies]
        if not any(same):
            self._copies.append(copy)
        return self._first_of_copy([*same, True].index(True)) - condition * width

    def column(self, name: str, condition: int = 0) -> int:
        width = len(self.bench.columns)
        if name in self._figures:
            return len(self.conditions) * width + self._figures.index(name)
        return condition * width + self.bench.columns.index(name)

    def columns_of(self, maneuver: str) -> np.ndarray:
        own = np.flatnonzero([name.rpartition(".")[0] == maneuver for name in self.bench.columns])
        firsts = [index * len(self.bench.columns) for index in range(len(self.conditions))]
        firsts += [self._first_of_copy(i) for i, c in enumerate(self._copies) if c[0] == maneuver]
        return np.concatenate([first + own for first in firsts])

    def in_condition(self, values: np.ndarray, condition: int) -> np.ndarray:
        return values[condition * len(self.bench.columns) :][: len(self.bench.columns)]

    def values(self, cars: np.ndarray, only: Collection[str]) -> np.ndarray:
        driven = self.bench.values(self._varied(cars), only).reshape(len(cars), -1)
        copies = [
            self.bench.values(cars * scale + shift, {name} & {*only})
            for name, scale, shift in self._copies
        ]
        return np.concatenate([driven, self._designed(cars), *copies], axis=1)

    def slopes(self, cars: np.ndarray, directions: np.ndarray, only: Collection[str]) -> np.ndarray:
        """For each car, the derivative of each value (rows) along each of its directions."""
        count, length, width = directions.shape
        along = (directions[:, None] * self._scale[:, None]).reshape(-1, length, width)
        driven = self.bench.slopes(self._varied(cars), along, only)
        driven = driven.swapaxes(1, 2).reshape(count, -1, length)
        ahead, behind = (
            self._designed(cars[:, None] + side * directions) for side in (_STEP, -_STEP)
        )
        others = [(ahead - behind) / (2 * _STEP)] + [
            self.bench.slopes(cars * scale + shift, directions * scale, {name} & {*only})
            for name, scale, shift in self._copies
        ]
        slopes = np.concatenate([driven, *(part.swapaxes(1, 2) for part in others)], axis=1)
        return np.where(np.isfinite(slopes), slopes, 0.0)

    def _first_of_copy(self, index: int) -> int:
        return (len(self.conditions) + index) * len(self.bench.columns) + len(self._figures)

    def _varied(self, cars: np.ndarray) -> np.ndarray:
        return (cars[:, None] * self._scale + self._shift).reshape(-1, cars.shape[1])

    def _designed(self, cars: np.ndarray) -> np.ndarray:
        return np.stack(list(figures(from_vector(cars, self.space.shapes)).values()), axis=-1)
