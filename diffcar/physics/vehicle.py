"""The forces of one tick, in the body frame. It knows nothing of terrain or of integration."""

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from diffcar.base.fusion import once
from diffcar.base.safe import Real, at_most, root, sin_cos
from diffcar.base.vectors import Vec3
from diffcar.physics.chassis import Wrench, air_forces, downforce_n
from diffcar.physics.drivetrain import WheelState, spin_wheels
from diffcar.physics.gearbox import GearState
from diffcar.physics.inputs import Inputs
from diffcar.physics.rig import Rig
from diffcar.physics.suspension import StrutState
from diffcar.physics.wheels import total


class Motion(eqx.Module):
    velocity_m_per_s: Vec3
    spin_rad_per_s: Vec3
    air_density_kg_per_m3: Real


class Contacts(eqx.Module):
    """The four sphere casts. Points are relative to the center of mass."""

    hit: Array
    distance_m: Array
    point_m: Vec3
    normal: Vec3
    ground_m_per_s: Vec3
    friction: Array
    drag: Real
    sinkage_m: Real


class VehicleState(eqx.Module):
    rack: Array  # the steering input after its lag, from -1 to 1
    struts: StrutState
    wheels: WheelState
    gears: GearState
    slip_ratio: Array
    slip_tangent: Array


class Forces(eqx.Module):
    wrench: Wrench
    state: VehicleState
    slip_work_j: Array  # what each tire rubbed away during the tick


def vehicle_forces(
    rig: Rig, state: VehicleState, inputs: Inputs, motion: Motion, contacts: Contacts
) -> Forces:
    dt, velocity, normal = rig.tick_s, motion.velocity_m_per_s, contacts.normal
    speed = root(velocity.x**2 + velocity.y**2)
    at_contact = velocity + motion.spin_rad_per_s.cross(contacts.point_m)
    at_contact = once(at_contact - contacts.ground_m_per_s)

    rack = once(rig.steering.follow(state.rack, inputs.steer))
    sin, cos = once(sin_cos(rig.steering.wheel_share * once(rack * rig.steering.lock_at(speed))))
    heading = once(Vec3(cos * normal.z, sin * normal.z, -sin * normal.y - cos * normal.x).unit())
    left = normal.cross(heading)

    depth = rig.suspension.reach_m - contacts.distance_m - contacts.sinkage_m
    depth = jnp.where(contacts.hit, depth, 0.0)
    closing = -at_contact.dot(normal)
    pressed = downforce_n(rig.chassis, velocity.x, motion.air_density_kg_per_m3)
    struts = once(rig.suspension.press(state.struts, depth, closing, normal.z, pressed, dt))

    forward, sideways = once((at_contact.dot(heading), at_contact.dot(left)))
    grip = rig.tire.grip_n(struts.load_n, contacts.friction)
    foot = once(rig.tire.footprint(state.slip_tangent, forward, sideways, grip, dt))
    gears = once(rig.gearbox.shift(state.gears, velocity.x, dt))
    coupling = once(rig.gearbox.coupling(gears, inputs.selector, dt))
    drag = struts.load_n * (rig.tire.rolling_resistance + contacts.drag)
    wheels, along_n, side_n = spin_wheels(rig, state.wheels, inputs, coupling, foot, drag)

    force = once(normal * struts.load_n + heading * along_n + left * side_n)
    torque = once(contacts.point_m.cross(force)).map(total)
    air = air_forces(rig.chassis, velocity, motion.air_density_kg_per_m3)
    steadying = _stability_nm(rig, inputs, motion, foot.slip_tangent, struts.load_n, speed)

    slip = wheels.rim_m_per_s - forward
    return Forces(
        Wrench(
            force.map(total) + air.force_n,
            Vec3(torque.x, torque.y, torque.z + steadying) + air.torque_nm,
        ),
        VehicleState(rack, struts, wheels, gears, slip / foot.reference_m_per_s, foot.slip_tangent),
        slip_work_j=(along_n * slip - side_n * sideways) * dt,
    )


def _stability_nm(
    rig: Rig, inputs: Inputs, motion: Motion, tangent: Array, load: Array, speed: Array
) -> Array:
    """The stability assist's yaw torque. It needs tires on the ground, and no handbrake."""
    damping = rig.assists.yaw_damping_per_s(
        (tangent[2] + tangent[3]) / 2, rig.steering.fast_share(speed), rig.tick_s
    )
    authority = (1 - inputs.handbrake) * at_most(total(load) / rig.tire.quarter_weight_n, 1.0)
    return -damping * authority * rig.chassis.inertia_kg_m2.z * motion.spin_rad_per_s.z
