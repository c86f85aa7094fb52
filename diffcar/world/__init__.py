"""What a car drives in: gravity and air, terrain, surfaces, obstacles, tracks and the cast."""

from diffcar.world.model import World, changed
from diffcar.world.ramp import Ramp
from diffcar.world.surfaces import surface_at
from diffcar.world.terrain import Plane, Terrain
from diffcar.world.track import Line, Track
