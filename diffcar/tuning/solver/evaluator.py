"""From points of a fit's space to everything that its loss reads, in every condition."""

import dataclasses
import itertools
from collections.abc import Callable, Collection, Mapping, Sequence

import numpy as np

from diffcar.base.errors import InputError
from diffcar.battery.batched import BatchedBattery
from diffcar.car import from_vector
from diffcar.io.toml import check_keys
from diffcar.tuning.design_checks import Range, checked_range, figures
from diffcar.tuning.dial_space import Space

# True for the usual spread, or ranges of "payload_kg" and "friction".
Robust = bool | Mapping[str, Range]

_USUAL_SPREAD = 0.05
_STEP = 1e-5
_REMEMBERED_RUNS = 4096


class Cancelled(Exception):
    """Another thread no longer wants this fit."""


@dataclasses.dataclass(frozen=True)
class Condition:
    payload_kg: float = 0.0
    friction: float = 1.0  # multiplies the world's

    def __str__(self) -> str:
        return f"payload {self.payload_kg:g} kg, friction × {self.friction:g}"


def conditions(robust: Robust | None, mass_kg: float) -> list[Condition]:
    """The car as it is, and then the other corners of the ranges."""
    if not isinstance(robust, bool | Mapping | None):
        raise InputError(f"robust is {robust!r}. Use true, false or a table of ranges.")
    if not isinstance(robust, Mapping):
        usual = {
            "payload_kg": (0, round(_USUAL_SPREAD * mass_kg)),
            "friction": (1 - _USUAL_SPREAD, 1),
        }
        robust = usual if robust else {}
    valid = {"payload_kg": (-mass_kg / 2, 10 * mass_kg), "friction": (0.05, 3)}
    ranges = {"payload_kg": (0.0, 0.0), "friction": (1.0, 1.0)}
    check_keys(robust, valid, "robust.")
    for name, given in robust.items():
        ranges[name] = checked_range(f"robust.{name}", given, *valid[name])
    corners = itertools.starmap(Condition, itertools.product(*ranges.values()))
    return list(dict.fromkeys([Condition(), *corners]))


class Evaluator:
    """A row of values is the battery's columns in each condition, and then the design figures.

    After those come the battery's columns for each copy: the car with scaled dials, in one run.
    """

    def __init__(self, space: Space, battery: BatchedBattery, among: Sequence[Condition]) -> None:
        self.space, self.battery, self.conditions = space, battery, among
        self.cancelled = False
        self._figures = list(figures(from_vector(space.vector, space.shapes)))
        self._scale, self._shift = np.ones((2, len(among), len(space.vector)))
        self._shift *= 0
        self._scale[:, space.all_paths.index("world.friction")] = [c.friction for c in among]
        self._shift[:, space.all_paths.index("chassis.mass_kg")] = [c.payload_kg for c in among]
        self._copies: list[tuple[str, np.ndarray, np.ndarray]] = []
        self._known: dict[tuple[frozenset[str], bytes], np.ndarray] = {}

    def measure_with(self, battery: BatchedBattery) -> None:
        """In place of its battery, one with the same columns and with settings of its own."""
        self.battery = battery
        self._known.clear()
        for path, (value, _) in battery.extras.items():
            if not self.space.moves(path):
                self.space.vector[self.space.all_paths.index(path)] = value

    def add_copy(self, maneuver: str, column: int, scale: np.ndarray) -> int:
        """A copy in the condition of `column`. Its own columns are later by the result."""
        width = len(self.battery.columns)
        condition = column // width
        copy = maneuver, scale * self._scale[condition], self._shift[condition]
        same = [all(map(np.array_equal, copy, other)) for other in self._copies]
        if not any(same):
            self._copies.append(copy)
        return self._first_of_copy([*same, True].index(True)) - condition * width

    def column(self, name: str, condition: int = 0) -> int:
        width = len(self.battery.columns)
        if name in self._figures:
            return len(self.conditions) * width + self._figures.index(name)
        return condition * width + self.battery.columns.index(name)

    def columns_of(self, maneuver: str) -> np.ndarray:
        own = np.flatnonzero([name.rpartition(".")[0] == maneuver for name in self.battery.columns])
        firsts = [index * len(self.battery.columns) for index in range(len(self.conditions))]
        firsts += [self._first_of_copy(i) for i, c in enumerate(self._copies) if c[0] == maneuver]
        return np.concatenate([first + own for first in firsts])

    def in_condition(self, values: np.ndarray, condition: int) -> np.ndarray:
        return values[condition * len(self.battery.columns) :][: len(self.battery.columns)]

    def values(self, cars: np.ndarray, only: Collection[str]) -> np.ndarray:
        if self.cancelled:
            raise Cancelled
        driven = self._measured(self._varied(cars), only).reshape(len(cars), -1)
        copies = self._each_copy(
            lambda scale, shift, name: self._measured(
                (cars * scale + shift).reshape(-1, cars.shape[1]), {name} & {*only}
            )
        )
        return np.concatenate([driven, self._design_figures(cars), *copies], axis=1)

    def slopes(self, cars: np.ndarray, directions: np.ndarray, only: Collection[str]) -> np.ndarray:
        """For each car, the derivative of each value (rows) along each of its directions."""
        count, length, width = directions.shape
        along = (directions[:, None] * self._scale[:, None]).reshape(-1, length, width)
        driven = self.battery.slopes(self._varied(cars), along, only)
        driven = driven.swapaxes(1, 2).reshape(count, -1, length)
        ahead, behind = (
            self._design_figures(cars[:, None] + side * directions) for side in (_STEP, -_STEP)
        )
        others = [(ahead - behind) / (2 * _STEP)] + self._each_copy(
            lambda scale, shift, name: self.battery.slopes(
                (cars * scale + shift).reshape(-1, width),
                (directions * scale[:, None]).reshape(-1, length, width),
                {name} & {*only},
            )
        )
        slopes = np.concatenate([driven, *(part.swapaxes(1, 2) for part in others)], axis=1)
        return np.where(np.isfinite(slopes), slopes, 0.0)

    def _measured(self, rows: np.ndarray, only: Collection[str]) -> np.ndarray:
        """A search comes back to the same cars, and these are not driven again."""
        keys = [(frozenset(only), row.tobytes()) for row in rows]
        if len(self._known) > _REMEMBERED_RUNS:
            self._known.clear()
        new = {key: row for key, row in zip(keys, rows, strict=True) if key not in self._known}
        if new:
            self._known.update(
                zip(new, self.battery.values(np.array([*new.values()]), only), strict=True)
            )
        return np.array([self._known[key] for key in keys])

    def _each_copy(
        self, run: Callable[[np.ndarray, np.ndarray, str], np.ndarray]
    ) -> list[np.ndarray]:
        """The copies of one maneuver run as one stack, which keeps the cores busy."""
        found = {}
        for name in {name for name, *_ in self._copies}:
            own = [i for i, copy in enumerate(self._copies) if copy[0] == name]
            scale, shift = (np.array([self._copies[i][k] for i in own])[:, None] for k in (1, 2))
            found.update(zip(own, np.split(run(scale, shift, name), len(own)), strict=True))
        return [found[i] for i in range(len(found))]

    def _first_of_copy(self, index: int) -> int:
        return (len(self.conditions) + index) * len(self.battery.columns) + len(self._figures)

    def _varied(self, cars: np.ndarray) -> np.ndarray:
        return (cars[:, None] * self._scale + self._shift).reshape(-1, cars.shape[1])

    def _design_figures(self, cars: np.ndarray) -> np.ndarray:
        return np.stack(list(figures(from_vector(cars, self.space.shapes)).values()), axis=-1)
