"""Arrays with a wheel axis: front left, front right, rear left, rear right."""

import jax.numpy as jnp

from diffcar.base.safe_math import Real
from diffcar.base.shapes import Batch, PerAxle, PerWheel, WheelBatch

WHEELS = ("fl", "fr", "rl", "rr")


def wheel_names(*patterns: str) -> list[str]:
    """Each pattern, such as "load_{}_n", filled in for each wheel."""
    return [pattern.format(wheel) for pattern in patterns for wheel in WHEELS]


def by_axle(front: Real, rear: Real) -> PerWheel:
    front, rear = jnp.broadcast_arrays(front, rear)
    return jnp.stack([front, front, rear, rear])


def per_wheel(axles: PerAxle) -> PerWheel:
    return by_axle(axles[0], axles[1])


def total(wheels: WheelBatch) -> Batch:
    # Left and right first, so that a symmetric car stays exactly symmetric.
    return (wheels[0] + wheels[1]) + (wheels[2] + wheels[3])


def least(wheels: WheelBatch) -> Batch:
    return jnp.minimum(jnp.minimum(wheels[0], wheels[1]), jnp.minimum(wheels[2], wheels[3]))


def most(wheels: WheelBatch) -> Batch:
    return jnp.maximum(jnp.maximum(wheels[0], wheels[1]), jnp.maximum(wheels[2], wheels[3]))


def across(wheels: WheelBatch) -> WheelBatch:
    """Each wheel's neighbor on its axle."""
    return jnp.flip(wheels.reshape(2, 2, *wheels.shape[1:]), axis=1).reshape(wheels.shape)
