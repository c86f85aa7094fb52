"""Walls and boxes. The chassis collides with them, and wheels can drive on their tops."""

import abc

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from diffcar.base.dial import setting
from diffcar.base.safe import Real, at_least, clip, floats
from diffcar.base.units import RAD_PER_DEG
from diffcar.base.vectors import Vec3, dot
from diffcar.world.patch import Footing
from diffcar.world.surfaces import Surface, surface_of
from diffcar.world.terrain import Flat, Terrain, pieces

# Past this, float32 would blur a face by a millimeter.
_SIZE_M = (0.01, 10_000)
# How far below its top a block reaches, so that nothing passes under it on uneven ground.
_DEPTH_M = 300.0


class Obstacle(Flat):
    """An upright block, centered on its place. Its top is level."""

    surface: Surface = eqx.field(default="asphalt", converter=surface_of, kw_only=True)
    rise_m: Real = setting(3.0, "m", (0.01, 100), "Height of its top over the ground at its center")

    @abc.abstractmethod
    def _size_m(self) -> tuple[Real, Real]:
        """Along its heading, and across."""


class Box(Obstacle):
    """A building, a crate or a post. Like a wall, it takes a `surface`, as a patch does."""

    length_m: Real = setting(2.0, "m", _SIZE_M, "Size along its heading")
    width_m: Real = setting(2.0, "m", _SIZE_M, "Size across its heading")

    def _size_m(self) -> tuple[Real, Real]:
        return self.length_m, self.width_m


class Wall(Obstacle):
    """A wall across its heading: with `yaw_deg=90` it runs along x."""

    span_m: Real = setting(200.0, "m", _SIZE_M, "Distance from end to end")
    thickness_m: Real = setting(0.3, "m", _SIZE_M, "Distance from face to face")

    def _size_m(self) -> tuple[Real, Real]:
        return self.thickness_m, self.span_m


class Blocks(eqx.Module):
    """Cuboids, each with its axes as the rows of a matrix. Components lie on the last axis."""

    center_m: Array
    axes: Array
    half_m: Array

    def nearest(self, point: Array) -> Array:
        """The point of each block that is nearest to this one."""
        local = dot(self.axes, (point - self.center_m)[..., None, :])
        outside = local - clip(local, -self.half_m, self.half_m)
        return point - jnp.sum(self.axes * outside[..., None], axis=-2)

    def reach_m(self, direction: Array) -> Array:
        """From the center to the farthest corner, along a direction."""
        return dot(jnp.abs(dot(self.axes, direction[..., None, :])), self.half_m)


def has_blocks(terrain: Terrain) -> bool:
    return any(isinstance(piece, Obstacle) for piece in pieces(terrain))


def blocks_of(terrain: Terrain) -> tuple[Blocks, Footing] | None:
    """The terrain's obstacles on a first axis, and their surfaces."""
    found = [piece for piece in pieces(terrain) if isinstance(piece, Obstacle)]
    if not found:
        return None
    rows = [(o.x_m, o.y_m, o.yaw_deg, o.rise_m, *o._size_m(), Footing.of(o.surface)) for o in found]
    x, y, yaw, rise, length, width, footing = jax.tree.map(lambda *xs: floats(xs), *rows)
    sin, cos, zero = jnp.sin(yaw * RAD_PER_DEG), jnp.cos(yaw * RAD_PER_DEG), jnp.zeros_like(x)
    axes = jnp.stack([cos, sin, zero, -sin, cos, zero, zero, zero, zero + 1], axis=-1)
    center = jnp.stack([x, y, terrain.height_m(x, y) + rise - _DEPTH_M / 2], axis=-1)
    half = jnp.stack([length, width, zero + _DEPTH_M], axis=-1) / 2
    return Blocks(center, axes.reshape(-1, 3, 3), half), footing


def floor_m(terrain: Terrain, place: Vec3) -> Array:
    """The height of what lies right under one point: the ground, or the top of a block."""
    ground = terrain.height_m(place.x, place.y)
    if not (obstacles := blocks_of(terrain)):
        return ground
    blocks = obstacles[0]
    local = dot(blocks.axes, (place.array() - blocks.center_m)[:, None])
    past = jnp.abs(local) > blocks.half_m
    over = ~past[:, 0] & ~past[:, 1] & (local[:, 2] > blocks.half_m[:, 2])
    tops = jnp.where(over, blocks.center_m[:, 2] + blocks.half_m[:, 2], ground)
    return at_least(tops.max(), ground)
