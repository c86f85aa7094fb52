"""The ground as a tire feels it: the mean over the stretch that it rolls in `tire.envelope_s`.

That is never less than a tick. One cast a tick would make a slow wave of ridges, or miss them. So
the stretch has a cast at each end, and more between.
"""

import dataclasses
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import lax

from diffcar.base.fusion import materialize
from diffcar.base.safe_math import Real, Tree, at_least, at_most, clip, floats, root, smoothstep
from diffcar.base.shapes import Index, PerWheel, Scalar, WheelFlags
from diffcar.base.vectors import Vec3
from diffcar.physics.rig import Rig
from diffcar.physics.tires.contact import normal_of, slopes, tilted

MOST_CASTS = 9
# Casts are between these shares of the radius apart: nearer where so much could hide between two.
_SPACING_SHARES = 0.25, 0.5
_HIDDEN_M = 0.015
# The stretch shrinks to one point between these shares of the radius: the wheel's own roundness.
_SHORTEST_SHARE = 1 / 6


class Stretch(eqx.Module):
    """Each wheel's, centered on where it is now."""

    path_m: Vec3  # in the body frame
    step: PerWheel  # the share of it from one cast to the next
    drop_m: PerWheel  # the most that the wheel can drop over all of it
    radius_m: PerWheel  # of the sphere

    @staticmethod
    def of(
        rig: Rig, velocity: Vec3, compression: PerWheel, wanted: Real = 1.0, bend: Real = 0.0
    ) -> "Stretch":
        """For mounts with this velocity over ground that bends up to so much in a meter."""
        radius, struts = rig.tire.radius_m, rig.suspension
        speed, seconds = root(velocity.x**2 + velocity.y**2), stretch_s(rig)
        seconds *= wanted * smoothstep(speed * seconds / (_SHORTEST_SHARE * radius) - 1)
        fine = lax.rsqrt(at_least(bend, 1.0) / (8 * _HIDDEN_M))
        spacing = clip(fine, _SPACING_SHARES[0] * radius, _SPACING_SHARES[1] * radius)
        step = at_least(spacing / at_least(speed * seconds, spacing), 1 / (MOST_CASTS - 1))
        drop = struts.extension_m_per_s(at_least(compression, struts.sag_m), seconds) * seconds
        sphere = jnp.broadcast_to(struts.cast_radius_m, drop.shape)
        return Stretch(velocity * seconds, step, drop, sphere)

    def share(self, cast: Index) -> PerWheel:
        """How far along it this cast is."""
        return at_most(at_least(floats(cast), 0.0) * self.step, 1.0)

    def flown_m(self, normal: Vec3) -> PerWheel:
        """How far a wheel is over a cast that has rolled off an edge more steeply than it can drop.

        It left the cast's arc where that was as steep as its own fall, and went straight on.
        """
        path = self.path_m
        per_length = lax.rsqrt(path.x**2 + path.y**2 + 1e-8)
        fall = (self.drop_m - path.z) * per_length
        lean = (normal.x * path.x + normal.y * path.y) * per_length
        over = root((1 + fall**2) * (lean**2 + normal.z**2)) - normal.z - lean * fall
        return jnp.where(lean > fall * normal.z, over * self.radius_m, 0.0)

    def needs(self, cast: Index) -> WheelFlags:
        return (cast == 0) | ((self.drop_m > 0) & (self.share(cast - 1) < 1))


def stretch_s(rig: Rig) -> Scalar:
    return at_least(rig.tire.dials.envelope_s, rig.tick_s)


class CastSample(eqx.Module):
    """One cast in the body frame, or the mean of several."""

    distance_m: PerWheel
    normal: Vec3
    surface: Any  # any further numbers to take the mean of


class Envelope(eqx.Module):
    """The casts of a stretch so far."""

    first_m: PerWheel
    last: CastSample
    mean: CastSample  # if the ground went on as at the last

    @staticmethod
    def empty(like: CastSample) -> "Envelope":
        zero = jax.tree.map(jnp.zeros_like, like)
        return Envelope(zero.distance_m, zero, zero)

    def after(self, stretch: Stretch, cast: Index, touch: CastSample) -> "Envelope":
        before, share, first = stretch.share(cast - 1), stretch.share(cast), cast == 0
        # The wheel flies over a hollow that it cannot drop into in time, as it does past a lip.
        lowest = self.last.distance_m + stretch.drop_m * (share - before)
        lagging = jnp.where(first, 0.0, touch.distance_m - lowest)
        flown = at_least(lagging, stretch.flown_m(touch.normal))
        felt = 1 / (1 + flown / at_least(stretch.drop_m, 1e-6))
        blended = _moved(self.last, self.last, touch, felt)
        touch = dataclasses.replace(blended, distance_m=touch.distance_m - flown)
        mean = _moved(self.mean, self.last, touch, 1 - (before + share) / 2)
        return Envelope(jnp.where(first, touch.distance_m, self.first_m), touch, mean)

    def normal(self, stretch: Stretch, mean: Vec3) -> Vec3:
        """From the mean one in the body frame, with the slope that joins the stretch's two ends."""
        (ahead, left), path = slopes(mean), stretch.path_m
        rise = self.first_m - self.last.distance_m - (ahead * path.x + left * path.y - path.z)
        return materialize(normal_of(*tilted(ahead, left, path, rise)))


def _moved(start: Tree, old: Tree, new: Tree, share: PerWheel) -> Tree:
    return jax.tree.map(lambda x, was, now: x + (now - was) * share, start, old, new)
