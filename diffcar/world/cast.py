"""A sphere swept along a line until it touches the terrain.

A sphere of radius R goes from o along u. It touches the plane through p with normal n after

    d = (n · (o - p) - R) / -(n · u)

and a point that lies a along its path and b aside after d = a - √(R² - b²). Gentle ground takes the
first for up to ten tangent planes in turn. Sharp ground takes the least of the second over many
probes, and a feature narrower than 0.3 R can slip between them. At the foot of a rounded step about
as high as R, a cast can be 2 cm late.
"""

import functools
from collections.abc import Callable

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float

from diffcar.base.branching import only_where, while_any
from diffcar.base.fusion import materialize, materialize_in_jvp
from diffcar.base.safe_math import Real, at_least, at_most, clip, floats, lerp, pick
from diffcar.base.shapes import Batch, Flags, Index, Scalar
from diffcar.base.vectors import Vec3
from diffcar.world.obstacles import Obstacles, obstacles_of
from diffcar.world.surfaces import SurfaceValues, surface_at
from diffcar.world.terrain import Terrain, is_planar, tangent_plane, with_slopes

# A sweep nearly parallel to the ground would meet it at infinity.
MIN_FACING = 0.1
# The search, in sphere radii: a grid over the sphere's shadow, then ever smaller rings.
_STEP = 0.3
_GRID = _STEP * np.array([(i, j) for i in range(-3, 4) for j in range(-3, 4) if i * i + j * j < 11])
# Each ring is a center and six points. They turn, so that some point lies along any edge.
_TURNS = np.exp(2j * np.pi * (np.arange(6) + 0.618 * np.arange(10)[:, None]) / 6)
_SPOKES = np.pad(np.geomspace(0.2, 0.005, 10)[:, None] * _TURNS, ((0, 0), (1, 0)))
_RINGS = np.stack([_SPOKES.real, _SPOKES.imag], axis=-1)
REACH = 1.5
# By the ground's bend times the radius: from where a cast takes a second tangent plane, from where
# it takes three and then more until they miss by under so many radii, and from where it searches.
_BENT = 0.1, 0.3
_TANGENTS, _SETTLED = 10, 0.03
_SHARP = 1.75
_MOST_BACK = 0.8
_LONGEST_POLISH = 0.1
_ROUNDING = 1e-3
_STEEPEST_TOP = 0.7
_TOP_ROUNDS = 2
_MISSED_M = 1e9

Sweep = Callable[..., Batch]
_Place = tuple[Batch, Batch]


class Hit(eqx.Module):
    """Where the sphere stops, in the world frame. A negative distance: it starts in the ground."""

    distance_m: Batch
    point_m: Vec3
    normal: Vec3
    surface: SurfaceValues
    on_block: Flags


class _TangentGuess(eqx.Module):
    place: _Place  # to try next
    touch: _Place  # of the last tangent
    miss: _Place  # from where that was taken
    distance_m: Batch
    normal: Vec3


def sphere_cast(
    terrain: Terrain,
    origin: Vec3,
    direction: Vec3,
    radius: Scalar,
    near: Batch,
    side: Real = 1.0,
    bend_per_m: Real | None = None,
) -> Hit:
    """Sweep a sphere from `origin` along the unit `direction`, seeking ground `near` that far.

    A `side` of -1 mirrors the search, so that a right wheel errs as a left one's mirror image.
    The ground's bend within `REACH` radii is looked up, unless it is given.
    """
    if is_planar(terrain):
        zero = jnp.zeros_like(direction.x)
        anchor, normal = tangent_plane(terrain, zero, zero)
        distance = _distance_to_plane(origin - anchor, normal, direction, radius)
    else:
        sphere = terrain, *materialize((origin, direction)), radius
        if bend_per_m is None:
            center = origin + direction * near
            bend_per_m = terrain._bend_per_m(center.x, center.y, REACH * radius)
        bend = bend_per_m * radius
        gentle, sharp = _on_tangents(*sphere, near, bend), bend > _SHARP
        distance, normal = only_where(sharp, lambda _: _on_probes(*sphere, near, side), gentle)
    point = origin + direction * distance - normal * radius
    surface = surface_at(terrain, point.x, point.y)
    hit = Hit(distance, point, normal, surface, on_block=jnp.zeros(distance.shape, bool))
    if obstacles := obstacles_of(terrain):
        top = _top_hit(obstacles, hit, origin, direction, radius, near)
        return pick(top.distance_m < distance, top, hit)
    return hit


def _top_hit(
    obstacles: Obstacles, ground: Hit, origin: Vec3, direction: Vec3, radius: Scalar, near: Batch
) -> Hit:
    """The first top of a block that the sphere meets. A wall's lies along the `ground`.

    The sphere is wider than a wheel. So a top above the axle does not count: the hull meets that.
    """
    axle = origin + direction * near
    rows = jax.tree.map(lambda x: jnp.expand_dims(x, range(1, 1 + axle.x.ndim)), obstacles.rows())
    blocks, _, rise, is_wall = rows
    level = blocks.center_m[..., 2] + blocks.half_m[..., 2]
    lean = ground.normal * floats(is_wall)
    center = point = axle
    distance = near
    for _ in range(_TOP_ROUNDS):
        over = Vec3.of(blocks.nearest((center - lean * radius).array()))
        fall = lean.x * (over.x - ground.point_m.x) + lean.y * (over.y - ground.point_m.y)
        along = ground.point_m.z + rise - fall / at_least(lean.z, _STEEPEST_TOP)
        point = Vec3(over.x, over.y, jnp.where(is_wall, along, level))
        distance = _distance_to(point - origin, direction, radius)
        center = origin + direction * at_most(distance, near + radius)
    reached = (point - origin - direction * distance).length() < radius * (1 + _ROUNDING)
    distance = jnp.where(reached & (point.z < axle.z), distance, _MISSED_M)
    first = jnp.argmin(distance, axis=0)
    distance, point = jax.tree.map(
        lambda x: jnp.take_along_axis(x, first[None], axis=0)[0], (distance, point)
    )
    normal = (origin + direction * distance - point).unit()
    surface = jax.tree.map(lambda x: x[first], obstacles.surfaces)
    return Hit(distance, point, normal, surface, on_block=jnp.ones(distance.shape, bool))


def _distance_to_plane(over: Vec3, normal: Vec3, direction: Vec3, radius: Scalar) -> Batch:
    return (over.dot(normal) - radius) / at_least(-normal.dot(direction), MIN_FACING)


def _distance_to(offset: Vec3, direction: Vec3, radius: Scalar, nearer: float = 0) -> Batch:
    """How far the sphere goes before it touches the point at this offset from its center.

    The point is first moved so many radii `nearer` to the sphere's path.
    """
    along = offset.dot(direction)
    aside = offset - direction * along
    aside = at_least(aside.length() - nearer * radius, 0.0) ** 2 if nearer else aside.dot(aside)
    room = radius**2 - aside
    # Beyond the rim the root goes on as its tangent, so that a miss is far away, not undefined.
    rim = (MIN_FACING * radius) ** 2
    return along - jnp.sqrt(at_least(room, rim)) + at_least(rim - room, 0.0) / (2 * jnp.sqrt(rim))


def _sweep(terrain: Terrain, origin: Vec3, direction: Vec3, radius: Scalar) -> Sweep:
    """How far the sphere goes before it touches the ground over (x, y)."""

    def sweep(x: Batch, y: Batch, nearer: float = 0) -> Batch:
        point = Vec3(x, y, materialize_in_jvp(terrain.height_m(x, y)))
        return _distance_to(point - origin, direction, radius, nearer)

    return sweep


def _on_tangents(
    terrain: Terrain, origin: Vec3, direction: Vec3, radius: Scalar, near: Batch, bend: Batch
) -> tuple[Batch, Vec3]:
    """The distance and the normal, on ground that has one touch.

    The tangent plane at a guess tells where it would be touched. Over a crest those places swing
    to and fro, so the secant rule gives the next guess.
    """

    def improved(count: Index, last: _TangentGuess) -> _TangentGuess:
        anchor, normal = tangent_plane(terrain, *last.place)
        distance = _distance_to_plane(origin - anchor, normal, direction, radius)
        touch = origin + direction * clip(distance, near - radius, near + radius) - normal * radius
        x, y = touch.x - last.place[0], touch.y - last.place[1]
        dx, dy = x - last.miss[0], y - last.miss[1]
        back = (x * dx + y * dy) / (dx * dx + dy * dy + (_ROUNDING * radius) ** 2)
        back = jnp.where(count > 0, clip(back, -1.0, _MOST_BACK), 0.0)
        place = lerp(touch.x, last.touch[0], back), lerp(touch.y, last.touch[1], back)
        return materialize(_TangentGuess(place, (touch.x, touch.y), (x, y), distance, normal))

    def unsettled(count: Index, last: _TangentGuess) -> Flags:
        off = last.miss[0] ** 2 + last.miss[1] ** 2 > (_SETTLED * radius) ** 2
        wanted = jnp.where(bend > _BENT[1], jnp.where(off, _TANGENTS, 3), 1 + (bend > _BENT[0]))
        return count < jnp.where(bend > _SHARP, 0, wanted)

    start = origin + direction * (near + radius)
    place, zero = (start.x, start.y), jnp.zeros_like(start.x)
    first = _TangentGuess(place, place, (zero, zero), zero, Vec3(zero, zero, zero + 1))
    found = while_any(unsettled, improved, first, _TANGENTS)
    return found.distance_m, found.normal


def _on_probes(
    terrain: Terrain, origin: Vec3, direction: Vec3, radius: Scalar, near: Batch, side: Real
) -> tuple[Batch, Vec3]:
    """The distance and the normal, on any ground."""
    sphere, fixed = (terrain, origin, direction, radius), lax.stop_gradient
    frozen, center = _sweep(*fixed(sphere)), fixed(origin + direction * near)
    guess = _search(frozen, center.x, center.y, fixed(radius), side)
    x, y = _polish(_sweep(*sphere), frozen, *guess, radius)
    point = Vec3(x, y, materialize(terrain.height_m(x, y)))
    distance = materialize(_distance_to(point - origin, direction, radius))
    return distance, (origin + direction * distance - point).unit()


def _search(sweep: Sweep, x: Batch, y: Batch, radius: Scalar, side: Real) -> tuple[Batch, Batch]:
    """The first-touched of many probes.

    An edge between two probes may be touched before either. So there are two tracks: one from the
    best probe, and one from the probe that would be best if its ground ran on toward the center.
    """

    def probe(place: _Place, pattern: Float[Array, "probe 2"], nearer: float = 0) -> Batch:
        offsets = pattern.reshape(-1, 2, *[1] * place[0].ndim) * radius
        return sweep(place[0] + offsets[:, 0], place[1] + offsets[:, 1] * side, nearer)

    def best(
        place: _Place, pattern: Float[Array, "probe 2"], distances: Float[Array, "probe ..."]
    ) -> _Place:
        chosen = pattern[jnp.argmin(distances, axis=0)]
        return place[0] + chosen[..., 0] * radius, place[1] + chosen[..., 1] * radius * side

    def refine(place: _Place, ring: Float[Array, "probe 2"]) -> tuple[_Place, Batch]:
        distances = probe(place, ring)
        return best(place, ring, distances), distances.min(axis=0)

    coarse, hopeful = (probe((x, y), floats(_GRID), nearer) for nearer in (0, _STEP))
    starts = best((x, y), floats(_GRID), jnp.stack([coarse, hopeful], axis=1))
    (xs, ys), distances = lax.scan(refine, starts, floats(_RINGS))
    second = distances[-1, 1] < distances[-1, 0]
    return jnp.where(second, xs[1], xs[0]), jnp.where(second, ys[1], ys[0])


def _polish(sweep: Sweep, frozen: Sweep, x: Batch, y: Batch, radius: Scalar) -> _Place:
    """One Newton step to the first-touched point. Its derivative is that of the point itself.

    That needs the derivative of the slopes alone, so the rest comes from a `frozen` sweep.
    """
    one, zero, radius = jnp.ones_like(x), jnp.zeros_like(x), lax.stop_gradient(radius)

    _, gx, gy = with_slopes(sweep, x, y)
    (before, *_), bend = jax.linearize(functools.partial(with_slopes, frozen), x, y)
    _, (xx, _), (xy, yy) = jax.vmap(bend)(jnp.stack([one, zero]), jnp.stack([zero, one]))
    # In a hollow as round as the sphere the minimum is flat; keep the step a descent.
    flattest = MIN_FACING / radius
    xx, yy, xy, gx, gy = materialize((at_least(xx, flattest), at_least(yy, flattest), xy, gx, gy))
    determinant = at_least(xx * yy - xy * xy, flattest**2)
    limit = _LONGEST_POLISH * radius
    dx = clip((xy * gy - yy * gx) / determinant, -limit, limit)
    dy = clip((xy * gx - xx * gy) / determinant, -limit, limit)
    # At a sharp edge the step would fall off it, and the point belongs where it is.
    better = frozen(*lax.stop_gradient((x + dx, y + dy))) < before + _ROUNDING * radius
    return materialize((jnp.where(better, x + dx, x), jnp.where(better, y + dy, y)))
