"""A Bullet world, with things to drive on and into."""

import itertools
from collections.abc import Sequence

from panda3d import bullet
from panda3d.core import BitMask32, Point3, TransformState, Vec3

# The wheels feel only the ground. A sphere is wider than the car, and would catch on walls.
GROUND, WALL = BitMask32.bit(0), BitMask32.bit(1)
CAR = BitMask32.bit(2)


class Scene:
    def __init__(self, normal: Sequence[float] = (0, 0, 1)) -> None:
        """On a plane through the origin."""
        self.world = bullet.BulletWorld()
        self._add(bullet.BulletPlaneShape(Vec3(*normal).normalized(), 0), GROUND)

    def add_wall(self, center: Sequence[float], size: Sequence[float]) -> None:
        self._add(bullet.BulletBoxShape(Vec3(*size) / 2), WALL, center)

    def add_profile(self, points: Sequence[tuple[float, float]], width: float = 8) -> None:
        """Ground along x, from its (x, z)."""
        mesh = bullet.BulletTriangleMesh()
        for pair in itertools.pairwise(points):
            a, b, c, d = (Point3(x, y, z) for x, z in pair for y in (-width / 2, width / 2))
            mesh.add_triangle(a, c, b)
            mesh.add_triangle(b, c, d)
        shape = bullet.BulletTriangleMeshShape(mesh, dynamic=False)
        shape.margin = 0
        self._add(shape, GROUND)

    def _add(
        self, shape: bullet.BulletShape, layer: BitMask32, at: Sequence[float] = (0, 0, 0)
    ) -> None:
        node = bullet.BulletRigidBodyNode("scenery")
        node.add_shape(shape)
        node.set_transform(TransformState.make_pos(Vec3(*at)))
        node.into_collide_mask = layer | CAR
        # Bullet multiplies these by the car's.
        node.friction = node.restitution = 1
        self.world.attach(node)
