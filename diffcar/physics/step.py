"""One tick of one car."""

import dataclasses

import jax
from jax import lax

from diffcar.base.deferred import Deferred
from diffcar.base.fusion import materialize
from diffcar.base.shapes import Scalar
from diffcar.base.vectors import Frame, Vec3
from diffcar.car import Car
from diffcar.physics.body.chassis import Body, counted_turns, integrate
from diffcar.physics.body.collisions import resolve_collisions
from diffcar.physics.body.glancing_hit import WallAlignment
from diffcar.physics.controls.input_mapping import held_share
from diffcar.physics.controls.inputs import Inputs
from diffcar.physics.forces import Forces, Motion, VehicleState, vehicle_forces
from diffcar.physics.rig import Rig
from diffcar.physics.tires.casts import find_contacts
from diffcar.physics.tires.moving_ground import GroundMotion
from diffcar.world import Terrain, World
from diffcar.world.nearby import ground_around, origin_near
from diffcar.world.ruts import Ruts, check_ruts, deepen_ruts


def step(rig: Rig, world: World, state: "State", inputs: Inputs, unflips: bool = True) -> "State":
    """The state a tick later. A caller that never asks for an unflip need not compile it."""
    ruts, turning, pressed = state.ruts, state.turning, state.vehicle.struts.compression_m
    check_ruts(world.terrain, ruts)
    with jax.named_scope("local_origin"):
        origin, terrain, body = about_local_origin(world, state)
        frame = materialize(body.orientation.frame())
    with jax.named_scope("wheel_casts"):
        contacts, (x, y, bare) = find_contacts(rig, world, terrain, ruts, body, frame, pressed)
    with jax.named_scope("vehicle_forces"):
        motion = motion_of(world, state, frame)
        forces = vehicle_forces(rig, state.vehicle, inputs, motion, contacts)
    with jax.named_scope("integration"):
        moved, acceleration = _move_body(rig, body, frame, motion, forces)
    with jax.named_scope("collisions"):
        unflip = forces.unflip if unflips else None
        hit = resolve_collisions(rig, world, terrain, body, moved, turning, forces.airborne, unflip)
    with jax.named_scope("ruts"):
        ruts = deepen_ruts(terrain, ruts, x, y, bare * forces.slip_work_j)

    position, remainder = compensated_sum(origin, hit.body.position_m)
    return State(
        ticks=state.ticks + 1,
        body=dataclasses.replace(hit.body, position_m=position),
        remainder_m=remainder,
        turns=counted_turns(state.turns, frame, hit.body.orientation),
        vehicle=forces.state,
        acceleration_m_per_s2=acceleration,
        impulse_n_s=hit.impulse_n_s,
        turning=hit.turning or turning,
        ruts=ruts,
    )


class State(Deferred):
    """A car in motion, as a pytree of float arrays. Its fields are private: use `observe`."""

    ticks: Scalar  # counted, because a float32 sum of tick lengths drifts
    body: Body
    remainder_m: Vec3  # of the body's position: the digits that its float has no room for
    turns: Scalar
    vehicle: VehicleState
    # Over the last tick, in the body frame: from forces and gravity, and not from collisions.
    acceleration_m_per_s2: Vec3
    impulse_n_s: Scalar  # from the last tick's collisions
    turning: WallAlignment
    ruts: Ruts


def rig_for(car: Car, world: World) -> Rig:
    gravity, density = world.gravity_m_per_s2, world.air_density_kg_per_m3
    return Rig(car, gravity, density, 1 / world.tick_hz, world.substeps, car.tire.curve)


def about_local_origin(world: World, state: State) -> tuple[Vec3, Terrain, Body]:
    """An origin near the car, and the ground and the body as seen from there."""
    origin = origin_near(state.body.position_m)
    position = materialize(state.body.position_m - origin + state.remainder_m)
    body = dataclasses.replace(state.body, position_m=position)
    return origin, ground_around(world, origin), body


def compensated_sum(origin: Vec3, offset: Vec3) -> tuple[Vec3, Vec3]:
    """Their sum, and what rounding took off it. That is 0 in exact arithmetic, so has no slope."""
    position = origin + offset
    return position, lax.stop_gradient(offset - (position - origin))


def motion_of(world: World, state: State, frame: Frame) -> Motion:
    return Motion(
        velocity_m_per_s=materialize(frame.to_body(state.body.velocity_m_per_s)),
        spin_rad_per_s=state.body.spin_rad_per_s,
        gravity_m_per_s2=Vec3(frame.forward.z, frame.left.z, frame.up.z) * -world.gravity_m_per_s2,
        air_density_kg_per_m3=world.air_density_kg_per_m3,
        impulse_n_s=state.impulse_n_s,
        deck=GroundMotion.still(),
    )


def _move_body(
    rig: Rig, body: Body, frame: Frame, motion: Motion, forces: Forces
) -> tuple[Body, Vec3]:
    """The body a tick later if it hits nothing, and its acceleration in its own frame."""
    wrench, free = materialize(forces.wrench), 1 - held_share(forces.state.driver, rig.tick_s)
    acceleration = wrench.force_n * (1 / rig.chassis.mass_kg) + motion.gravity_m_per_s2
    in_world = frame.to_world(acceleration)
    moved = integrate(rig.chassis, body, in_world, wrench.torque_nm, free, rig.tick_s)
    return moved, acceleration * free
