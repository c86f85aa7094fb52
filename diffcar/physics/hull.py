"""The box that the chassis collides as, and where it meets the ground."""

import itertools

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from diffcar.base.fusion import once
from diffcar.base.safe import at_least, first_zero, floats, pick
from diffcar.base.vectors import Frame, Vec3
from diffcar.car.model import Car
from diffcar.physics.chassis import Body, Chassis
from diffcar.world.obstacles import Blocks
from diffcar.world.patch import surface_at
from diffcar.world.terrain import Terrain, is_planar, tangent_plane

CORNERS = np.array(list(itertools.product((-1, 1), repeat=3)))
# Uneven ground can reach the floor or the roof between the corners.
_LATTICE = np.array(list(itertools.product((-1, -0.5, 0, 0.5, 1), (-1, 0, 1), (-1, 1))))
# A point that ends a tick deeper than this went in from the side.
_CLIFF_M = 0.25


class Touches(eqx.Module):
    """Points where the hull meets something, or may, in the world frame as the tick ends."""

    arm_m: Array  # from the center of mass
    normal: Array  # toward the car
    depth_m: Array  # negative while still apart
    friction: Array


class Hull(eqx.Module):
    center_m: Vec3  # from the center of mass
    half_m: Vec3
    restitution: Array
    bounce_m_per_s: Array
    friction: Array

    @staticmethod
    def of(car: Car, chassis: Chassis) -> "Hull":
        dials = car.chassis
        floor = dials.clearance_m - dials.com_height_m
        # The center of mass stays inside, as under a kart's driver.
        roof = at_least(floor + dials.height_m, dials.height_m / 2)
        middle = (chassis.wheel_x_m[0] + chassis.wheel_x_m[2]) / 2
        return Hull(
            center_m=Vec3(middle, jnp.zeros_like(middle), (floor + roof) / 2),
            half_m=Vec3(dials.length_m, dials.width_m, roof - floor) * 0.5,
            restitution=car.collision.restitution,
            bounce_m_per_s=car.collision.bounce_m_per_s,
            friction=car.collision.friction,
        )

    def block(self, body: Body) -> Blocks:
        frame = body.orientation.frame()
        center = body.position_m + frame.to_world(self.center_m)
        return Blocks(center.array(), frame.axes(), self.half_m.array())

    def arms(self, frame: Frame, pattern: np.ndarray) -> Vec3:
        """From the center of mass to points of the box, on a first axis."""
        shares = Vec3.of(floats(pattern))
        return frame.to_world(self.center_m + self.half_m.times(shares))


def in_ground(hull: Hull, terrain: Terrain, position: Vec3, frame: Frame) -> Array:
    if is_planar(terrain):
        anchor, normal = tangent_plane(terrain, floats(0), floats(0))
        toward = frame.to_body(normal)
        lowest = toward.dot(hull.center_m) - toward.map(jnp.abs).dot(hull.half_m)
        return (position - anchor).dot(normal) + lowest < 0
    return jnp.any(_clearance(terrain, position + hull.arms(frame, _LATTICE)) < 0, axis=0)


def ground_touches(hull: Hull, terrain: Terrain, before: Body, body: Body) -> Touches:
    """Each point meets the ground where its path went in, so a cliff is a wall."""
    pattern = CORNERS if is_planar(terrain) else _LATTICE
    arm = hull.arms(body.orientation.frame(), pattern)
    met = end = once(body.position_m + arm)
    if is_planar(terrain):
        anchor, normal = tangent_plane(terrain, met.x, met.y)
        depth = (anchor - end).dot(normal)
    else:
        start = once(before.position_m + hull.arms(before.orientation.frame(), pattern))
        path = end - start
        inside = first_zero(lambda s: _clearance(terrain, once(start + path * s)), path.x)
        met = start + path * once(inside)
        # One call for both points compiles the terrain once.
        planes = once(tangent_plane(terrain, jnp.stack([met.x, end.x]), jnp.stack([met.y, end.y])))
        anchor, normal = jax.tree.map(lambda both: both[0], planes)
        depth = (anchor - end).dot(normal)
        # That tangent passes under the far side of a hollow, and over the far side of a crest.
        last_anchor, last_normal = jax.tree.map(lambda both: both[1], planes)
        last_depth = (last_anchor - end).dot(last_normal)
        hollow = (last_depth > at_least(depth, 0.0)) & (last_depth < _CLIFF_M)
        normal, depth = pick(hollow, (last_normal, last_depth), (normal, depth))
        normal, depth = once((normal, jnp.where(last_depth < 0, -jnp.abs(depth), depth)))
    friction = hull.friction * surface_at(terrain, met.x, met.y).friction
    return Touches(arm.array(), normal.array(), depth, jnp.broadcast_to(friction, depth.shape))


def _clearance(terrain: Terrain, point: Vec3) -> Array:
    return point.z - terrain.height_m(point.x, point.y)
