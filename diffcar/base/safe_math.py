"""Math whose value and gradient are finite everywhere.

Each root, norm and division guards its argument, because `where` passes a NaN backward.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

Real = Array | float
Tree = TypeVar("Tree")


def floats(value: Any) -> Array:
    """A strongly typed array of the current float type."""
    dtype = jax.dtypes.canonicalize_dtype(float)
    if type(value) in (float, int):
        # In half the time, which a command that reads hundreds of dials can feel.
        return jnp.asarray(np.asarray(value, dtype))
    return jnp.asarray(value, dtype=dtype)


def all_floats(tree: Tree) -> Tree:
    return jax.tree.map(floats, tree)


# These pass the whole gradient at the bound itself, where jnp.clip passes half: full throttle
# and a dial at its limit are the commonest points to ask about.
def at_least(x: Real, low: Real) -> Array:
    return jnp.where(x < low, low, x)


def at_most(x: Real, high: Real) -> Array:
    return jnp.where(x > high, high, x)


def clip(x: Real, low: Real = 0.0, high: Real = 1.0) -> Array:
    return at_most(at_least(x, low), high)


def lerp(start: Real, end: Real, share: Array) -> Array:
    return start + (end - start) * share


def pick(which: Array, chosen: Tree, other: Tree) -> Tree:
    return jax.tree.map(lambda x, y: jnp.where(which, x, y), chosen, other)


def smoothstep(x: Real) -> Array:
    """Exactly 0 below 0 and exactly 1 above 1, with a continuous slope."""
    u = clip(x)
    return u * u * (3 - 2 * u)


def mean_smoothstep(start: Array, length: Real) -> Array:
    """The mean of smoothstep from start to start + length, wherever its edge falls in between."""

    def area(x: Array) -> Array:
        u = clip(x)
        return u * u * u * (1 - u / 2)

    return (area(start + length) - area(start)) / length + clip((start - 1) / length + 1)


def root(x: Array) -> Array:
    """Square root that is 0, with slope 0, at and below 0."""
    positive = x > 1e-16
    return jnp.where(positive, jnp.sqrt(jnp.where(positive, x, 1.0)), 0.0)


def first_zero(function: Callable[[Array], Array], like: Array, halvings: int = 7) -> Array:
    """Where a function falls through zero between 0 and 1; 1 if it stays above."""

    def halve(bracket: Array, _: None) -> tuple[Array, None]:
        middle = bracket.mean(axis=0)
        above = lax.stop_gradient(function(middle)) > 0
        return jnp.where(jnp.stack([above, ~above]), middle, bracket), None

    whole = jnp.stack([jnp.zeros_like(like), jnp.ones_like(like)])
    bracket = lax.scan(halve, whole, length=halvings)[0]
    # The bracket moves in steps. This last interpolation carries the derivative.
    above, below = function(bracket)
    return lerp(bracket[0], bracket[1], clip(above / at_least(above - below, 1e-6)))


def angle(y: Array, x: Array) -> Array:
    """atan2 that is 0 at the origin, and +π whenever y is a zero and x is negative."""
    turn = jnp.arctan2(y, jnp.where(x * x + y * y > 1e-12, x, 1.0))
    return jnp.where((y >= 0) & (turn < 0), turn + 2 * jnp.pi, turn)


def sin_cos(x: Array) -> tuple[Array, Array]:
    """Series good to 1e-6 within 60°. Unlike the library calls, it vectorizes on a CPU."""
    q = x * x
    sin = x * (1 + q * (-1 / 6 + q * (1 / 120 + q * (-1 / 5040 + q * (1 / 362880)))))
    cos = 1 + q * (-1 / 2 + q * (1 / 24 + q * (-1 / 720 + q * (1 / 40320))))
    return sin, cos
