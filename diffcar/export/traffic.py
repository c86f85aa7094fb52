"""How a racing driver follows another car, passes it, and leaves it room, in JAX."""

import dataclasses

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array, lax

from diffcar.base.safe_math import at_least, at_most, clip, floats, root
from diffcar.base.vectors import Vec3
from diffcar.export.circuit import Driver
from diffcar.racing.driver import Mind, Orders, Waypoint

# The room that it leaves beside a car as it passes, the least that it goes by with, and to an edge.
_BESIDE_M, _BRUSH_M, _EDGE_M = 0.9, 0.3, 1.2
# It follows so far behind, and counts on this share of the tires' grip to brake with.
_GAP_M, _GAP_S, _BRAKING = 1.5, 0.22, 0.7
# When it is too near, it is only this much slower, or a pack would brake itself to a stop.
_DROP_BACK_M_PER_S = 1.5
# It pulls out when it is this near, or so long before it would brake for a much slower car.
_PULL_OUT_M, _PULL_OUT_S, _MUCH_SLOWER_M_PER_S = 4.0, 2.5, 4.0
# It stops this much further from a standing car, and creeps round it from there.
_SWERVE_M, _CREEP_M_PER_S = 5.0, 2.0
# On a straight that costs nothing, so it does so from this much further back.
_STRAIGHT_M = 8.0
# How far ahead it reckons with a drift across the track.
_DRIFT_S = 0.5
# It looks at the edges ahead in these steps, and counts on leaving one so fast and so late.
_LOOK_S, _LOOKS, _MOVE_M_PER_S, _LAG_S = 0.25, 20, 1.2, 0.75
# With nothing in its way, it changes lanes at this angle.
_MERGE_RAD = 0.06
_LEAST_SPAN_M, _FREE = 0.1, 1e6


class Room(eqx.Module):
    """What the traffic of this tick leaves: a lane, to the left of the line, and a speed."""

    least_m: Array
    most_m: Array
    most_m_per_s: Array
    creep_m_per_s: Array  # it may go this fast whatever the last says, if the lane is open

    @staticmethod
    def free() -> "Room":
        return Room(floats(-_FREE), floats(_FREE), floats(_FREE), floats(_CREEP_M_PER_S))

    def within(self, other: "Room") -> "Room":
        least = at_least(self.least_m, other.least_m)
        return dataclasses.replace(jax.tree.map(at_most, self, other), least_m=least)


class Spot(eqx.Module):
    """A box on the move, as seen from the racing line."""

    line: Waypoint
    along_m: Array  # past that waypoint
    aside_m: Array
    along_m_per_s: Array
    aside_m_per_s: Array
    half_along_m: Array
    half_aside_m: Array
    span_m: Array

    @staticmethod
    def of(driver: Driver, number: Array, at: Vec3, nose: Vec3, way: Vec3, half: Vec3) -> "Spot":
        behind, line, ahead = (driver.waypoint(number + more) for more in (-1, 0, 1))
        chord = Vec3(ahead.x_m - behind.x_m, ahead.y_m - behind.y_m, floats(0))
        along = chord.unit()
        left, at = Vec3(-along.y, along.x, floats(0)), at - Vec3(line.x_m, line.y_m, floats(0))
        cos, sin = jnp.abs(nose.dot(along)), jnp.abs(nose.dot(left))
        return Spot(
            line, at.dot(along), at.dot(left), way.dot(along), way.dot(left),
            half.x * cos + half.y * sin, half.x * sin + half.y * cos, chord.dot(along) / 2,
        )  # fmt: skip


def room_left(driver: Driver, there: Array, me: Spot, it: Spot, lead_m: Array, grip: Array) -> Room:
    """By a car at the waypoint `there`, which is so far ahead. The grip is in m/s²."""
    gap = jnp.abs(lead_m) - me.half_along_m - it.half_along_m
    wide, apart = me.half_aside_m + it.half_aside_m, me.aside_m - it.aside_m
    theirs, braking = at_least(it.along_m_per_s, 0.0), _BRAKING * grip
    slack = gap - _GAP_M - _GAP_S * theirs - _SWERVE_M * clip(1 - theirs / (2 * _CREEP_M_PER_S))
    soon = apart + _DRIFT_S * (me.aside_m_per_s - it.aside_m_per_s)
    in_line = (at_most(jnp.abs(apart), jnp.abs(soon)) < wide + _BRUSH_M) | (apart * soon < 0)
    safe = at_least(root(theirs**2 + 2 * braking * slack), theirs - _DROP_BACK_M_PER_S)
    safe = jnp.where((lead_m > 0) & in_line, safe, _FREE)

    # A car that is slow only for its corner is not worth leaving the line for.
    mine = at_least(at_most(me.along_m_per_s, it.line.speed_m_per_s) - _MUCH_SLOWER_M_PER_S, theirs)
    reach = _PULL_OUT_M + (mine**2 - theirs**2) / (2 * braking) + _PULL_OUT_S * (mine - theirs)
    is_moving = theirs > _CREEP_M_PER_S
    # Of two that stand side by side, the one whose nose is ahead goes first.
    is_beside = (gap < _GAP_M / 2) & (
        is_moving | (lead_m > 0) | (me.along_m_per_s > 2 * _CREEP_M_PER_S)
    )
    is_racing = (slack < _PULL_OUT_M + _STRAIGHT_M * (jnp.abs(apart) > wide)) & is_moving
    (left, right), mean = _room_ahead(driver, there, theirs)
    clear, spare = wide + _BESIDE_M, it.line.speed_m_per_s - theirs
    is_straight = (at_least(left, right) > clear) & (spare > _MUCH_SLOWER_M_PER_S)
    passes = is_beside | ((lead_m > 0) & (slack < reach + _STRAIGHT_M * is_straight))

    # It keeps to the side that it is on, unless it is yet to commit and only the other has room.
    fits_left = at_least(mean[0] - _EDGE_M - it.aside_m, apart) > wide + _BRUSH_M
    fits_right = at_least(mean[1] - _EDGE_M + it.aside_m, -apart) > wide + _BRUSH_M
    is_settled = is_beside | (is_racing & (jnp.abs(apart) > _BRUSH_M))
    goes_left = jnp.where(is_settled | (fits_left == fits_right), apart > 0, fits_left)

    over = jnp.where(passes, clear + jnp.where(goes_left, it.aside_m, -it.aside_m), -_FREE)
    # The line crosses the track, so it leaves the other a lane along the edge that is coming.
    yields = is_settled & is_racing & (is_beside | (lead_m < 0))
    over = at_least(over, jnp.where(yields, clear - jnp.where(goes_left, right, left), -_FREE))
    lane = jnp.where(goes_left, over, -_FREE), jnp.where(goes_left, _FREE, -over)
    creep = _CREEP_M_PER_S * (fits_left | fits_right | (safe > _CREEP_M_PER_S))
    return Room(*lane, safe, creep)


def in_traffic(
    driver: Driver, mind: Mind, orders: Orders, room: Room, speed: Array, dt: float
) -> Orders:
    """A game's orders, as far as the other cars and the edges ahead allow."""
    merge, now = _MERGE_RAD * speed * dt, mind.aside_m
    aside = clip(clip(orders.aside_m, now - merge, now + merge), room.least_m, room.most_m)
    is_between = room.least_m > room.most_m
    aside = jnp.where(is_between, (room.least_m + room.most_m) / 2, aside)
    left, right = _room_ahead(driver, mind.waypoint, speed)[0]
    most = at_least(room.most_m_per_s, room.creep_m_per_s * ~is_between)
    most = at_most(most, orders.most_m_per_s)
    return dataclasses.replace(orders, aside_m=clip(aside, -right, left), most_m_per_s=most)


def _room_ahead(driver: Driver, number: Array, speed: Array) -> tuple[Array, Array]:
    """To the left and the right: how far a car can be and still get back in time, and the mean."""
    here, after = driver.waypoint(number), driver.waypoint(number + 1)
    span = root((after.x_m - here.x_m) ** 2 + (after.y_m - here.y_m) ** 2)
    stride = speed * _LOOK_S / at_least(span, _LEAST_SPAN_M)

    def look(step: Array, found: tuple[Array, Array]) -> tuple[Array, Array]:
        line = driver.waypoint(number + jnp.floor(stride * step))
        room = jnp.stack([line.left_m, line.right_m])
        most = at_least(room - _EDGE_M, 0.0) + _MOVE_M_PER_S * at_least(
            _LOOK_S * step - _LAG_S, 0.0
        )
        return at_most(found[0], most), found[1] + room / _LOOKS

    return lax.fori_loop(0, _LOOKS, look, (jnp.full(2, _FREE), jnp.zeros(2)))
