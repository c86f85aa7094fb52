"""Where each dial and setting lies in a row of the battery's input, and which rows are valid."""

import dataclasses
import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from diffcar.base.dial import Dial, declared
from diffcar.base.errors import InputError, suggest
from diffcar.battery.batched import extras
from diffcar.car.build import check_order
from diffcar.car.model import ORDERED
from diffcar.car.paths import DIALS, entries, from_vector, locate, to_vector
from diffcar.tuning.bands import Bands, narrowed


@dataclasses.dataclass(frozen=True)
class Variable:
    """A dial or setting that varies, and its slots in a row. A bare per-axle path has two."""

    path: str
    spec: Dial
    slots: tuple[int, ...]
    # Whether it was given in words, such as "fwd", and so is written in them.
    in_words: bool = False


class Layout:
    def __init__(
        self, dials: Mapping[str, np.ndarray], bands: Bands, only: Sequence[str] | None
    ) -> None:
        self.dials = dials
        self.maneuvers, self.bands = narrowed(bands, only)
        self.settings = extras(bands.world, self.maneuvers)
        self.base = np.append(to_vector(dials), [value for value, _ in self.settings.values()])
        paths = [path for name in DIALS for path in entries(name, dials[name])]
        self._slot = {path: i for i, path in enumerate([*paths, *self.settings])}
        self._owners = {"world": bands.world, **bands.maneuvers}
        gears = list(entries("gearbox.ratios", dials["gearbox.ratios"]))
        self._positions = list(entries("engine.torque_curve", dials["engine.torque_curve"]))[::2]
        self._rising = [
            (self._slot[low], self._slot[high])
            for chain in (*ORDERED, gears[::-1], self._positions)
            for low, high in itertools.pairwise(chain)
        ]

    def variable(self, path: str) -> Variable:
        if path in self.settings:
            return Variable(path, self.settings[path][1], (self._slot[path],))
        self.check_setting(path)
        name = locate(path, self.dials)[0]
        spec = DIALS[name]
        if spec.static:
            raise _compiled_in(path)
        if path in self._slot:
            return Variable(path, spec, (self._slot[path],))
        parts = [part for part in entries(name, self.dials[name]) if part.startswith(f"{path}.")]
        if spec.shape == "axle":
            return Variable(path, spec, tuple(self._slot[part] for part in parts))
        if parts:
            raise InputError(f"{path} is a list. Vary one number of it, such as {parts[-1]}.")
        raise InputError(f"unknown key {path}. {suggest(path, entries(name, self.dials[name]))}")

    def check_setting(self, path: str) -> None:
        """Refuse a path into the world or a maneuver that a row has no slot for."""
        owner, _, key = path.partition(".")
        is_table = any(name.startswith(f"{owner}.") for name in DIALS)
        if path in self.settings or owner not in self._owners or is_table:
            return
        specs = {k: v for k, v in declared(type(self._owners[owner])).items() if "." not in k}
        if key not in specs:
            raise InputError(
                f"unknown key {path}. {suggest(path, (f'{owner}.{k}' for k in specs))}"
            )
        if specs[key].static:
            raise _compiled_in(path)
        raise InputError(f"{path} would change nothing, as {owner} is not run. Add --only {owner}.")

    def rows(self, variables: Sequence[Variable], values: np.ndarray) -> np.ndarray:
        rows = np.tile(self.base, (len(values), 1))
        for column, each in enumerate(variables):
            rows[:, list(each.slots)] = values[:, [column]]
        return rows

    def first_invalid(
        self, variables: Sequence[Variable], values: np.ndarray
    ) -> tuple[int, str] | None:
        """The first of these variants whose dials are out of order, and what is wrong."""
        at: list[Any] = self.base.tolist()
        for each, column in zip(variables, values.T, strict=True):
            for slot in each.slots:
                at[slot] = column
        suspect = np.zeros(len(values), bool) | (at[self._slot[self._positions[-1]]] > 1)
        for low, high in self._rising:
            suspect |= at[low] >= at[high]
        shapes = [value.shape for value in self.dials.values()]
        for index in np.flatnonzero(suspect)[:1].tolist():
            try:
                check_order(from_vector(self.rows(variables, values[[index]])[0], shapes))
            except InputError as error:
                return index, str(error)
        return None


def check_distinct(variables: Sequence[Variable]) -> None:
    for one, other in itertools.combinations(variables, 2):
        if set(one.slots) & set(other.slots):
            raise InputError(f"{one.path} and {other.path} set the same number. Keep one.")


def _compiled_in(path: str) -> InputError:
    return InputError(
        f"{path} is compiled in, so it cannot vary. Run a sweep for each value, with --set."
    )
