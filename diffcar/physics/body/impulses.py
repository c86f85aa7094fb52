"""Impulses that keep one car's hull out of what it touches.

The tick has run as if nothing were in the way. Two sets of impulses then mend it. One gives the
velocity that the car leaves with. The other moves it to where it would be, had it bounced at the
true moment inside the tick: that keeps the gradient true, and adds no speed to a buried car.
"""

import dataclasses

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import lax

from diffcar.base.branching import only_where, while_any
from diffcar.base.fusion import materialize
from diffcar.base.safe_math import at_least, at_most, floats, smoothstep
from diffcar.base.shapes import Flags, Index, PerPoint, Scalar
from diffcar.base.vectors import Quaternion, Vec3
from diffcar.physics.body.chassis import Body
from diffcar.physics.body.hull import HullContacts
from diffcar.physics.rig import Rig

_ROUNDS = 24
# Points this much shallower than the deepest one, or this far out, hit together with it.
_TOGETHER_M = 0.02
_RESTING_M = 0.002
# How fast a car that starts a tick buried is lifted out.
_ESCAPE_M_PER_S = 3.0
# Well below any change of speed that matters, squared.
_TINY = 1e-14
# The rounds end once the square of their change is under this share of a float's last digit.
_SETTLED = 0.1


class _Iterate(eqx.Module):
    """Each point's impulses so far, and what they all do to the body."""

    push: PerPoint
    rub: Vec3
    kick: Vec3
    twist: Vec3
    unsettled: Scalar  # the square of what the last round changed


def apply_impulses(rig: Rig, body: Body, touches: HullContacts) -> Body:
    """The body after these touches. It is the very same if none has any depth."""
    return only_where(touches.depth_m.max() > 0, lambda free: _solved(rig, free, touches), body)


def _solved(rig: Rig, body: Body, touches: HullContacts) -> Body:
    chassis, dials, dt = rig.chassis, rig.hull.dials, rig.tick_s
    frame, depth = body.orientation.frame(), touches.depth_m
    arm, normal = materialize((frame.to_body(touches.arm_m), frame.to_body(touches.normal)))
    velocity = frame.to_body(body.velocity_m_per_s) + body.spin_rad_per_s.cross(arm)

    closing = -velocity.dot(normal)
    bounce = dials.restitution * smoothstep(closing / dials.bounce_m_per_s - 1)
    fresh = at_most(depth, at_least(closing, 0.0) * dt)
    push = fresh + bounce * at_least(fresh, 0.0) + at_most(depth - fresh, _ESCAPE_M_PER_S * dt)
    hitting = depth > at_least(depth.max() - _TOGETHER_M, -_RESTING_M)

    turnability = (chassis.inertia_kg_m2 * (1 / chassis.mass_kg)).map(jnp.reciprocal)
    touches = dataclasses.replace(touches, arm_m=arm, normal=normal)
    sliding = velocity + normal * closing
    # For the velocity, Δv_n = (1 + restitution) · closing. For the place, Δv_n dt = push.
    wanted = jnp.stack([closing * (1 + bounce), push / dt])
    # With no depth anywhere, this car is only here for another's sake.
    active = jnp.stack([hitting, jnp.ones_like(hitting)]) & (depth.max() > 0)
    solved = lax.map(lambda each: _solve(touches, sliding, turnability, *each), (wanted, active))
    (kick, twist), (shove, wrench) = (jax.tree.map(lambda x, i=i: x[i], solved) for i in range(2))
    turn = Quaternion(jnp.ones_like(depth[0]), wrench * (dt / 2))
    return Body(
        position_m=body.position_m + frame.to_world(shove) * dt,
        orientation=(body.orientation @ turn).unit(),
        velocity_m_per_s=body.velocity_m_per_s + frame.to_world(kick),
        spin_rad_per_s=body.spin_rad_per_s + twist,
    )


def _solve(
    touches: HullContacts, sliding: Vec3, turnability: Vec3, wanted: PerPoint, active: Flags
) -> tuple[Vec3, Vec3]:
    """The changes of velocity and spin that add `wanted` along each normal, with friction.

    A point at arm r takes an impulse p = λ n + t for each unit of mass: `push`, and `rub` across n.

        Δv = Σ p        Δω = m I⁻¹ Σ r × p        |t| ≤ μ λ, against the sliding
        λ ≥ 0           n · (Δv + Δω × r) ≥ wanted, and equal to it where λ > 0

    This is projected Jacobi: all points move at once, so left mirrors right. Each round is scaled
    to what they do together.
    """
    arm, normal = touches.arm_m, touches.normal
    lever, squares = arm.cross(normal), arm.times(arm)
    turning = lever.times(lever).dot(turnability)
    push_give = 1 + turning
    rub_give = 1 + squares.map(lambda x: arm.dot(arm) - x).dot(turnability) - turning
    inertia = turnability.map(jnp.reciprocal)

    def improve(_: Index, last: _Iterate) -> _Iterate:
        change = last.kick + last.twist.cross(arm)
        gained = change.dot(normal)
        push = at_least(last.push + (wanted - gained) * (1 / push_give), 0.0)
        push = jnp.where(active, push, 0.0)
        rub = last.rub - (sliding + change - normal * gained) * (1 / rub_give)
        rub *= at_most(touches.friction * push * lax.rsqrt(rub.dot(rub) + _TINY), 1.0)

        push, rub = materialize((push - last.push, rub - last.rub))
        step = normal * push + rub
        kick = materialize(step.map(jnp.sum))
        twist = materialize(arm.cross(step).map(jnp.sum).times(turnability))
        alone = jnp.sum(push_give * push**2 + rub_give * rub.dot(rub))
        together = kick.dot(kick) + twist.dot(twist.times(inertia))
        share = materialize(at_most((alone + _TINY) / (together + len(push) * _TINY), 1.0))
        moved = last.push + push * share, last.rub + rub * share
        return _Iterate(*moved, last.kick + kick * share, last.twist + twist * share, alone)

    zero, none = jnp.zeros_like(wanted), jnp.zeros_like(wanted[0])
    still = Vec3(none, none, none)
    start = _Iterate(zero, Vec3(zero, zero, zero), still, still, floats(active.any()))
    settled = _SETTLED * float(jnp.finfo(zero.dtype).eps)
    found = while_any(lambda _, last: last.unsettled > settled, improve, start, _ROUNDS)
    return found.kick, found.twist
