"""Springs, dampers, bump stops and anti-roll bars."""

import dataclasses

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from diffcar.base.fusion import once
from diffcar.base.safe import Real, at_least, at_most, clip, smoothstep
from diffcar.base.units import STANDARD_GRAVITY_M_PER_S2
from diffcar.car.model import Car
from diffcar.physics.chassis import Chassis
from diffcar.physics.wheels import across, per_wheel, total
from diffcar.world.cast import MIN_FACING

# Depth over which a slowly landing wheel takes up its damper and anti-roll bar.
_TOUCH_M = 0.002


class StrutState(eqx.Module):
    compression_m: Array  # from full droop; negative by the gap under a wheel in the air
    rate_m_per_s: Array  # positive while compressing
    load_n: Array  # along the contact normal


class Suspension(eqx.Module):
    mount_z_m: Array  # where the cast starts, above the center of mass
    reach_m: Array  # how far the sphere's center goes at full droop
    cast_radius_m: Array
    travel_m: Array
    sag_m: Array
    spring_n_per_m: Array
    stop_n_per_m: Array
    anti_roll_n_per_m: Array
    bump_ns_per_m: Array
    rebound_ns_per_m: Array
    weight_n: Array
    load_cap_scale: Array
    # One over the least mass that a strut pushes on: in heave, pitch or roll.
    mobility_per_kg: Array

    @staticmethod
    def of(car: Car, chassis: Chassis, gravity: Real) -> "Suspension":
        dials = car.suspension
        weight = chassis.weight_share * chassis.mass_kg * STANDARD_GRAVITY_M_PER_S2
        spring = per_wheel(dials.spring_n_per_m)
        radius = dials.cast_radius_scale * car.tire.radius_m
        rest_length = per_wheel(dials.rest_length_scale * dials.travel_m)
        stop = spring * per_wheel(dials.bump_stop_scale)
        travel = at_most(per_wheel(dials.travel_m), rest_length)
        sag = _compression_under(weight, spring, stop, travel)
        roll = total(chassis.wheel_y_m**2) / chassis.inertia_kg_m2.x
        pitch = total(chassis.wheel_x_m**2) / chassis.inertia_kg_m2.y
        return Suspension(
            # The ride height is a dial, so the mounts go wherever the springs then need them.
            mount_z_m=radius + rest_length - sag - chassis.com_height_m,
            reach_m=rest_length,
            cast_radius_m=radius,
            travel_m=travel,
            sag_m=sag,
            spring_n_per_m=spring,
            stop_n_per_m=stop,
            anti_roll_n_per_m=per_wheel(dials.anti_roll_n_per_m),
            bump_ns_per_m=per_wheel(dials.bump_ns_per_m),
            rebound_ns_per_m=per_wheel(dials.rebound_ns_per_m),
            weight_n=weight * at_least(gravity / STANDARD_GRAVITY_M_PER_S2, 1.0),
            load_cap_scale=per_wheel(dials.load_cap_scale),
            mobility_per_kg=at_least(at_least(roll, pitch), 4 / chassis.mass_kg),
        )

    def compression_under(self, load: Array) -> Array:
        return _compression_under(load, self.spring_n_per_m, self.stop_n_per_m, self.travel_m)

    def press(
        self,
        last: StrutState,
        depth: Array,
        closing: Array,
        facing: Array,
        downforce: Array,
        dt: float,
    ) -> StrutState:
        """The struts this tick.

        `closing` is the speed toward the ground along its normal, and `facing` the cosine
        between that normal and the strut.
        """
        # Leverage on both rate and force keeps the strut's work equal to the contact's.
        leverage = 1 / at_least(facing, MIN_FACING)
        rate = closing * leverage
        compression, rate = once((at_least(depth, 0.0), rate))
        # A wheel that lands inside a tick is damped for only that part of it.
        touch = at_most(compression / (jnp.abs(rate) * dt + _TOUCH_M), 1.0)
        past_stop = at_least(compression - self.travel_m, 0.0)
        damping = jnp.where(rate > 0, self.bump_ns_per_m, self.rebound_ns_per_m)
        twist = self.anti_roll_n_per_m * (compression - across(compression))
        force = self.spring_n_per_m * compression + self.stop_n_per_m * past_stop
        force += touch * (damping * rate + twist)

        # Implicit, by the trapezoid rule: add what this tick's own acceleration does to the
        # spring and damper. That is last tick's acceleration, less what the new load takes off.
        stiffness = self.spring_n_per_m + 2 * self.anti_roll_n_per_m
        gain_kg = touch * (dt / 4) * (self.bump_ns_per_m + self.rebound_ns_per_m + stiffness * dt)
        ahead = (rate - last.rate_m_per_s) / dt + last.load_n * self.mobility_per_kg
        load = (force * leverage + gain_kg * ahead) / (1 + gain_kg * self.mobility_per_kg)
        upright = smoothstep(facing / MIN_FACING - 1)
        # Downforce counts as static load, or a winged car would be pressed through the road.
        cap = self.load_cap_scale * (self.weight_n + at_least(downforce, 0.0))
        return StrutState(depth, rate, once(clip(load, 0.0, cap) * upright))

    def cut_short(
        self, struts: StrutState, before_drop: Array, speed: Array, dt: float
    ) -> StrutState:
        """The struts with their mean load, in a tick during which the ground ends.

        Else a whole tick's load would hang on a hair's breadth at a ramp's lip, and so would the
        flight. Past the edge the sphere rolls off, until the damper has taken all the load.
        """
        damped = self.rebound_ns_per_m * speed**2 * dt + 1.0
        rolling_off = struts.load_n * self.cast_radius_m / (2 * damped)
        share = at_most(before_drop + rolling_off, 1.0)
        return dataclasses.replace(struts, load_n=once(struts.load_n * share))


def _compression_under(load: Array, spring: Array, stop: Array, travel: Array) -> Array:
    return at_most(load / spring, (load + stop * travel) / (spring + stop))
