"""Tire force from slip: two curves, joined by a friction ellipse."""

import equinox as eqx
import jax.numpy as jnp
from jax import Array, lax

from diffcar.base.safe import Real, at_least, smoothstep
from diffcar.base.units import RAD_PER_DEG, STANDARD_GRAVITY_M_PER_S2
from diffcar.car.model import Car
from diffcar.physics.chassis import Chassis
from diffcar.physics.wheels import per_wheel, total

# The most of a contact's sliding that its force may undo in one tick. At 2 it would ring for ever.
_MAX_GAIN = 1.4


class Curve(eqx.Module):
    """Grip against slip: a parabola up to the peak, a smoothstep down to the tail, then level."""

    peak_slip: Array
    peak_grip: Array
    fall_rate: Array  # one over the slip from peak to tail, in peak slips
    drop: Array  # share of the peak grip that the tail loses

    @staticmethod
    def of(peak_slip: Array, peak_grip: Array, tail_slip: Array, tail_grip: Array) -> "Curve":
        return Curve(
            peak_slip=peak_slip,
            peak_grip=peak_grip,
            fall_rate=1 / at_least(tail_slip / peak_slip - 1, 0.01),
            drop=at_least(1 - tail_grip / peak_grip, 0.0),
        )

    def stiffness(self) -> Array:
        return 2 * self.peak_grip / self.peak_slip

    def secant(self, slip: Array, per_slip: Array) -> Array:
        """Grip over slip, both in units of the peak."""
        tail = (1 - self.drop * smoothstep((slip - 1) * self.fall_rate)) * per_slip
        return jnp.where(slip < 1, 2 - slip, tail)


class Footprint(eqx.Module):
    """What stays the same for a tire through the substeps of one tick."""

    forward_m_per_s: Array
    reference_m_per_s: Array  # the speed that slip ratio is measured against
    slip_tangent: Array  # of the slip angle, positive while sliding to the left
    grip_n: Array  # load times everything that scales both curves


class Tire(eqx.Module):
    radius_m: Array
    inertia_kg_m2: Array
    rolling_resistance: Array
    grip_scale: Array
    load_sensitivity: Array
    quarter_weight_n: Array
    relaxation_m: Array
    low_speed_m_per_s: Array
    longitudinal: Curve
    lateral: Curve  # its slip is the tangent of the slip angle
    # Per newton of grip, the least reference speed at which the chassis stays stable.
    steady_forward_m_per_s: Array
    steady_side_m_per_s: Array

    @staticmethod
    def of(car: Car, chassis: Chassis, dt: float) -> "Tire":
        dials, along, side = car.tire, car.tire.longitudinal, car.tire.lateral
        longitudinal = Curve.of(along.peak_slip, along.peak_grip, along.tail_slip, along.tail_grip)
        lateral = Curve.of(
            jnp.tan(side.peak_slip_deg * RAD_PER_DEG),
            side.peak_grip,
            jnp.tan(side.tail_slip_deg * RAD_PER_DEG),
            side.tail_grip,
        )
        # How fast a newton on every tire moves the contacts, as the body slides, tilts and yaws.
        inertia, height = chassis.inertia_kg_m2, chassis.com_height_m
        slide = 4 / chassis.mass_kg
        forward = slide + 4 * height**2 / inertia.y + total(chassis.wheel_y_m**2) / inertia.z
        sideways = at_least(
            slide + 4 * height**2 / inertia.x, total(chassis.wheel_x_m**2) / inertia.z
        )
        return Tire(
            radius_m=dials.radius_m,
            inertia_kg_m2=dials.inertia_kg_m2,
            rolling_resistance=dials.rolling_resistance,
            grip_scale=per_wheel(dials.grip_scale),
            load_sensitivity=dials.load_sensitivity,
            quarter_weight_n=chassis.mass_kg * STANDARD_GRAVITY_M_PER_S2 / 4,
            relaxation_m=dials.relaxation_m,
            low_speed_m_per_s=dials.low_speed_m_per_s,
            longitudinal=longitudinal,
            lateral=lateral,
            steady_forward_m_per_s=longitudinal.stiffness() * forward * dt / _MAX_GAIN,
            steady_side_m_per_s=lateral.stiffness() * sideways * dt / _MAX_GAIN,
        )

    def grip_n(self, load: Array, friction: Real) -> Array:
        overload = load / self.quarter_weight_n - 1
        return load * friction * self.grip_scale / (1 + self.load_sensitivity * overload)

    def footprint(
        self, last_tangent: Array, forward: Array, side: Array, grip: Array, dt: float
    ) -> Footprint:
        """Slip references for this tick.

        Slip divides by speed, so near rest a tire is a damper too stiff for the tick. The
        references stop falling where an implicit step would stop its force from growing.
        """
        speed = jnp.abs(forward)
        rolling = at_least(speed, self.low_speed_m_per_s)
        # Only a wheel held still is that stiff along its heading; a turning one gives way.
        held = grip * self.steady_forward_m_per_s * (1 - speed / self.low_speed_m_per_s)
        lag = self.relaxation_m / dt
        across = at_least(rolling + lag, grip * self.steady_side_m_per_s)
        tangent = (last_tangent * lag + side) / across
        return Footprint(forward, at_least(rolling, held), tangent, grip)

    def secants(self, along: Array, side: Array) -> tuple[Array, Array]:
        """Grip over slip on each axis, for slips in units of their peaks.

        Both curves are read at the combined slip, so a locked tire pulls against its sliding.
        """
        squared = along * along + side * side + 1e-10
        per_slip = lax.rsqrt(squared)
        slip = squared * per_slip
        return self.longitudinal.secant(slip, per_slip), self.lateral.secant(slip, per_slip)
