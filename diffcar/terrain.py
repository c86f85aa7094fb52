"""Terrain pieces. Add them with `+`, and pass the sum as `World(terrain=...)`."""

from diffcar.world.heightfield import Heightfield
from diffcar.world.obstacles import Box, Wall
from diffcar.world.ramp import Ramp
from diffcar.world.surfaces import Patch, Soil, Surface
from diffcar.world.terrain import Bank, Bump, Curb, Plane, Ridges, Slope, Terrain
from diffcar.world.track import Line, Track

__all__ = [
    "Bank", "Box", "Bump", "Curb", "Heightfield", "Line", "Patch", "Plane", "Ramp", "Ridges",
    "Slope", "Soil", "Surface", "Terrain", "Track", "Wall",
]  # fmt: skip
