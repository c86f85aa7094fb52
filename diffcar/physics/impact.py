"""Impulses that keep one car's hull out of what it touches.

The tick has run as if nothing were in the way. Two sets of impulses then mend it. One gives the
velocity that the car leaves with. The other moves it to where it would be, had it bounced at the
true moment inside the tick: that keeps the gradient true, and adds no speed to a buried car.
"""

import dataclasses

import jax.numpy as jnp
from jax import Array, lax

from diffcar.base.rare import if_any
from diffcar.base.safe import at_least, at_most, pick, smoothstep
from diffcar.base.vectors import Quaternion, Vec3, dot
from diffcar.physics.chassis import Body, Chassis
from diffcar.physics.hull import Hull, Touches

_ROUNDS = 24
# Points this much shallower than the deepest one, or this far out, hit together with it.
_TOGETHER_M = 0.02
_RESTING_M = 0.002
# How fast a car that starts a tick buried is lifted out.
_ESCAPE_M_PER_S = 3.0
# Well below any change of speed that matters, squared.
_SETTLED = 1e-14


def resolve(hull: Hull, chassis: Chassis, body: Body, touches: Touches, dt: float) -> Body:
    """The body after these touches. It is the very same if none has any depth."""
    due = touches.depth_m.max() > 0
    return if_any(due, lambda free: pick(due, _hit(hull, chassis, free, touches, dt), free), body)


def _hit(hull: Hull, chassis: Chassis, body: Body, touches: Touches, dt: float) -> Body:
    axes, depth = body.orientation.frame().axes(), touches.depth_m
    arm, normal = dot(axes, touches.arm_m[:, None]), dot(axes, touches.normal[:, None])
    velocity = dot(axes, body.velocity_m_per_s.array())
    velocity += jnp.cross(body.spin_rad_per_s.array(), arm)

    closing = -dot(velocity, normal)
    bounce = hull.restitution * smoothstep(closing / hull.bounce_m_per_s - 1)
    fresh = at_most(depth, at_least(closing, 0.0) * dt)
    push = fresh + bounce * at_least(fresh, 0.0) + at_most(depth - fresh, _ESCAPE_M_PER_S * dt)
    hitting = depth > at_least(depth.max() - _TOGETHER_M, -_RESTING_M)

    turnability = (chassis.inertia_kg_m2 * (1 / chassis.mass_kg)).map(jnp.reciprocal).array()
    kick, twist = _solve(
        dataclasses.replace(touches, arm_m=arm, normal=normal),
        velocity + normal * closing[:, None],
        wanted=jnp.stack([closing * (1 + bounce), push / dt]),
        active=jnp.stack([hitting, jnp.ones_like(hitting)]),
        turnability=turnability,
    )
    kick = dot(axes.T, kick[:, None])
    turn = Quaternion(jnp.ones_like(depth[0]), Vec3.of(twist[1] * (dt / 2)))
    return Body(
        position_m=body.position_m + Vec3.of(kick[1] * dt),
        orientation=(body.orientation @ turn).unit(),
        velocity_m_per_s=body.velocity_m_per_s + Vec3.of(kick[0]),
        spin_rad_per_s=body.spin_rad_per_s + Vec3.of(twist[0]),
    )


def _solve(
    touches: Touches, sliding: Array, wanted: Array, active: Array, turnability: Array
) -> tuple[Array, Array]:
    """The changes of velocity and spin that add `wanted` along each normal, with friction.

    All points move at once, so left mirrors right. Each round is scaled to what they do together.
    Impulses are per unit of mass.
    """
    arm, normal = touches.arm_m, touches.normal
    turning = dot(jnp.cross(arm, normal) ** 2, turnability)
    push_give = 1 + turning
    rub_give = 1 + dot(dot(arm, arm)[:, None] - arm**2, turnability) - turning

    def respond(impulses: Array) -> tuple[Array, Array]:
        return impulses.sum(axis=-2), jnp.cross(arm, impulses).sum(axis=-2) * turnability

    def improve(impulses: Array, _: None) -> tuple[Array, None]:
        kick, twist = respond(impulses)
        change = kick[:, None] + jnp.cross(twist[:, None], arm)
        gained, pushed = dot(change, normal), dot(impulses, normal)
        push = jnp.where(active, at_least(pushed + (wanted - gained) / push_give, 0.0), 0.0)
        rubbed = impulses - normal * pushed[..., None]
        rub = rubbed - (sliding + change - normal * gained[..., None]) / rub_give[:, None]
        rub *= at_most(touches.friction * push * lax.rsqrt(dot(rub, rub) + _SETTLED), 1.0)[
            ..., None
        ]

        step = normal * push[..., None] + rub - impulses
        kick, twist = respond(step)
        alone = push_give * (push - pushed) ** 2 + rub_give * dot(rub - rubbed, rub - rubbed)
        together = dot(kick, kick) + dot(twist, twist / turnability)
        share = at_most((alone.sum(axis=-1) + _SETTLED) / (together + len(arm) * _SETTLED), 1.0)
        return impulses + step * share[:, None, None], None

    return respond(lax.scan(improve, jnp.zeros((2, *arm.shape), arm.dtype), length=_ROUNDS)[0])
