"""The struts' forces, solved together with the heave, roll and pitch that they cause.

With u the body's accelerations in those three, and j what a newton at a strut adds to their loads:

    M u = others + sum of j F(rate),    rate = rate now - lead j.u

That is implicit, so no spring or damper is too stiff for the tick. The three are the x, y and z of
a `Vec3`: roll, pitch, and heave along the ground's normal.
"""

import equinox as eqx
import jax.numpy as jnp
from jax import lax

from diffcar.base.fusion import materialize
from diffcar.base.safe_math import at_least, at_most
from diffcar.base.shapes import PerWheel
from diffcar.base.vectors import Vec3
from diffcar.physics.suspension.struts import Stroke
from diffcar.physics.wheels import total

# Newton steps that find each strut's piece of its stroke: for the body, and for each alone.
_ROUNDS = 6
_OWN_ROUNDS = 3
_NUDGE_M_PER_S = 1e-5
# A stiff strut's force, worked out again from its rate, may be this much lower by rounding alone.
_ROUNDED = 1.05


class EffectiveInertia(eqx.Module):
    """The body's, with what the struts add to it within a tick, factored as L D L'."""

    per_pivot: Vec3
    lower: Vec3  # roll on heave, pitch on heave, and roll on pitch

    @staticmethod
    def of(body: Vec3, lever: Vec3, added_kg: PerWheel) -> "EffectiveInertia":
        weighted = lever * added_kg
        own = body + weighted.times(lever).map(total)
        xz, yz, xy = map(total, (weighted.x * lever.z, weighted.y * lever.z, weighted.x * lever.y))
        per_z = 1 / own.z
        # Rounding must not take a pivot below the body's own.
        per_y = 1 / at_least(own.y - yz * yz * per_z, body.y)
        xy -= xz * yz * per_z
        per_x = 1 / at_least(own.x - xz * xz * per_z - xy * xy * per_y, body.x)
        lower = Vec3(xz * per_z, yz * per_z, xy * per_y)
        return materialize(EffectiveInertia(Vec3(per_x, per_y, per_z), lower))

    def acceleration(self, load: Vec3) -> Vec3:
        xz, yz, xy = self.lower.x, self.lower.y, self.lower.z
        y = load.y - yz * load.z
        x = (load.x - xz * load.z - xy * y) * self.per_pivot.x
        y = y * self.per_pivot.y - xy * x
        return materialize(Vec3(x, y, load.z * self.per_pivot.z - yz * y - xz * x))


class StrutSystem(eqx.Module):
    """One tick's problem. `lever` is j, and `body` the diagonal of M."""

    stroke: Stroke
    rate_m_per_s: PerWheel
    lead_s: PerWheel
    lever: Vec3
    give: PerWheel  # what a newton takes off a strut's own rate, besides
    body: Vec3
    others: Vec3

    def solved(self) -> tuple[PerWheel, EffectiveInertia]:
        """Each strut's force, and the inertia that the struts then give the body."""
        rate, force, inertia = self._linearized(lax.stop_gradient(self)._pieces())
        # If the search for the pieces has not ended, the lesser force is the safe one.
        return at_least(at_most(force, self.stroke.tangent(rate)[0] * _ROUNDED), 0.0), inertia

    def _linearized(self, around: PerWheel) -> tuple[PerWheel, PerWheel, EffectiveInertia]:
        """The mean rates and the forces, if each stroke went on as it does `around` that rate.

        With c the slope of F there, the system is linear: (M + Σ lead c j j') u = others + Σ j F.
        """
        (force, slope), lever = self.stroke.tangent(around), self.lever
        force, slope = at_least(force, 0.0), jnp.where(force < 0, 0.0, slope)
        share = 1 / (1 + slope * self.give)
        force = materialize((force + slope * (self.rate_m_per_s - around)) * share)
        slope = materialize(slope * share)
        inertia = EffectiveInertia.of(self.body, lever, materialize(slope * self.lead_s))
        loads = self.others + (lever * force).map(total)
        change = -self.lead_s * lever.dot(inertia.acceleration(loads))
        force += slope * change
        return materialize(self.rate_m_per_s + change - self.give * force), force, inertia

    def _pieces(self) -> PerWheel:
        """A rate on the piece of each stroke that the answer lies on.

        Plain Newton steps would leap to and fro across a steep piece. So between them each strut
        is solved alone, outward from its damper's corner.
        """
        give = self.lead_s * total(self.lever.dot(self.lever.times(self.body.map(jnp.reciprocal))))
        give += self.give
        corner = self.stroke.slack_m_per_s

        def improve(around: PerWheel, _: None) -> tuple[PerWheel, None]:
            rate, force, _inertia = self._linearized(around)
            unloaded = rate + give * force

            def alone(own: PerWheel, _: None) -> tuple[PerWheel, None]:
                force, slope = self.stroke.tangent(own)
                return own + (unloaded - own - give * force) / (1 + give * slope), None

            side = jnp.sign(unloaded - corner - give * self.stroke.tangent(corner)[0])
            own = lax.scan(alone, corner + side * _NUDGE_M_PER_S, length=_OWN_ROUNDS)[0]
            return at_most(own, unloaded), None

        return lax.scan(improve, self.rate_m_per_s, length=_ROUNDS)[0]
