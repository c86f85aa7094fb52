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
# The search, in sphere radii: a grid over the sphere's shadow, then finer ones about its best.
_COARSE_STEP = 0.3
_COARSE = np.array([(i, j) for i in range(-3, 4) for j in range(-3, 4) if i * i + j * j < 11])
_FINE = np.array([(i, j) for i in (0, -1, 1) for j in (0, -1, 1)])
_HALVINGS = 5
_FINEST_STEP = _COARSE_STEP / 2**_HALVINGS

Sweep = Callable[[Array, Array], Array]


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
    """The first-touched of many probes. It is only a starting point, so it carries no gradient."""

    def best(place: tuple[Array, Array], pattern: np.ndarray, step: Array) -> tuple[Array, Array]:
        offsets = floats(pattern).reshape(-1, 2, *[1] * x.ndim) * step
        xs, ys = place[0] + offsets[:, 0], place[1] + offsets[:, 1]
        chosen = floats(pattern)[jnp.argmin(sweep(xs, ys), axis=0)]
        return place[0] + chosen[..., 0] * step, place[1] + chosen[..., 1] * step

    x, y, step = lax.stop_gradient((x, y, radius * _COARSE_STEP))
    scales = floats(0.5 ** np.arange(1, _HALVINGS + 1))
    start = best((x, y), _COARSE, step)
    return lax.scan(lambda place, scale: (best(place, _FINE, step * scale), None), start, scales)[0]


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
    limit = 4 * _FINEST_STEP * radius
    dx = clip((xy * gy - yy * gx) / determinant, -limit, limit)
    dy = clip((xy * gx - xx * gy) / determinant, -limit, limit)
    return x + dx, y + dy
