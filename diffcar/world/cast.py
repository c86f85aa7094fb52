"""A sphere swept along a line until it touches the terrain."""

from collections.abc import Callable

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from diffcar.base.safe import at_least, clip, floats
from diffcar.base.vectors import Vec3
from diffcar.world.terrain import Surface, Terrain, pieces, surface_at, tangent_plane

# A sweep nearly parallel to the ground would meet it at infinity.
MIN_FACING = 0.1
# The search, in sphere radii: a grid over the sphere's shadow, then ever smaller rings.
_STEP = 0.3
_GRID = _STEP * np.array([(i, j) for i in range(-3, 4) for j in range(-3, 4) if i * i + j * j < 11])
# How much lower the sphere hangs one step nearer its center than each point of the grid.
_OUT = np.hypot(*_GRID.T)
_HOPE = np.sqrt(1 - np.maximum(_OUT - _STEP, 0) ** 2) - np.sqrt(1 - _OUT**2)
# Each ring is a center and six points. They turn, so that some point lies along any edge.
_TURNS = np.exp(2j * np.pi * (np.arange(6) + 0.618 * np.arange(10)[:, None]) / 6)
_SPOKES = np.pad(np.geomspace(0.2, 0.005, 10)[:, None] * _TURNS, ((0, 0), (1, 0)))
_RINGS = np.stack([_SPOKES.real, _SPOKES.imag], axis=-1)
_LONGEST_POLISH = 0.1
_ROUNDING = 1e-3

Sweep = Callable[[Array, Array], Array]
_Place = tuple[Array, Array]


class Hit(eqx.Module):
    """Where the sphere stops, in the world frame. A negative distance: it starts in the ground."""

    distance_m: Array
    point_m: Vec3
    normal: Vec3
    surface: Surface


def sphere_cast(terrain: Terrain, origin: Vec3, direction: Vec3, radius: Array, near: Array) -> Hit:
    """Sweep a sphere from `origin` along the unit `direction`, seeking ground `near` that far."""
    if all(piece.planar for piece in pieces(terrain)):
        zero = jnp.zeros_like(direction.x)
        anchor, normal = tangent_plane(terrain, zero, zero)
        facing = at_least(-normal.dot(direction), MIN_FACING)
        distance = ((origin - anchor).dot(normal) - radius) / facing
        point = origin + direction * distance - normal * radius
    else:

        def sweep(x: Array, y: Array) -> Array:
            return _distance_to(Vec3(x, y, terrain.height_m(x, y)) - origin, direction, radius)

        center = origin + direction * near
        x, y = _polish(sweep, *_search(sweep, center.x, center.y, radius), radius)
        distance = sweep(x, y)
        point = Vec3(x, y, terrain.height_m(x, y))
        normal = (origin + direction * distance - point).unit()
    return Hit(distance, point, normal, surface_at(terrain, point.x, point.y))


def _distance_to(offset: Vec3, direction: Vec3, radius: Array) -> Array:
    """How far the sphere goes before it touches the point at this offset from its center."""
    along = offset.dot(direction)
    aside = offset - direction * along
    room = radius**2 - aside.dot(aside)
    # Beyond the rim the root goes on as its tangent, so that a miss is far away, not undefined.
    rim = (MIN_FACING * radius) ** 2
    return along - jnp.sqrt(at_least(room, rim)) + at_least(rim - room, 0.0) / (2 * jnp.sqrt(rim))


def _search(sweep: Sweep, x: Array, y: Array, radius: Array) -> tuple[Array, Array]:
    """The first-touched of many probes. It is only a starting point, so it carries no gradient.

    An edge between two probes may be touched before either. So there are two tracks: one from the
    best probe, and one from the probe that would be best if its ground ran on toward the center.
    """
    x, y, radius = lax.stop_gradient((x, y, radius))

    def probe(place: _Place, pattern: Array) -> Array:
        offsets = pattern.reshape(-1, 2, *[1] * place[0].ndim) * radius
        return sweep(place[0] + offsets[:, 0], place[1] + offsets[:, 1])

    def best(place: _Place, pattern: Array, distances: Array) -> _Place:
        chosen = pattern[jnp.argmin(distances, axis=0)]
        return place[0] + chosen[..., 0] * radius, place[1] + chosen[..., 1] * radius

    def refine(place: _Place, ring: Array) -> tuple[_Place, Array]:
        distances = probe(place, ring)
        return best(place, ring, distances), distances.min(axis=0)

    coarse = probe((x, y), floats(_GRID))
    hopeful = coarse - floats(_HOPE).reshape(-1, *[1] * x.ndim) * radius
    starts = best((x, y), floats(_GRID), jnp.stack([coarse, hopeful], axis=1))
    (xs, ys), distances = lax.scan(refine, starts, floats(_RINGS))
    second = distances[-1, 1] < distances[-1, 0]
    return jnp.where(second, xs[1], xs[0]), jnp.where(second, ys[1], ys[0])


def _polish(sweep: Sweep, x: Array, y: Array, radius: Array) -> tuple[Array, Array]:
    """One Newton step to the first-touched point. Its derivative is that of the point itself."""
    one, zero = jnp.ones_like(x), jnp.zeros_like(x)

    def slopes(x: Array, y: Array) -> tuple[Array, Array]:
        slope = jax.linearize(sweep, x, y)[1]
        return slope(one, zero), slope(zero, one)

    (gx, gy), bend = jax.linearize(slopes, x, y)
    (xx, xy), (_, yy) = bend(one, zero), bend(zero, one)
    # In a hollow as round as the sphere the minimum is flat; keep the step a descent.
    flattest = MIN_FACING / radius
    xx, yy = at_least(xx, flattest), at_least(yy, flattest)
    determinant = at_least(xx * yy - xy * xy, flattest**2)
    limit = _LONGEST_POLISH * radius
    dx = clip((xy * gy - yy * gx) / determinant, -limit, limit)
    dy = clip((xy * gx - xx * gy) / determinant, -limit, limit)
    # At a sharp edge the step would fall off it, and the point belongs where it is.
    better = sweep(x + dx, y + dy) < sweep(x, y) + _ROUNDING * radius
    return jnp.where(better, x + dx, x), jnp.where(better, y + dy, y)
