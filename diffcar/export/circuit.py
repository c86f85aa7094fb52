"""A driver's file as a game holds it, and where a body is on its track."""

import dataclasses
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array, lax

from diffcar.base.safe_math import at_least, floats, lerp, pick, root
from diffcar.base.vectors import Frame, Vec3
from diffcar.export import interface as game
from diffcar.export.boundary import Axes
from diffcar.export.game_state import Rig
from diffcar.export.records import Flag, Whole, documented
from diffcar.physics.body.chassis import Body
from diffcar.racing.driver import Gains, Waypoint
from diffcar.world.track import CUT_M

MOST_ROWS = 4096
# A heading is that of the chord over twice this, since a surveyed line has corners.
_CHORD_M = 2.5
# On the road, the search looks so many rows each way.
_NEAR_ROWS = 12
# A way off the road that saves more than this is a short cut.
_SHORT_CUT_M = 15.0
_LEAP_M = 2.0


class Station(eqx.Module):
    """A place on the track's center line, and how far off each edge is."""

    x_m: Array
    y_m: Array
    right_m: Array
    left_m: Array


class Driver(eqx.Module):
    """A driver that is tuned for one car on one track. Cars of that kind can share it.

    It is large, so keep it off the stack. All but the first two fields come from its file, in SI
    and in the track's own axes.
    """

    origin: Vec3 = documented("Where the track's origin is in the game")
    turn_rad: Array = documented("How far its x axis is turned to the left of the world's forward")
    lap_s: Array = documented("Its flying lap at full skill, in diffcar")
    optimum_s: Array = documented("The car's fastest lap")
    length_m: Array = documented("Of the center line")
    gains: Gains = documented()
    waypoints: Waypoint = documented("The racing line", count=MOST_ROWS)
    waypoints_used: Whole = documented()
    outline: Station = documented("Evenly spaced from the start", count=MOST_ROWS)
    outline_used: Whole = documented()

    def site(self, axes: Axes) -> Axes:
        """The track's axes, in the engine's coordinates."""
        cos, sin, frame = jnp.cos(self.turn_rad), jnp.sin(self.turn_rad), axes.frame
        ahead, left = frame.forward * cos + frame.left * sin, frame.left * cos - frame.forward * sin
        return dataclasses.replace(axes, frame=Frame(ahead, left, frame.up))

    def body_in(self, axes: Axes, body: game.Body) -> Body:
        ours, site, half = axes.body_in(body), self.site(axes), -self.turn_rad / 2
        cos, sin, (w, v) = jnp.cos(half), jnp.sin(half), (ours.orientation.w, ours.orientation.v)
        axis = Vec3(cos * v.x - sin * v.y, cos * v.y + sin * v.x, cos * v.z + sin * w)
        return dataclasses.replace(
            ours,
            position_m=site.length_in(body.position - self.origin),
            orientation=type(ours.orientation)(cos * w - sin * v.z, axis),
            velocity_m_per_s=site.length_in(body.velocity),
        )

    def waypoint(self, number: Array) -> Waypoint:
        return _row(self.waypoints, self.waypoints_used, number)

    def station(self, along_m: Array) -> Station:
        place = along_m / self.step_m()
        first = jnp.floor(place)
        pair = (_row(self.outline, self.outline_used, first + more) for more in (0, 1))
        return jax.tree.map(lambda x, y: lerp(x, y, place - first), *pair)

    def step_m(self) -> Array:
        return at_least(self.length_m, 1.0) / jnp.maximum(self.outline_used, 1)

    def heading(self, along_m: Array) -> Vec3:
        behind, ahead = self.station(along_m - _CHORD_M), self.station(along_m + _CHORD_M)
        return Vec3(ahead.x_m - behind.x_m, ahead.y_m - behind.y_m, floats(0)).unit()


class Section(eqx.Module):
    """A line across the track, in the world's frame, at the height of the track's origin."""

    left: Vec3 = documented("On the left edge")
    right: Vec3 = documented("On the right edge")
    heading: Vec3 = documented("A unit vector along the track")


class Timing(eqx.Module):
    """The laps of one car. Start with zeros, and again for a new race."""

    laps: Whole = documented("How many are complete")
    is_timed: Flag = documented("False until the start line, and after a leap")
    is_cut: Flag = documented(f"This lap has been {CUT_M} m past an edge, so it cannot be the best")
    lap_s: Array = documented("Of this lap so far")
    last_s: Array = documented("Of the last lap, or 0")
    best_s: Array = documented("Of the best lap, or 0")
    along_m: Array = documented("From the start line. It is negative until the lap is timed")
    off_m: Array = documented("How far the center of mass is past an edge, or 0")
    spare_m: Array = documented("Driven since it left the road, and not yet counted in along_m")
    last_place: Vec3 = documented("Of the body, to tell a leap")


def _row(table: Any, used: Array, number: Array) -> Any:
    index = number.astype(used.dtype) % jnp.maximum(used, 1)
    return jax.tree.map(lambda x: floats(lax.dynamic_index_in_dim(x, index, 0, False)), table)


def nearest(table: Any, used: Array, point: Vec3, first: Array, count: Any) -> Array:
    """Of `count` rows of a closed line from `first` on, the number of the nearest to a point."""

    def closer(step: Array, best: tuple[Array, Array]) -> tuple[Array, Array]:
        row = _row(table, used, first + step)
        far = (row.x_m - point.x) ** 2 + (row.y_m - point.y) ** 2
        return pick(far < best[0], (far, first + step), best)

    count = jnp.minimum(count, used).astype(used.dtype)
    return lax.fori_loop(jnp.zeros_like(count), count, closer, (floats(jnp.inf), first))[1]


def has_leapt(rig: Rig, body: Body, last_m: Vec3) -> Array:
    """Whether the body has gone further since then than a tick could take it."""
    way, speed = body.position_m - last_m, root(body.velocity_m_per_s.dot(body.velocity_m_per_s))
    return root(way.dot(way)) > _LEAP_M + 2 * speed * rig.car.tick_s


def get_section(world: game.World, driver: Driver, along_m: Array) -> Section:
    """The track this far past its start line, or before it: for laying a road, or a grid."""
    site, at, ahead = driver.site(Axes.of(world)), driver.station(along_m), driver.heading(along_m)
    center, left = Vec3(at.x_m, at.y_m, floats(0)), Vec3(-ahead.y, ahead.x, floats(0))
    on_left, on_right = (
        driver.origin + site.length_out(center + left * x) for x in (at.left_m, -at.right_m)
    )
    return Section(on_left, on_right, site.direction_out(ahead))


def time_lap(rig: Rig, driver: Driver, body: game.Body, timing: Timing) -> Timing:
    """Once in a tick, for any car on the driver's track, whoever drives it."""
    ours, dt, length = driver.body_in(rig.axes, body), rig.car.tick_s, driver.length_m
    last = driver.site(rig.axes).length_in(timing.last_place - driver.origin)
    is_fresh = ~timing.is_timed & (timing.along_m == 0)
    is_lost = is_fresh | has_leapt(rig, ours, last)

    # Once off the road, it may be heading for any other part of it.
    is_anywhere = is_lost | (timing.off_m > CUT_M) | (timing.spare_m != 0)
    first = jnp.where(is_anywhere, 0.0, jnp.floor(timing.along_m / driver.step_m()) - _NEAR_ROWS)
    count = jnp.where(is_anywhere, MOST_ROWS, 2 * _NEAR_ROWS + 2)
    row = nearest(driver.outline, driver.outline_used, ours.position_m, first, count)
    at, ahead = driver.station(row * driver.step_m()), driver.heading(row * driver.step_m())
    x, y = ours.position_m.x - at.x_m, ours.position_m.y - at.y_m
    past, left = x * ahead.x + y * ahead.y, y * ahead.x - x * ahead.y
    found = row * driver.step_m() + past
    off = at_least(at_least(left - at.left_m, -left - at.right_m), 0.0)

    # A place counts only if the car has driven far enough to get there by the road.
    way, step = ours.position_m - last, found - timing.along_m
    step -= length * jnp.floor(step / length + 0.5)
    spare = timing.spare_m + root(way.x**2 + way.y**2)
    is_earned = is_lost | (jnp.abs(step) < spare + _SHORT_CUT_M)
    is_on_road, step = is_earned & (off <= CUT_M), jnp.where(is_earned, step, 0.0)
    behind_line = found - length * (jnp.floor(found / length) + 1)
    along = jnp.where(is_lost, behind_line, timing.along_m + step)

    is_timed, is_cut = timing.is_timed & ~is_lost & (along >= 0), timing.is_cut | ~is_on_road
    line = jnp.where(is_timed, length, 0.0)
    crosses = along >= line
    ends = crosses & is_timed
    since_s = dt * (along - line) / at_least(along - timing.along_m, 1e-6)
    lap = timing.lap_s + dt - since_s
    is_best = ends & ~is_cut & ((timing.best_s == 0) | (lap < timing.best_s))
    return Timing(
        laps=timing.laps + ends,
        is_timed=is_timed | crosses,
        is_cut=jnp.where(crosses, ~is_on_road, is_cut),
        lap_s=jnp.where(crosses, since_s, jnp.where(is_timed, timing.lap_s + dt, 0.0)),
        last_s=jnp.where(ends, lap, timing.last_s),
        best_s=jnp.where(is_best, lap, timing.best_s),
        along_m=jnp.where(crosses, along - line, along),
        off_m=off,
        spare_m=jnp.where(is_on_road | is_lost, 0.0, spare - step),
        last_place=body.position,
    )
