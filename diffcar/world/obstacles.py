"""Walls and boxes. The chassis collides with them, and wheels can drive on their tops."""

import abc

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Float

from diffcar.base.dial import setting
from diffcar.base.fusion import materialize
from diffcar.base.safe_math import Real, at_least, clip, floats, pick
from diffcar.base.shapes import Batch, Flags, Scalar, Xyz
from diffcar.base.units import RAD_PER_DEG
from diffcar.base.vectors import Vec3, dot
from diffcar.world.surfaces import Surface, SurfaceValues, surface_of
from diffcar.world.terrain import Flat, Terrain, pieces

# Past this, float32 would blur a face by a millimeter.
_SIZE_M = (0.01, 10_000)
# How far below its top a block reaches, so that nothing passes under it on uneven ground.
_DEPTH_M = 300.0
# A wall takes its slope from the ground this far to each side of the car.
_BASE_M = 1.0


class Obstacle(Flat):
    """An upright block, centered on its place."""

    surface: Surface = eqx.field(default="asphalt", converter=surface_of, kw_only=True)
    rise_m: Real = setting(3.0, "m", (0.01, 100), "Height of its top over the ground")

    @abc.abstractmethod
    def _size_m(self) -> tuple[Real, Real]:
        """Along its heading, and across."""


class Box(Obstacle):
    """A building, a crate or a post. Its top is level, and its rise is that at its center."""

    length_m: Real = setting(2.0, "m", _SIZE_M, "Size along its heading")
    width_m: Real = setting(2.0, "m", _SIZE_M, "Size across its heading")

    def _size_m(self) -> tuple[Real, Real]:
        return self.length_m, self.width_m


class Wall(Obstacle):
    """A wall across its heading: with `yaw_deg=90` it runs along x. Its top follows the ground."""

    span_m: Real = setting(200.0, "m", _SIZE_M, "Distance from end to end")
    thickness_m: Real = setting(0.3, "m", _SIZE_M, "Distance from face to face")

    def _size_m(self) -> tuple[Real, Real]:
        return self.thickness_m, self.span_m


class Blocks(eqx.Module):
    """Cuboids, each with its axes as the rows of a matrix. Components lie on the last axis."""

    center_m: Xyz
    axes: Float[Array, "*#batch 3 3"]
    half_m: Xyz

    def nearest(self, point: Xyz) -> Xyz:
        """The point of each block that is nearest to this one."""
        local = dot(self.axes, (point - self.center_m)[..., None, :])
        outside = local - clip(local, -self.half_m, self.half_m)
        return point - jnp.sum(self.axes * outside[..., None], axis=-2)

    def reach_m(self, direction: Xyz) -> Batch:
        """From the center to the farthest corner, along a direction."""
        return dot(jnp.abs(dot(self.axes, direction[..., None, :])), self.half_m)


class Obstacles(Flat):
    """All those of a terrain, on a first axis. A wall's block has no top until it is `standing`."""

    blocks: Blocks = eqx.field(kw_only=True)
    surfaces: SurfaceValues = eqx.field(kw_only=True)
    rise_m: Batch = eqx.field(kw_only=True)
    is_wall: Flags = eqx.field(kw_only=True)

    @staticmethod
    def of(terrain: Terrain, origin: Vec3) -> "Obstacles":
        """With places measured from this origin."""
        found = [piece for piece in pieces(terrain) if isinstance(piece, Obstacle)]
        rows = [
            (o.x_m, o.y_m, o.yaw_deg, o.rise_m, *o._size_m(), SurfaceValues.of(o.surface))
            for o in found
        ]
        x, y, yaw, rise, length, width, surface = jax.tree.map(lambda *xs: floats(xs), *rows)
        sin, cos, zero = jnp.sin(yaw * RAD_PER_DEG), jnp.cos(yaw * RAD_PER_DEG), jnp.zeros_like(x)
        axes = jnp.stack([cos, sin, zero, -sin, cos, zero, zero, zero, zero + 1], axis=-1)
        is_wall = jnp.array([isinstance(o, Wall) for o in found])
        z = jnp.where(is_wall, 0.0, terrain.height_m(x, y) - origin.z + rise - _DEPTH_M / 2)
        center = jnp.stack([x - origin.x, y - origin.y, z], axis=-1)
        half = jnp.stack([length, width, zero + _DEPTH_M], axis=-1) / 2
        blocks = Blocks(center, axes.reshape(-1, 3, 3), half)
        return Obstacles(blocks=blocks, surfaces=surface, rise_m=rise, is_wall=is_wall)

    def rows(self) -> tuple[Blocks, SurfaceValues, Batch, Flags]:
        return self.blocks, self.surfaces, self.rise_m, self.is_wall

    def squared_distances(self, place: Vec3) -> Batch:
        offsets = self.blocks.nearest(place.array()) - place.array()
        return dot(offsets, offsets)

    def tops_within(self, feet: Vec3, reach: Batch, rise_m: Scalar) -> Flags:
        """Whether the top of any block is within reach of each point, and about as high."""
        blocks, _, rise, is_wall = jax.tree.map(lambda x: x[:, None], self.rows())
        aside = Vec3.of(blocks.nearest(feet.array())) - feet
        above = jnp.where(is_wall, rise, blocks.center_m[..., 2] + blocks.half_m[..., 2] - feet.z)
        return jnp.any((aside.x**2 + aside.y**2 < reach**2) & (jnp.abs(above) < rise_m), axis=0)

    def standing(
        self, terrain: Terrain, place: Vec3, reach: Scalar, most: int
    ) -> tuple[Blocks, Batch]:
        """The blocks nearest to a place, and their friction.

        A wall's runs along the ground's slope there. Its faces stay upright, so across it the top
        is level, and has its rise over the lowest ground within reach.
        """
        rows = self.rows()
        if len(self.rise_m) > most:
            nearest = lax.top_k(-self.squared_distances(place), most)[1]
            rows = jax.tree.map(lambda x: x[nearest], rows)
        level, surfaces, rise, is_wall = rows
        across, along, up = (Vec3.of(level.axes[:, i]) for i in range(3))
        half, middle = Vec3.of(level.half_m), Vec3.of(level.center_m)
        out = clip(along.dot(place - middle), -half.y, half.y)
        aside = clip(across.dot(place - middle) + reach * floats([[-1], [1]]), -half.x, half.x)
        feet = middle + across * aside[:, None] + along * (out + floats([[-_BASE_M], [_BASE_M]]))
        behind, ahead = materialize(terrain.height_m(feet.x, feet.y).min(axis=0))
        slope = (ahead - behind) / (2 * _BASE_M)
        cos = lax.rsqrt(1 + slope**2)
        along, up = (along + up * slope) * cos, (up - along * slope) * cos
        foot = Vec3(middle.x, middle.y, (ahead + behind) / 2 - out * slope)
        sloped = Blocks(
            (foot + up * (rise * cos - half.z)).array(),
            jnp.stack([across.array(), along.array(), up.array()], axis=1),
            Vec3(half.x, half.y / cos, half.z).array(),
        )
        return jax.vmap(pick)(is_wall, sloped, level), floats(surfaces.friction)


def obstacles_of(terrain: Terrain) -> Obstacles | None:
    """Of the ground around a car."""
    return next((piece for piece in pieces(terrain) if isinstance(piece, Obstacles)), None)


def floor_m(terrain: Terrain, place: Vec3) -> Scalar:
    """The height of what lies right under one point: the ground, or the top of a block."""
    ground = terrain.height_m(place.x, place.y)
    if not (obstacles := obstacles_of(terrain)):
        return ground
    blocks, _, rise, is_wall = obstacles.rows()
    past = jnp.abs(dot(blocks.axes, (place.array() - blocks.center_m)[:, None])) > blocks.half_m
    tops = jnp.where(is_wall, ground + rise, blocks.center_m[:, 2] + blocks.half_m[:, 2])
    over = ~past[:, 0] & ~past[:, 1] & (place.z > tops)
    return at_least(jnp.where(over, tops, ground).max(), ground)
