"""Seeded random cars, for the benchmarks and the tests."""

import dataclasses

import numpy as np

import diffcar
from diffcar.base.safe import all_floats
from diffcar.car.build import plain_dials
from diffcar.car.paths import DIALS, assemble, from_vector
from diffcar.formats.recipes import load_recipe
from diffcar.tuning.fit import Fit
from diffcar.tuning.shake import valid_ends
from diffcar.tuning.space import Free, Space

CLASSES = ("hatch", "coupe", "kart", "pickup")
FLEET = (*CLASSES, "chase", "cop", "offroader")
EVERY_FIT_DIAL = [name for name, spec in DIALS.items() if spec.fit]


def space_of(name: str, free: Free | None = None) -> Space:
    return Space(plain_dials(diffcar.load_car(name)), free)


def by_recipe(name: str, car: diffcar.Car | None = None, **changes: object) -> diffcar.FitResult:
    """A bundled class's fit, from its own car or another."""
    options = dataclasses.replace(load_recipe(name).options, **changes)
    return Fit(car or diffcar.load_car(name), diffcar.load_bands(name), options).run()


def nearby(space: Space, count: int, seed: int, spread: float = 0.2) -> np.ndarray:
    """Rows of dials, each free one moved by up to `spread`. One at zero gets that of its range."""
    moves = np.random.default_rng(seed).uniform(-spread, spread, (count, len(space.bounds)))
    given = np.array([space.vector[space.all_paths.index(path)] for path in space.bounds])
    moved = space.point(np.where(given == 0, 1, given) * (1 + moves))
    points = np.where(given == 0, space.start + np.abs(moves), moved)
    return space.cars(points, rounded=False)


def valid(space: Space, rows: np.ndarray) -> np.ndarray:
    """The rows with each moved dial inside the range that a car file allows."""
    return np.where(rows == space.vector, rows, np.clip(rows, *valid_ends(space.dials_given)))


def anywhere(space: Space, count: int, seed: int) -> np.ndarray:
    """Rows of dials, each free one anywhere inside its fit bounds."""
    points = np.random.default_rng(seed).uniform(0, 1, (count, len(space.bounds)))
    return space.cars(points, rounded=False)


def as_car(space: Space, rows: np.ndarray) -> diffcar.Car:
    """One row as a car, or several as stacked cars."""
    return all_floats(assemble(from_vector(rows, space.shapes)))
