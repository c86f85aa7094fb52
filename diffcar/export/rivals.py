"""The racing driver at the wheel of a game's car, in JAX.

The controller is `racing.driver.drive`. This finds its waypoints, and gives it its orders.
"""

import dataclasses

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from diffcar.base.safe_math import all_floats, at_least, at_most, floats, pick
from diffcar.base.vectors import Vec3
from diffcar.export import interface as game
from diffcar.export.circuit import MOST_ROWS, Driver, has_leapt, nearest
from diffcar.export.functions import BUTTONS, PEDALS, to_model, unless_nan
from diffcar.export.game_state import Rig, State
from diffcar.export.records import Opaque, documented
from diffcar.export.traffic import Room, Spot, in_traffic, room_left
from diffcar.physics.body.chassis import Body
from diffcar.racing import driver as racing

# It looks for another car among so many waypoints, from so many behind it.
_SEARCHED, _BEHIND = 125, 25
_OFF_M, _BRIDGE_M, _STEEPEST = 2.0, 3.5, 0.3
_USUAL = racing.Orders()


class Orders(eqx.Module):
    """What a game asks of a driver. Traffic may hold it back further, or move it over.

    A NaN counts as the default.
    """

    skill: Array = documented("From 0, a novice, to 1, which is its best lap", _USUAL.skill)
    aside_m: Array = documented("To the left of the line, as far as the edges allow")
    most_m_per_s: Array = documented("A speed limit. At 0 it stops, and waits", _USUAL.most_m_per_s)


class Other(eqx.Module):
    """A car, a trailer or an obstacle to keep clear of, in the world's frame."""

    center: Vec3 = documented("Of its box")
    heading: Vec3 = documented("Any vector along its length")
    velocity: Vec3 = documented()
    length: Array = documented()
    width: Array = documented()


class Racer(Opaque):
    """What the driver of one car carries from tick to tick. Start with zeros.

    It finds the line by itself, also after a spawn. To rewind exactly, copy it with the state. Do
    not rely on its fields: another version of diffcar may have others.
    """

    has_begun: Array
    last_m: Vec3
    mind: racing.Mind
    room: Room

    @staticmethod
    def at(place_m: Vec3, mind: racing.Mind) -> "Racer":
        return Racer(jnp.ones((), bool), place_m, all_floats(mind), Room.free())

    @staticmethod
    def like() -> "Racer":
        return Racer.at(Vec3(*[floats(0)] * 3), racing.Mind(floats(0)))


def _own_spot(rig: Rig, driver: Driver, body: Body, number: Array) -> Spot:
    frame, hull = body.orientation.frame(), rig.car.hull
    center = body.position_m + frame.to_world(hull.center_m)
    return Spot.of(driver, number, center, frame.forward, body.velocity_m_per_s, hull.half_m)


def _on_the_line(rig: Rig, driver: Driver, body: Body, racer: Racer) -> Racer:
    is_lost = ~racer.has_begun | has_leapt(rig, body, racer.last_m)
    table, count = (driver.waypoints, driver.waypoints_used), jnp.where(is_lost, MOST_ROWS, 0)
    number = nearest(*table, body.position_m, floats(0), count)
    # From a grid, it merges into the line and does not swerve for it.
    mind = racing.Mind(number, aside_m=_own_spot(rig, driver, body, number).aside_m)
    return pick(is_lost, Racer.at(body.position_m, mind), racer)


def watch(rig: Rig, driver: Driver, body: game.Body, other: Other, racer: Racer) -> Racer:
    """Before each drive, for each car near this one: it then follows that car, or passes it."""
    ours, site = driver.body_in(rig.axes, body), driver.site(rig.axes)
    racer = _on_the_line(rig, driver, ours, racer)
    here, center = racer.mind.waypoint, site.length_in(other.center - driver.origin)
    there = nearest(driver.waypoints, driver.waypoints_used, center, here - _BEHIND, _SEARCHED)
    half = Vec3(other.length, other.width, floats(0)) * (0.5 / site.units_per_m)
    moving = site.direction_in(other.heading).unit(), site.length_in(other.velocity)
    me, it = _own_spot(rig, driver, ours, here), Spot.of(driver, there, center, *moving, half)

    lead = (there - here) * (me.span_m + it.span_m) / 2 + it.along_m - me.along_m
    grip = racer.mind.grip_share * me.line.grip * rig.gravity_m_per_s2
    room = racer.room.within(room_left(driver, there, me, it, lead, grip))
    # One that is off the track, on a bridge, or past the waypoints that were searched is no matter.
    inside = at_most(it.line.left_m - it.aside_m, it.line.right_m + it.aside_m)
    matters = (inside > -_OFF_M - it.half_aside_m) & (jnp.abs(it.along_m) < it.span_m + half.x)
    matters &= jnp.abs(center.z - ours.position_m.z) < _BRIDGE_M + _STEEPEST * jnp.abs(lead)
    return dataclasses.replace(racer, room=pick(matters, room, racer.room))


def drive(
    rig: Rig, driver: Driver, orders: Orders, body: game.Body, hits: game.Hits, state: State,
    racer: Racer, inputs: game.Inputs,
) -> tuple[Racer, game.Inputs]:  # fmt: skip
    """Before each step: the driver's inputs. The hits may be those of the last tick.

    It slows for ground of less friction, recovers from a push or a spin, backs away when it is
    stuck, and asks for an unflip. With no file loaded, it holds the handbrake.
    """
    ours, wheel = driver.body_in(rig.axes, body), to_model(rig, body, hits).wheel
    racer, touching = _on_the_line(rig, driver, ours, racer), floats(wheel.hit).sum()
    friction = jnp.where(touching > 0, (wheel.friction * wheel.hit).sum() / touching, 1.0)
    seen = racing.Seen.of(rig.car, ours, state.vehicle, friction * rig.friction)

    number, speed = racer.mind.waypoint, at_least(seen.forward_m_per_s, 0.0)
    given = racing.Orders(**{k: unless_nan(x, getattr(_USUAL, k)) for k, x in vars(orders).items()})
    given = in_traffic(driver, racer.mind, given, racer.room, speed, rig.car.tick_s)
    pair = driver.waypoint(number), driver.waypoint(number + 1)
    asked, mind = racing.drive(rig.car, driver.gains, given, *pair, seen, racer.mind)
    mind = dataclasses.replace(mind, waypoint=mind.waypoint % driver.waypoints_used)

    # A NaN, as from a body that the engine has lost, must not stay in the mind.
    is_sound = (driver.waypoints_used > 0) & jnp.isfinite(sum(vars(mind).values()))
    parked = type(asked)(handbrake=1.0)
    chosen = {
        name: jnp.where(is_sound, getattr(asked, name), getattr(parked, name))
        for name in PEDALS + BUTTONS
    }
    racer = dataclasses.replace(Racer.at(ours.position_m, mind), has_begun=is_sound)
    return racer, dataclasses.replace(inputs, **chosen)
