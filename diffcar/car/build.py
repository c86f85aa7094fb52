"""A checked car from plain values."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from diffcar.base.dial import plain
from diffcar.base.errors import InputError
from diffcar.base.safe import all_floats
from diffcar.car.model import ORDERED, Car
from diffcar.car.paths import DIALS, assemble, leaves, locate


def flatten(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def build_car(given: Iterable[tuple[str, Any]], changes: Iterable[tuple[str, Any]] = ()) -> Car:
    """The car that these (path, value) pairs describe, with defaults for the rest.

    Some defaults scale with what is `given`. They do not follow the `changes`.
    """
    values = {
        name: np.full([2] * (spec.shape == "axle"), np.nan)
        if spec.default_per
        else spec.parse(name, spec.default)
        for name, spec in DIALS.items()
    }
    _apply(values, given)
    for name, spec in DIALS.items():
        if spec.default_per:
            default = spec.default * math.prod(values[per] for per in spec.default_per)
            default = np.clip(float(f"{default:.4g}"), *spec.valid)
            values[name] = np.where(np.isnan(values[name]), default, values[name])
    _apply(values, changes)
    check_order(values)
    return all_floats(assemble(values))


def _apply(values: dict[str, np.ndarray], pairs: Iterable[tuple[str, Any]]) -> None:
    for path, value in pairs:
        name, index = locate(path, values)
        spec = DIALS[name]
        if not index:
            values[name] = spec.parse(path, value)
        elif values[name][index].ndim:
            values[name][index] = spec.point(path, value)
        else:
            values[name][index] = spec.number(path, value)


def plain_dials(car: Car) -> dict[str, np.ndarray]:
    """The car's dials on the host, each checked against its range."""
    return {name: DIALS[name].parse(name, plain(leaf)) for name, leaf in leaves(car).items()}


def check_order(values: Mapping[str, np.ndarray]) -> None:
    for low, high in ORDERED:
        if not values[low] < values[high]:
            raise InputError(
                f"{low} ({values[low]:g}) is not below {high} ({values[high]:g}). "
                "Lower the first or raise the second."
            )
    if np.any(np.diff(values["gearbox.ratios"]) >= 0):
        raise InputError(
            f"gearbox.ratios is {values['gearbox.ratios'].tolist()}. "
            "List the gears from first to top, each ratio below the one before."
        )
    positions = values["engine.torque_curve"][:, 0]
    if np.any(np.diff(positions) <= 0) or positions[-1] > 1:
        raise InputError(
            f"engine.torque_curve has the positions {positions.tolist()}. "
            "Make them rise, from 0 (idle) to at most 1 (redline)."
        )
