"""A launch ramp, from its rise and its exit angle."""

import equinox as eqx
import jax.numpy as jnp

from diffcar.base.dial import setting
from diffcar.base.fusion import materialize
from diffcar.base.safe_math import Real, at_least, at_most, clip, smoothstep
from diffcar.base.shapes import Batch, Scalar
from diffcar.base.units import M_PER_S_PER_KMH, RAD_PER_DEG, STANDARD_GRAVITY_M_PER_S2
from diffcar.world.terrain import SHARP_PER_M, SIZE_M, Placed, Terrain

_ROUNDS = 4


class Ramp(Placed):
    """A circular arc from its place to a lip, and a drop after that.

    Over the `blend`, curvature rises evenly with the run from none to the arc's: a clothoid entry.
    Where the radius would fall below its floor, the ramp keeps its rise and leaves flatter.
    """

    rise_m: Real = setting(0.5, "m", (0.01, 100), "Height of the lip")
    angle_deg: Real = setting(10.0, "°", (0.1, 45), "Angle at the lip")
    blend: Real = setting(0.0, "", (0, 1), "Share of the run that is a clothoid entry")
    speed_kmh: Real = setting(0.0, "km/h", (0, 500), "Speed that sets the radius floor; 0 is none")
    load_g: Real = setting(2.0, "g", (1.05, 20), "Load that a car may bear at that speed")
    width_m: Real = setting(1e4, "m", SIZE_M, "Size across its heading")
    edge_m: Real = setting(0.1, "m", SIZE_M, "Run of the drop, after the lip and at the sides")
    _known: tuple[Scalar, Scalar] | None = eqx.field(default=None, kw_only=True, repr=False)

    @property
    def radius_m(self) -> Scalar:
        return self._shape()[0]

    @property
    def exit_deg(self) -> Scalar:
        return jnp.arcsin(self._shape()[1]) / RAD_PER_DEG

    @property
    def run_m(self) -> Scalar:
        radius, sine = self._shape()
        return radius * sine / (1 - self.blend / 2)

    def height_m(self, x_m: Batch, y_m: Batch) -> Batch:
        ahead, left = materialize(self._local(x_m, y_m))
        radius, sine = self._shape()
        run = sine / (1 - self.blend / 2)
        along = materialize(clip(ahead / radius, 0.0, run))
        face = radius * materialize(_height(along, run * self.blend))
        before_lip = materialize(1 - smoothstep((ahead - radius * run) / self.edge_m))
        # The face runs on into the drop, so that the slope has no corner at the lip.
        onward = clip(ahead - radius * run, 0.0, self.edge_m) * sine / jnp.sqrt(1 - sine**2)
        past_side = jnp.abs(left) - self.width_m / 2
        between_sides = materialize(1 - smoothstep(past_side / self.edge_m))
        return materialize(face + onward) * before_lip * between_sides

    def _bend_per_m(self, x: Batch, y: Batch, reach: Batch) -> Real:
        (ahead, left), (radius, sine), run = self._local(x, y), self._shape(), self.run_m
        under = (ahead > -reach) & (ahead < run + self.edge_m + reach)
        by_edge = (ahead > run - reach) | (jnp.abs(left) > self.width_m / 2 - reach)
        face = 1 / (radius * (1 - sine**2) ** 2)
        return jnp.where(under, jnp.where(by_edge, SHARP_PER_M, face), 0.0)

    def _solved(self) -> Terrain:
        return eqx.tree_at(lambda r: r._known, self, self._shape(), is_leaf=lambda x: x is None)

    def _shape(self) -> tuple[Scalar, Scalar]:
        """The arc's radius, and the sine of the exit angle."""
        if self._known is not None:
            return self._known

        def rise(sine: Scalar) -> Scalar:
            run = sine / (1 - self.blend / 2)
            return _height(run, run * self.blend)

        asked = jnp.sin(self.angle_deg * RAD_PER_DEG)
        spare = (self.load_g - 1) * STANDARD_GRAVITY_M_PER_S2
        floor = (self.speed_kmh * M_PER_S_PER_KMH) ** 2 / spare
        radius, sine = at_least(self.rise_m / rise(asked), floor), asked
        # Rise goes nearly as the square of the sine, so this settles at once.
        for _ in range(_ROUNDS):
            sine = materialize(sine * jnp.sqrt(self.rise_m / (radius * rise(sine))))
        return materialize((radius, sine))


def _height(run: Batch, entry: Scalar) -> Batch:
    """Of a face with a radius of 1. Curvature is the rate of the slope's sine along the run."""
    eased = at_most(run, entry)
    start = eased**2 / (2 * at_least(entry, 1e-9))
    q, sine = start**2, start + run - eased
    series = 1 / 3 + q * (1 / 14 + q * (3 / 88 + q * (1 / 48 + q * (35 / 2432))))
    return eased * start * series + (sine**2 - q) / (jnp.sqrt(1 - q) + jnp.sqrt(1 - sine**2))
