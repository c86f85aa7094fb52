"""The variants of a sweep. Any stretch of them can be made alone, so none need be kept."""

import abc
import math
import numbers
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from diffcar.base.errors import InputError
from diffcar.car.paths import DIALS
from diffcar.sweeps.layout import Layout, Variable
from diffcar.tuning.dial_space import DEFAULT, Bounds, Space

MAX_VARIANTS = 10_000_000
_CHECKED_AT_ONCE = 16_384
# A sample's values are short enough to type after --set.
_DIGITS = 6


class Variants(abc.ABC):
    variables: Sequence[Variable]
    count: int
    # A column of text that is carried over, by its name.
    labels: Mapping[str, Sequence[str]] = {}

    @abc.abstractmethod
    def values(self, start: int, stop: int) -> np.ndarray:
        """A row for each of these variants, with a column for each of `variables`."""

    @abc.abstractmethod
    def identity(self) -> list[Any]:
        """With `variables` and `count`, all that decides the values."""

    def first_invalid(self, layout: Layout) -> tuple[int, str] | None:
        """The first variant that is no valid car, and why."""
        for start in range(0, self.count, _CHECKED_AT_ONCE):
            values = self.values(start, min(start + _CHECKED_AT_ONCE, self.count))
            if found := layout.first_invalid(self.variables, values):
                return start + found[0], found[1]
        return None


class Grid(Variants):
    """Every combination. The last axis changes fastest."""

    def __init__(self, variables: Sequence[Variable], axes: Sequence[np.ndarray]) -> None:
        self.variables, self._axes = variables, axes
        self.count = checked_count(math.prod(map(len, axes)))

    def values(self, start: int, stop: int) -> np.ndarray:
        rest, columns = np.arange(start, stop), []
        for axis in reversed(self._axes):
            rest, at = np.divmod(rest, len(axis))
            columns.append(axis[at])
        return np.stack(columns[::-1], axis=1)

    def identity(self) -> list[Any]:
        return ["grid", *self._axes]


class VariantTable(Variants):
    def __init__(
        self, variables: Sequence[Variable], values: np.ndarray, labels: Mapping[str, Sequence[str]]
    ) -> None:
        self.variables, self._values, self.labels = variables, values, labels
        self.count = len(values)

    def values(self, start: int, stop: int) -> np.ndarray:
        return self._values[start:stop]

    def identity(self) -> list[Any]:
        return ["table", self._values, self.labels]


class Sample(Variants):
    """A scrambled Sobol sequence, even over each range. A longer one starts with a shorter one."""

    def __init__(
        self, layout: Layout, ranges: Mapping[str, Bounds | None], count: int, seed: int
    ) -> None:
        # Late, because it takes a second to import.
        from scipy.stats import qmc

        self.count, self._seed = checked_count(count), seed
        # The fit's own set brings the dials that follow it. Otherwise only what is named moves.
        free = Space(layout.dials, ranges, settings=layout.settings).bounds
        followers = [name for name, spec in DIALS.items() if spec.follows in free]
        followers = [name for name in followers if name not in free]
        held, following = ([], followers) if DEFAULT in ranges else (followers, [])
        self._space = Space(layout.dials, ranges, held, settings=layout.settings)
        self.variables = [layout.variable(path) for path in (*free, *following)]
        for each in self.variables:
            if each.spec.shape == "count":
                raise InputError(f"{each.path} is a whole number. Vary it with --grid.")
        self._engine = qmc.Sobol(len(free), rng=np.random.default_rng(seed))

    def values(self, start: int, stop: int) -> np.ndarray:
        if start < self._engine.num_generated:
            self._engine.reset()
        if skipped := start - self._engine.num_generated:
            self._engine.fast_forward(skipped)
        # It warns of any count that is no power of two.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            shares = self._engine.random(stop - start)
        low, high = np.array(list(self._space.bounds.values())).T
        # Where a pair of dials would be out of order, one gives way, as in a fit.
        cars = self._space.cars(self._space.point(low + (high - low) * shares), rounded=False)
        values = rounded_to_digits(cars[:, [each.slots[0] for each in self.variables]], _DIGITS)
        return np.clip(values, *np.array([each.spec.valid for each in self.variables]).T)

    def identity(self) -> list[Any]:
        return ["sobol", self._seed, self._space.bounds]


def checked_count(count: int) -> int:
    if not isinstance(count, numbers.Integral):
        raise InputError(f"{count!r} is no number of variants. Use a whole number.")
    if not 1 <= count <= MAX_VARIANTS:
        raise InputError(f"that is {count:,} variants. Keep to between 1 and {MAX_VARIANTS:,}.")
    return int(count)


def rounded_to_digits(values: np.ndarray, digits: int) -> np.ndarray:
    """Rounded to numbers that print in so many digits."""
    places = digits - 1 - np.floor(np.log10(np.maximum(np.abs(values), 1e-9)))
    # Powers of ten above 1 are exact, and those below are not.
    up, down = 10.0 ** np.maximum(places, 0), 10.0 ** np.maximum(-places, 0)
    return np.round(values * up / down) * down / up + 0.0
