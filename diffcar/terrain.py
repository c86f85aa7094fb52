"""Terrain pieces. Add them with `+`, and pass the sum as `World(terrain=...)`."""

from diffcar.world.heightfield import Heightfield
from diffcar.world.terrain import (
    Bank,
    Bump,
    Curb,
    Patch,
    Plane,
    Ramp,
    Ridges,
    Slope,
    Surface,
    Terrain,
)

__all__ = [
    "Bank",
    "Bump",
    "Curb",
    "Heightfield",
    "Patch",
    "Plane",
    "Ramp",
    "Ridges",
    "Slope",
    "Surface",
    "Terrain",
]
