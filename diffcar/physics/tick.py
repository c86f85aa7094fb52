"""One tick: intent, contacts, forces, chassis."""

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from diffcar.base.fusion import once
from diffcar.base.vectors import Frame, Vec3
from diffcar.car.model import Car
from diffcar.physics.chassis import Body, advance
from diffcar.physics.inputs import Inputs, in_range
from diffcar.physics.rig import Rig
from diffcar.physics.vehicle import Contacts, Motion, VehicleState, vehicle_forces
from diffcar.world.cast import MIN_FACING, sphere_cast
from diffcar.world.model import World, ground_of


class State(eqx.Module):
    """A car in motion, as a pytree of float arrays. Its fields are private: use `observe`."""

    ticks: Array  # counted, because a float32 sum of tick lengths drifts
    inputs: Inputs
    body: Body
    vehicle: VehicleState


def rig_for(car: Car, world: World) -> Rig:
    return Rig.of(car, world.gravity_m_per_s2, 1 / world.tick_hz, world.substeps)


def tick(rig: Rig, world: World, state: State, inputs: Inputs) -> State:
    inputs = once(in_range(inputs))
    body, frame = state.body, once(state.body.orientation.frame())
    contacts = find_contacts(rig, world, body.position_m, frame)
    velocity = once(frame.to_body(body.velocity_m_per_s))
    motion = Motion(velocity, body.spin_rad_per_s, world.air_density_kg_per_m3)
    forces = vehicle_forces(rig, state.vehicle, inputs, motion, contacts)
    gravity = Vec3(frame.forward.z, frame.left.z, frame.up.z) * -world.gravity_m_per_s2
    body = advance(rig.chassis, body, frame, once(forces.wrench), gravity, rig.tick_s)
    return State(state.ticks + 1, inputs, body, forces.state)


def find_contacts(rig: Rig, world: World, position: Vec3, frame: Frame) -> Contacts:
    struts = rig.suspension
    mounts = Vec3(rig.chassis.wheel_x_m, rig.chassis.wheel_y_m, struts.mount_z_m)
    hit = sphere_cast(
        ground_of(world),
        position + frame.to_world(mounts),
        -frame.up,
        struts.cast_radius_m,
        near=struts.reach_m - struts.sag_m,
    )
    # From the mount, not from the world point, which far from the origin has lost its digits.
    normal = once(frame.to_body(hit.normal))
    center = Vec3(mounts.x, mounts.y, mounts.z - hit.distance_m)
    zero = jnp.zeros_like(position.x)
    return Contacts(
        hit=normal.z > MIN_FACING,
        distance_m=hit.distance_m,
        point_m=once(center - normal * struts.cast_radius_m),
        normal=normal,
        ground_m_per_s=Vec3(zero, zero, zero),
        friction=jnp.multiply(world.friction, hit.surface.friction),
        drag=hit.surface.drag,
        sinkage_m=hit.surface.sinkage_m,
    )
