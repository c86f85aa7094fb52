"""The struts' loads, solved with the heave, roll and pitch that they cause.

With u the body's accelerations in those three, and j what a newton at a strut adds to their loads:

    M u = others + sum of j F(rate),    rate = rate now - lead j.u

That is implicit, so no spring or damper is too stiff for the tick. On most cars a tick hardly
changes the rates, and one sweep, of each strut alone, is enough. The rest solve it as a whole.
The three are the x, y and z of a `Vec3`: roll, pitch, and heave along the ground's normal.
"""

import dataclasses

import equinox as eqx
import jax.numpy as jnp
from jax import Array, lax

from diffcar.base.fusion import once
from diffcar.base.rare import if_any
from diffcar.base.safe import at_least, at_most, clip, lerp, smoothstep
from diffcar.base.vectors import Vec3
from diffcar.physics.chassis import Wrench
from diffcar.physics.contact import Tread
from diffcar.physics.rig import Rig
from diffcar.physics.suspension import Stroke, StrutState
from diffcar.physics.wheels import least, total
from diffcar.world.cast import MIN_FACING

# The loop gain from which a sweep gives way to the whole solve, and where it has done so.
_SWEPT, _WHOLE = 0.8, 1.0
# The bump stop counts in that from this share of the travel before it.
_NEAR_STOP = 0.1
# Newton steps that find each strut's piece of its stroke: for the body, and for each alone.
_ROUNDS = 6
_OWN_ROUNDS = 3
_NUDGE_M_PER_S = 1e-5
_ROUNDED = 1.05


class Inertia(eqx.Module):
    """The body's, with what the struts add to it within a tick, factored as L D L'."""

    per_pivot: Vec3
    lower: Vec3  # roll on heave, pitch on heave, and roll on pitch

    @staticmethod
    def of(body: Vec3, lever: Vec3, added_kg: Array) -> "Inertia":
        weighted = lever * added_kg
        own = body + weighted.times(lever).map(total)
        xz, yz, xy = map(total, (weighted.x * lever.z, weighted.y * lever.z, weighted.x * lever.y))
        per_z = 1 / own.z
        # Rounding must not take a pivot below the body's own.
        per_y = 1 / at_least(own.y - yz * yz * per_z, body.y)
        xy -= xz * yz * per_z
        per_x = 1 / at_least(own.x - xz * xz * per_z - xy * xy * per_y, body.x)
        return once(Inertia(Vec3(per_x, per_y, per_z), Vec3(xz * per_z, yz * per_z, xy * per_y)))

    def acceleration(self, load: Vec3) -> Vec3:
        xz, yz, xy = self.lower.x, self.lower.y, self.lower.z
        y = load.y - yz * load.z
        x = (load.x - xz * load.z - xy * y) * self.per_pivot.x
        y = y * self.per_pivot.y - xy * x
        return once(Vec3(x, y, load.z * self.per_pivot.z - yz * y - xz * x))


class Support(eqx.Module):
    """The struts in one tick, and what it takes to answer the tires' forces that follow."""

    struts: StrutState
    whole: Array  # the share that the whole solve has in it
    inertia: Inertia
    late_n: Array  # what the struts carry besides the load that the tires have by now

    def answered(self, rig: Rig, wrench: Wrench, tread: Tread, change: Vec3) -> Wrench:
        """The wrench after the struts have met this `change` of the tires' forces.

        Those need the loads, so the solve takes the last tick's. Unanswered, their change would
        rock a stiff body, and its rocking would change them again.
        """

        def answer(wrench: Wrench) -> Wrench:
            up, late = _up(tread), tread.normal * self.late_n
            force = wrench.force_n + late.map(total)
            torque = wrench.torque_nm + tread.point_m.cross(late).map(total)
            surprise = once(_loads(tread.point_m.cross(change), change, up).map(total))
            met = (self.inertia.acceleration(surprise).times(_body(rig)) - surprise) * self.whole
            return Wrench(force + up * met.z, Vec3(torque.x + met.x, torque.y + met.y, torque.z))

        return if_any(self.whole > 0, answer, wrench)


def support(
    rig: Rig, last: StrutState, tread: Tread, tires: Vec3, air: Wrench, gravity: Vec3
) -> Support:
    """`tires` are their forces along the ground in the last tick."""
    struts, dt, rate = rig.suspension, rig.tick_s, tread.rate_m_per_s
    # Leverage on both rate and force keeps the strut's work equal to the contact's.
    facing = at_least(tread.normal.z, MIN_FACING)
    leverage = once(smoothstep(facing / MIN_FACING - 1) / facing * tread.hit)
    depth = once(struts.reached_m(last, tread.depth_m, rate, dt))
    stroke, hanging = once(struts.stroke(last, depth, rate, facing, dt))

    # By the trapezoid rule, add what this tick's own acceleration does to the spring and damper.
    # That is the last tick's, less what the new load takes off.
    ahead = at_most(struts.gain_kg * tread.acceleration_m_per_s2, stroke.most_damping_n)
    ahead += last.load_n * (struts.gain_kg * struts.mobility_per_kg)
    load = (stroke.tangent(rate)[0] + ahead * facing) * leverage
    load = once(at_least(load, 0.0) * (1 / (1 + struts.gain_kg * struts.mobility_per_kg)))

    past_stop = depth + at_least(rate, 0.0) * dt - struts.travel_m
    stopping = clip(1 + past_stop * (1 / (_NEAR_STOP * struts.travel_m)))
    loop_gain = -least((struts.loop_gain + stopping * struts.stop_loop_gain) * -(leverage**2))
    whole = once(smoothstep((loop_gain - _SWEPT) * (1 / (_WHOLE - _SWEPT))))

    def solve(_: object) -> tuple[Array, Inertia, Array]:
        up, arm = _up(tread), tread.point_m.cross(tread.normal)
        lever = once(Vec3(arm.x, arm.y, jnp.ones_like(arm.x)) * leverage)
        # The loads all count as along `up`. What that misses comes from the last tick too.
        missed = tires + (tread.normal - up) * last.load_n
        others = _loads(tread.point_m.cross(tires), missed, up).map(total)
        others += _loads(air.torque_nm, air.force_n + gravity * rig.chassis.mass_kg, up)
        stiffness = struts.spring_n_per_m + 2 * struts.anti_roll_n_per_m
        stretch = stiffness * dt**2 / (4 * struts.lead_s)
        stretched = dataclasses.replace(
            stroke,
            spring_n=stroke.spring_n - stretch * rate,
            spring_ns_per_m=stroke.spring_ns_per_m + stretch,
        )
        # A load on a steep face also yaws the body and shoves it aside. Each strut allows for that
        # alone, as if all four did the same.
        askew, chassis = tread.normal - up, rig.chassis
        aside = arm.z**2 / chassis.inertia_kg_m2.z + askew.dot(askew) / chassis.mass_kg
        aside *= 4 * struts.lead_s * leverage
        start = rate + aside * last.load_n
        ride = once(
            _Ride(stretched, start, struts.lead_s, lever, aside * leverage, _body(rig), others)
        )
        mean_rate, force, inertia = ride.straightened(lax.stop_gradient(ride).pieces())
        # If the search for the pieces has not ended, the lesser force is the safe one.
        force = at_most(force, ride.stroke.tangent(mean_rate)[0] * _ROUNDED)
        solved = lerp(load, at_least(force, 0.0) * leverage, whole)
        # A tire's force shifts the loads, which shift its force. Toward a gain of 1, that must lag.
        shift = total(tires.length()) * rig.chassis.com_height_m / (total(last.load_n) + 1e-3)
        shift /= least(at_most(jnp.abs(rig.chassis.wheel_x_m), jnp.abs(rig.chassis.wheel_y_m)))
        late = (
            at_least((solved - last.load_n) * (1 - 1 / at_least(shift + 0.5, 1.0)), -solved) * whole
        )
        return jnp.where(whole > 0, solved - late, load), inertia, late

    none = Vec3(*[jnp.zeros_like(whole)] * 3)
    swept = load, Inertia(none, none), jnp.zeros_like(load)
    load, inertia, late = if_any(whole > 0, solve, swept)
    compression = jnp.where(load > 0, at_least(depth, 0.0), hanging)
    return Support(StrutState(compression, -tread.depth_m, rate, load), whole, inertia, late)


class _Ride(eqx.Module):
    stroke: Stroke
    rate_m_per_s: Array
    lead_s: Array
    lever: Vec3
    give: Array  # what a newton takes off a strut's own rate, besides
    body: Vec3
    others: Vec3

    def straightened(self, around: Array) -> tuple[Array, Array, Inertia]:
        """The mean rates and the forces, if each stroke went on as it does `around` that rate."""
        (force, slope), lever = self.stroke.tangent(around), self.lever
        force, slope = at_least(force, 0.0), jnp.where(force < 0, 0.0, slope)
        share = 1 / (1 + slope * self.give)
        force, slope = once(((force + slope * (self.rate_m_per_s - around)) * share, slope * share))
        inertia = Inertia.of(self.body, lever, once(slope * self.lead_s))
        loads = self.others + (lever * force).map(total)
        change = -self.lead_s * lever.dot(inertia.acceleration(loads))
        force += slope * change
        return once(self.rate_m_per_s + change - self.give * force), force, inertia

    def pieces(self) -> Array:
        """A rate on the piece of each stroke that the answer lies on.

        Plain Newton steps would leap to and fro across a steep piece. So between them each strut
        is solved alone, outward from its damper's corner.
        """
        give = self.lead_s * total(self.lever.dot(self.lever.times(self.body.map(jnp.reciprocal))))
        give += self.give
        corner = self.stroke.slack_m_per_s

        def improve(around: Array, _: None) -> tuple[Array, None]:
            rate, force, _inertia = self.straightened(around)
            unloaded = rate + give * force

            def alone(own: Array, _: None) -> tuple[Array, None]:
                force, slope = self.stroke.tangent(own)
                return own + (unloaded - own - give * force) / (1 + give * slope), None

            side = jnp.sign(unloaded - corner - give * self.stroke.tangent(corner)[0])
            own = lax.scan(alone, corner + side * _NUDGE_M_PER_S, length=_OWN_ROUNDS)[0]
            return at_most(own, unloaded), None

        return lax.scan(improve, self.rate_m_per_s, length=_ROUNDS)[0]


def _body(rig: Rig) -> Vec3:
    inertia = rig.chassis.inertia_kg_m2
    return Vec3(inertia.x, inertia.y, rig.chassis.mass_kg)


def _up(tread: Tread) -> Vec3:
    return tread.normal.map(lambda x: total(x * jnp.ones_like(tread.depth_m))).unit()


def _loads(torque: Vec3, force: Vec3, up: Vec3) -> Vec3:
    return Vec3(torque.x, torque.y, force.dot(up))
