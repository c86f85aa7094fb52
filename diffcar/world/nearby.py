"""The ground as seen from a point near the car.

Far from the origin, a float32 place is centimeters coarse. So each tick is worked out about the
nearest point of a coarse grid, and the car's place is kept as a sum of two numbers. A car
then drives the same 1,000 km out, though a float32 trace shows its place there only to 6 cm. A
terrain class of your own, or a point tens of kilometers along one piece, keeps float32's precision.
"""

import jax.numpy as jnp

from diffcar.base.safe_math import floats
from diffcar.base.shapes import Batch, Scalar
from diffcar.base.vectors import Vec3
from diffcar.world.model import World, ground_of
from diffcar.world.obstacles import Obstacle, Obstacles
from diffcar.world.terrain import Flat, Sum, Terrain, pieces, with_slopes

_GRID_M = 128.0
# A slope in such steps has few enough digits that its product with a point of the grid is exact.
_SLOPE_STEP = 2.0**-9


class _Tilt(Terrain):
    planar = True
    z_m: Scalar
    along_x: Scalar
    along_y: Scalar

    def height_m(self, x_m: Batch, y_m: Batch) -> Batch:
        return self.z_m + self.along_x * x_m + self.along_y * y_m


def origin_near(place: Vec3) -> Vec3:
    return place.map(lambda x: jnp.round(x * (1 / _GRID_M)) * _GRID_M)


def ground_around(world: World, origin: Vec3) -> Terrain:
    """With its obstacles, and with places and heights measured from an `origin_near` a place."""
    ground, zero = ground_of(world), floats(0)
    planes = [x for x in pieces(ground) if x.planar and not isinstance(x, Flat)]
    height, *slopes = with_slopes(Sum(pieces=tuple(planes)).height_m, zero, zero)
    coarse = [jnp.round(slope / _SLOPE_STEP) * _SLOPE_STEP for slope in slopes]
    fine = (slopes[0] - coarse[0]) * origin.x + (slopes[1] - coarse[1]) * origin.y
    height += coarse[0] * origin.x + coarse[1] * origin.y - origin.z
    rest = [
        piece._seen_from(origin.x, origin.y)
        for piece in pieces(ground)
        if not isinstance(piece, Obstacle) and not any(piece is plane for plane in planes)
    ]
    if any(isinstance(piece, Obstacle) for piece in pieces(ground)):
        rest.append(Obstacles.of(ground, origin))
    return Sum(pieces=(*rest, _Tilt(height + fine, *slopes)))
