"""One tick: intent, contacts, forces, chassis."""

import jax.numpy as jnp
from jax import Array

from diffcar.base.deferred import Deferred
from diffcar.base.fusion import once
from diffcar.base.vectors import Frame, Vec3
from diffcar.car.model import Car
from diffcar.physics.chassis import Body, advance, counted_turns
from diffcar.physics.driver import held_share
from diffcar.physics.glance import Turning
from diffcar.physics.inputs import Inputs
from diffcar.physics.mishaps import answer_mishaps
from diffcar.physics.rig import Rig
from diffcar.physics.vehicle import Contacts, Motion, VehicleState, vehicle_forces
from diffcar.world.cast import MIN_FACING, Hit, share_before_drop, sphere_cast
from diffcar.world.model import World, ground_of
from diffcar.world.ruts import Ruts, check_ruts, depth_and_slopes, dug
from diffcar.world.terrain import is_planar


class State(Deferred):
    """A car in motion, as a pytree of float arrays. Its fields are private: use `observe`."""

    ticks: Array  # counted, because a float32 sum of tick lengths drifts
    body: Body
    turns: Array
    vehicle: VehicleState
    # Over the last tick, in the body frame: from forces and gravity, and not from collisions.
    acceleration_m_per_s2: Vec3
    impulse_n_s: Array  # from the last tick's collisions
    turning: Turning
    ruts: Ruts


def rig_for(car: Car, world: World) -> Rig:
    gravity, density = world.gravity_m_per_s2, world.air_density_kg_per_m3
    return Rig.of(car, gravity, density, 1 / world.tick_hz, world.substeps, car.tire.curve)


def tick(rig: Rig, world: World, state: State, inputs: Inputs, unflips: bool = True) -> State:
    """The state a tick later. A caller that never asks for an unflip need not compile it."""
    check_ruts(world.terrain, state.ruts)
    body, frame = state.body, once(state.body.orientation.frame())
    contacts, hit = find_contacts(rig, world, state.ruts, body, frame)
    motion = motion_of(world, state, frame)
    forces = vehicle_forces(rig, state.vehicle, inputs, motion, contacts)

    wrench, free = once(forces.wrench), 1 - held_share(forces.state.driver, rig.tick_s)
    acceleration = wrench.force_n * (1 / rig.chassis.mass_kg) + motion.gravity_m_per_s2
    in_world = frame.to_world(acceleration)
    moved = advance(rig.chassis, body, in_world, wrench.torque_nm, free, rig.tick_s)
    unflip = forces.unflip if unflips else None
    after = answer_mishaps(rig, world, body, moved, state.turning, forces.airborne, unflip)
    turns = counted_turns(state.turns, frame, after.body.orientation)
    ruts = state.ruts
    if ruts:
        work = jnp.where(hit.on_block, 0.0, forces.slip_work_j)
        ruts = dug(world.terrain, ruts, hit.point_m.x, hit.point_m.y, work)
    return State(
        ticks=state.ticks + 1,
        body=after.body,
        turns=turns,
        vehicle=forces.state,
        acceleration_m_per_s2=acceleration * free,
        impulse_n_s=after.impulse_n_s,
        turning=after.turning or state.turning,
        ruts=ruts,
    )


def motion_of(world: World, state: State, frame: Frame) -> Motion:
    return Motion(
        velocity_m_per_s=once(frame.to_body(state.body.velocity_m_per_s)),
        spin_rad_per_s=state.body.spin_rad_per_s,
        gravity_m_per_s2=Vec3(frame.forward.z, frame.left.z, frame.up.z) * -world.gravity_m_per_s2,
        air_density_kg_per_m3=world.air_density_kg_per_m3,
        impulse_n_s=state.impulse_n_s,
    )


def find_contacts(
    rig: Rig, world: World, ruts: Ruts, body: Body, frame: Frame
) -> tuple[Contacts, Hit]:
    """The contacts, and the same in the world frame."""
    struts, terrain, position = rig.suspension, ground_of(world), body.position_m
    mounts = rig.mounts_m()
    origin, near = position + frame.to_world(mounts), struts.reach_m - struts.sag_m
    hit = sphere_cast(terrain, origin, -frame.up, struts.cast_radius_m, near, jnp.sign(mounts.y))
    normal, point, sinkage = hit.normal, hit.point_m, hit.surface.sinkage_m
    if ruts:
        felt = depth_and_slopes(world.terrain, ruts, point.x, point.y)
        depth, along_x, along_y = once([jnp.where(hit.on_block, 0.0, x) for x in felt])
        normal = (normal + Vec3(along_x, along_y, jnp.zeros_like(depth)) * normal.z).unit()
        sinkage += depth
    normal = once(frame.to_body(normal))
    zero, path = jnp.zeros_like(position.x), body.velocity_m_per_s * rig.tick_s
    return Contacts(
        # On its roof, a car has the ground behind its casts.
        hit=(normal.z > MIN_FACING) & (frame.up.z > 0),
        distance_m=hit.distance_m,
        point_m=once(rig.touch_m(hit.distance_m, sinkage, normal)),
        normal=normal,
        ground_m_per_s=Vec3(zero, zero, zero),
        friction=jnp.multiply(world.friction, hit.surface.friction),
        drag=hit.surface.drag,
        sinkage_m=sinkage,
        before_drop=None if is_planar(terrain) else share_before_drop(terrain, hit, path),
    ), hit
