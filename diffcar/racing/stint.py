"""The driver and the real step over a short stint, with the gradient of what that stint costs.

A lap is many stints, side by side in the vector lanes. Each hands its last state to the next, and
gets back the price of that state: the gradient of all that follows.
"""

import dataclasses
import functools
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.flatten_util import ravel_pytree

from diffcar.base.safe_math import at_least, at_most, floats, pick
from diffcar.base.vectors import Quaternion, Vec3
from diffcar.car import Car, Structure
from diffcar.car.paths import leaves
from diffcar.physics import Rig, State, least, rig_for, total
from diffcar.physics.step import step
from diffcar.physics.traffic import units_of
from diffcar.playback.play import pack, unpack
from diffcar.racing import driver
from diffcar.racing.driver import WAYPOINT, Gains, Mind, Orders, Seen, Waypoint
from diffcar.runtime.numbers import as_numbers, with_numbers
from diffcar.runtime.primitive import run_natively
from diffcar.runtime.program import Program
from diffcar.world import World, changed, surface_at
from diffcar.world.ruts import no_ruts

TICKS = 96
MOST_WAYPOINTS = 4096
# A waypoint's first fields, which the search moves.
TUNED = WAYPOINT.index("left_m")
_MIND = len(dataclasses.fields(Mind))

# What a second costs, in seconds, for the square of each fault.
_PAST_EDGE_PER_M2 = 1.5
_OFF_LINE_PER_M2 = 0.04
_SLIDE_FROM, _SLIDE = 1.5, 0.05  # in peak slips
_TIPPING_FROM, _TIPPING = 0.92, 20.0  # in shares of the load that has gone to one side
_LIFTED_PER_M2 = 100.0
_SAWING_S2 = 2e-4  # for the steering's rate
# Of each m/s that a collision takes.
_HIT_S2_PER_M = 1.0


class Terms(NamedTuple):
    """What a stint is driven on."""

    until: Any = 0  # the waypoint that ends it
    ticks: Any = TICKS  # the most that it lasts
    skill: Any = 1
    grip: Any = 1  # multiplies the ground's, and the driver is not told
    wetness: Any = 1  # the same, but the driver feels it
    push_m_per_s: Any = 0  # to the left, as it begins

    def rows(self) -> np.ndarray:
        return np.stack(np.broadcast_arrays(*map(np.atleast_1d, self)), axis=1)


class Stint(NamedTuple):
    """What it gives. The slopes are those of its cost, with the price of its last state."""

    end: Any  # like its start: the numbers of the driver's mind, and then of the car's state
    penalty_s: Any
    # For each tick: the waypoint behind the car, the share of the way on, how far the car is past
    # an edge, how far off the line, whether the stint was still on, the speed, and x and y.
    trace: Any
    start_slopes: Any
    gain_slopes: Any
    waypoint_slopes: Any  # for each tick, of the waypoints behind and ahead
    dial_slopes: Any  # to the car's `to_vector` and the world's numbers, if they were asked for


def blank_mind(waypoint: int) -> np.ndarray:
    """The numbers of a `Mind` that begins at this waypoint."""
    return np.array([waypoint, *(field.default for field in dataclasses.fields(Mind)[1:])], float)


def sensed(rig: Rig, world: World, state: State) -> Seen:
    place = state.body.position_m
    friction = world.friction * surface_at(world.terrain, place.x, place.y).friction
    return Seen.of(rig, state.body, state.vehicle, friction)


def around(table: Array, count: Array, mind: Mind) -> Array:
    """The rows of the waypoints behind the car and ahead of it."""
    index = mind.waypoint - count * jnp.floor((mind.waypoint + 0.5) / count)
    return lax.dynamic_slice_in_dim(table, index.astype(jnp.int32), 2)


def _stint(
    to_dials: bool, car: Car, world: World, table: Array, count: Array, gains: Array, start: Array,
    price: Array, terms: Array,
) -> Stint:  # fmt: skip
    def cost(start: Array, gains: Array, nudges: Array, numbers: Array) -> tuple[Array, Any]:
        own = with_numbers(world, Structure.of(car), shapes, numbers) if to_dials else (car, world)
        mind, state = Mind(*start[:_MIND]), unpack(car, world, start[_MIND:], ())
        given = table, count, Gains(*gains), Terms(*terms)
        # As a kernel, so that the compiler reverses it, in half of JAX's time.
        time_s, penalty, last, memory, trace = run_natively(
            lambda: driven(*own, *given, state, mind, nudges)
        )
        end = jnp.concatenate([ravel_pytree(memory)[0], pack(last)[0]])
        return time_s + penalty + jnp.sum(price * end), (end, penalty, trace)

    nudges = jnp.zeros((TICKS, 2, TUNED), start.dtype)
    shapes = tuple(np.shape(x) for x in leaves(car).values())
    moving = start, gains, nudges, as_numbers(car, world) if to_dials else floats([0])
    slopes, found = jax.grad(cost, range(len(moving)), has_aux=True)(*moving)
    return Stint(*found, *slopes)


def driven(
    car: Car, world: World, table: Array, count: Array, gains: Gains, terms: Terms, state: State,
    mind: Mind, nudges: Array,
) -> tuple[Array, Array, State, Mind, Array]:  # fmt: skip
    rig, dt = rig_for(car, world), 1 / world.tick_hz
    felt = changed(world, friction=world.friction * terms.wetness)
    real = changed(world, friction=felt.friction * terms.grip)

    @functools.partial(jax.checkpoint, prevent_cse=False)  # pyright: ignore[reportPrivateImportUsage]
    def advance(carry: tuple[State, Mind, Array], given: tuple[Array, Array]) -> Any:
        (state, mind, penalty), (tick, nudge) = carry, given
        rows, seen = around(table, count, mind), sensed(rig, felt, state)
        rows, margin = rows[:, :-1], rows[0, -1]
        behind, ahead = (
            Waypoint(*(row[:TUNED] + own), *row[TUNED:])
            for row, own in zip(rows, nudge, strict=True)
        )
        inputs, thought = driver.drive(rig, gains, Orders(terms.skill), behind, ahead, seen, mind)
        # The plan is for ground with no ruts.
        fresh = dataclasses.replace(state, ruts=no_ruts(world.terrain))
        after = dataclasses.replace(step(rig, real, fresh, inputs, unflips=False), ruts=())
        place = driver.place_between(behind, ahead, seen)
        # The edges stay where they are as a waypoint moves.
        fixed = driver.place_between(Waypoint(*rows[0]), Waypoint(*rows[1]), seen)
        past = at_least(fixed.off_m - fixed.line.left_m, -fixed.off_m - fixed.line.right_m)
        faults = _faults(rig, state, seen, past + margin, place.off_m)
        faults += _SAWING_S2 * ((inputs.steer - state.vehicle.driver.controls.steer) / dt) ** 2
        hits = sum(unit.impulse_n_s for unit in units_of(after)) / rig.chassis.mass_kg
        live = (mind.waypoint < terms.until) & (tick < terms.ticks)
        row = mind.waypoint, place.share, past, place.off_m, floats(live)
        row = jnp.stack([*row, seen.forward_m_per_s, seen.x_m, seen.y_m])
        moved = after, thought, penalty + faults * dt + _HIT_S2_PER_M * hits
        return pick(live, moved, carry), lax.stop_gradient(row)

    pushed = state.body.velocity_m_per_s + state.body.orientation.frame().left * terms.push_m_per_s
    state = eqx.tree_at(
        lambda s: (s.body.velocity_m_per_s, s.vehicle.damage), state, (pushed, floats(0))
    )
    first = state, mind, floats(0)
    (state, mind, penalty), trace = lax.scan(advance, first, (jnp.arange(TICKS), nudges))

    # How much sooner the car got here. It is zero, and only its slope counts.
    velocity, place = state.body.velocity_m_per_s, state.body.position_m
    (x, y), (next_x, next_y) = around(table, count, mind)[:, :2]
    along = Vec3(next_x - x, next_y - y, floats(0)).unit()
    early = (place - lax.stop_gradient(place)).dot(along) / at_least(velocity.dot(along), 1.0)
    return -early, penalty, _set_back(state, early), mind, trace


def _set_back(state: State, time_s: Array) -> State:
    """As it was so much earlier, to first order. The time is paid for, so has no price as well."""
    body, frame = state.body, state.body.orientation.frame()
    velocity = body.velocity_m_per_s - frame.to_world(state.acceleration_m_per_s2) * time_s
    turned = body.orientation @ Quaternion(floats(1), body.spin_rad_per_s * (-time_s / 2))
    place = body.position_m - body.velocity_m_per_s * time_s
    body = dataclasses.replace(
        body, position_m=place, orientation=turned, velocity_m_per_s=velocity
    )
    trailer = state.trailer and _set_back(state.trailer, time_s)
    return dataclasses.replace(state, body=body, trailer=trailer)


def _faults(rig: Rig, state: State, seen: Seen, past_m: Array, off_m: Array) -> Array:
    faults = _PAST_EDGE_PER_M2 * _squared(past_m) + _OFF_LINE_PER_M2 * _squared(jnp.abs(off_m))
    faults += _SLIDE * _squared(jnp.abs(driver.rear_slide(rig, seen)) - _SLIDE_FROM)
    for own, unit in zip(units_of(rig), units_of(state), strict=True):
        struts, left = unit.vehicle.struts, own.chassis.wheel_y_m > 0
        moved = total(jnp.where(left, struts.load_n, -struts.load_n))
        share = jnp.abs(moved) / at_least(total(struts.load_n), own.tire.mean_load_n)
        sides = (own.axles.only_present(side) for side in (left, ~left))
        lifted = at_least(*(least(jnp.where(side, struts.gap_m, 1.0)) for side in sides))
        faults += _TIPPING * _squared(share - _TIPPING_FROM) + _LIFTED_PER_M2 * _squared(lifted)
    return faults


def _squared(excess: Array) -> Array:
    """Of what is above 0, and straight from 1 on, so that one bad stint cannot rule the rest."""
    within = at_most(over := at_least(excess, 0.0), 1.0)
    return within * (2 * over - within)


def _plan_stint(*args: Any) -> Stint:
    return _stint(False, *args)


def _dial_stint(*args: Any) -> Stint:
    return _stint(True, *args)


PLAN_STINT, DIAL_STINT = Program(_plan_stint), Program(_dial_stint)
