"""Vectors and rotations kept as components, so that all work on them is elementwise."""

from collections.abc import Callable

import equinox as eqx
import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Float

from diffcar.base.safe_math import Real, root
from diffcar.base.shapes import Batch, Xyz


def dot(one: Xyz, other: Xyz) -> Batch:
    """Over a last axis of components. Unlike a matrix product, it fuses and keeps its digits."""
    return Vec3.of(one).dot(Vec3.of(other))


class Vec3(eqx.Module):
    # Each component may have axes of its own, such as one for the wheels.
    x: Batch
    y: Batch
    z: Batch

    def __add__(self, other: "Vec3") -> "Vec3":
        return Vec3(self.x + other.x, self.y + other.y, self.z + other.z)

    def __sub__(self, other: "Vec3") -> "Vec3":
        return Vec3(self.x - other.x, self.y - other.y, self.z - other.z)

    def __neg__(self) -> "Vec3":
        return Vec3(-self.x, -self.y, -self.z)

    def __mul__(self, scale: Real) -> "Vec3":
        return Vec3(self.x * scale, self.y * scale, self.z * scale)

    def times(self, other: "Vec3") -> "Vec3":
        return Vec3(self.x * other.x, self.y * other.y, self.z * other.z)

    def dot(self, other: "Vec3") -> Batch:
        return self.x * other.x + self.y * other.y + self.z * other.z

    def cross(self, other: "Vec3") -> "Vec3":
        return Vec3(
            self.y * other.z - self.z * other.y,
            self.z * other.x - self.x * other.z,
            self.x * other.y - self.y * other.x,
        )

    def length(self) -> Batch:
        return root(self.dot(self))

    def unit(self) -> "Vec3":
        return self * lax.rsqrt(self.dot(self) + 1e-12)

    def array(self) -> Xyz:
        """With the components on a last axis."""
        return jnp.stack(jnp.broadcast_arrays(self.x, self.y, self.z), axis=-1)

    @staticmethod
    def of(array: Xyz) -> "Vec3":
        return Vec3(array[..., 0], array[..., 1], array[..., 2])

    def map(self, function: Callable[[Batch], Batch]) -> "Vec3":
        return Vec3(function(self.x), function(self.y), function(self.z))


class Frame(eqx.Module):
    """A body's axes, in world coordinates."""

    forward: Vec3
    left: Vec3
    up: Vec3

    def axes(self) -> Float[Array, "*batch 3 3"]:
        """As the rows of a matrix."""
        return jnp.stack([self.forward.array(), self.left.array(), self.up.array()], axis=-2)

    def to_world(self, v: Vec3) -> Vec3:
        return self.forward * v.x + self.left * v.y + self.up * v.z

    def to_body(self, v: Vec3) -> Vec3:
        return Vec3(self.forward.dot(v), self.left.dot(v), self.up.dot(v))


class Quaternion(eqx.Module):
    w: Batch
    v: Vec3

    @staticmethod
    def from_angles(yaw: Batch, pitch: Batch, roll: Batch) -> "Quaternion":
        zero = jnp.zeros_like(yaw)
        about_z = Quaternion(jnp.cos(yaw / 2), Vec3(zero, zero, jnp.sin(yaw / 2)))
        about_y = Quaternion(jnp.cos(pitch / 2), Vec3(zero, jnp.sin(pitch / 2), zero))
        about_x = Quaternion(jnp.cos(roll / 2), Vec3(jnp.sin(roll / 2), zero, zero))
        return about_z @ about_y @ about_x

    def __matmul__(self, other: "Quaternion") -> "Quaternion":
        return Quaternion(
            self.w * other.w - self.v.dot(other.v),
            other.v * self.w + self.v * other.w + self.v.cross(other.v),
        )

    def unit(self) -> "Quaternion":
        scale = lax.rsqrt(self.w * self.w + self.v.dot(self.v))
        return Quaternion(self.w * scale, self.v * scale)

    def frame(self) -> Frame:
        w, x, y, z = self.w, self.v.x, self.v.y, self.v.z
        return Frame(
            Vec3(1 - 2 * (y * y + z * z), 2 * (x * y + w * z), 2 * (x * z - w * y)),
            Vec3(2 * (x * y - w * z), 1 - 2 * (x * x + z * z), 2 * (y * z + w * x)),
            Vec3(2 * (x * z + w * y), 2 * (y * z - w * x), 1 - 2 * (x * x + y * y)),
        )
