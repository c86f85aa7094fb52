"""A car placed on the ground, with its springs, wheels and gear already settled."""

import jax.numpy as jnp
from jax import Array

from diffcar.base.fusion import once
from diffcar.base.safe import angle, at_least, floats
from diffcar.base.vectors import Quaternion, Vec3
from diffcar.physics.chassis import Body, downforce_n
from diffcar.physics.drivetrain import WheelState
from diffcar.physics.gearbox import GearState
from diffcar.physics.inputs import Inputs
from diffcar.physics.rig import Rig
from diffcar.physics.suspension import StrutState
from diffcar.physics.tick import State
from diffcar.physics.vehicle import VehicleState
from diffcar.physics.wheels import total
from diffcar.world.cast import sphere_cast
from diffcar.world.model import World, ground_of


def settle(rig: Rig, world: World, gears: GearState, place: Vec3, yaw: Array) -> State:
    """One car at (place.x, place.y), and place.z above its rest height, at the gears' speed."""
    chassis, struts, speed = rig.chassis, rig.suspension, gears.speed_m_per_s
    height, normal = once(_ground_plane(rig, world, place, yaw))

    pressed = downforce_n(chassis, speed, world.air_density_kg_per_m3)
    weight = chassis.mass_kg * world.gravity_m_per_s2 * normal.z
    load = at_least(weight * chassis.weight_share + pressed, 0.0)
    compression = once(struts.compression_under(once(load)))
    squat = once(compression - struts.sag_m)
    dive = (squat[0] - squat[2]) / chassis.wheelbase_m()
    ride_height = chassis.com_height_m - total(squat * chassis.weight_share)

    ahead = normal.x * jnp.cos(yaw) + normal.y * jnp.sin(yaw)
    left = normal.y * jnp.cos(yaw) - normal.x * jnp.sin(yaw)
    pitch, roll = angle(ahead, normal.z), -jnp.arcsin(left)
    zero, wheels = floats(0), floats([0, 0, 0, 0])
    level = once(Quaternion.from_angles(yaw, pitch, roll))
    orientation = once(level @ Quaternion.from_angles(zero, dive, zero))
    forward = orientation.frame().forward
    return State(
        ticks=zero,
        inputs=Inputs(),
        body=Body(
            position_m=Vec3(place.x, place.y, height + ride_height / normal.z + place.z),
            orientation=orientation,
            velocity_m_per_s=level.frame().forward * speed,
            spin_rad_per_s=Vec3(zero, zero, zero),
            acceleration_m_per_s2=Vec3(zero, zero, zero),
            turns=jnp.round((yaw - angle(forward.y, forward.x)) / (2 * jnp.pi)),
        ),
        vehicle=VehicleState(
            rack=zero,
            struts=_lifted(rig, compression, load, place.z * normal.z),
            wheels=WheelState(wheels + speed, floats(1)),
            gears=gears,
            slip_ratio=wheels,
            slip_tangent=wheels,
        ),
    )


def _lifted(rig: Rig, compression: Array, load: Array, lift: Array) -> StrutState:
    left = at_least(compression - lift, 0.0)
    load = at_least(load - rig.suspension.spring_n_per_m * lift, 0.0)
    return StrutState(left, jnp.zeros_like(left), jnp.where(left > 0, load, 0.0))


def _ground_plane(rig: Rig, world: World, place: Vec3, yaw: Array) -> tuple[Array, Vec3]:
    """The plane that the four wheels rest on: its height under the car, and its normal."""
    x, y, radius = rig.chassis.wheel_x_m, rig.chassis.wheel_y_m, rig.suspension.cast_radius_m
    sin, cos, zero = jnp.sin(yaw), jnp.cos(yaw), floats(0)
    above = Vec3(place.x + x * cos - y * sin, place.y + x * sin + y * cos, jnp.zeros_like(x))
    hit = sphere_cast(ground_of(world), above, Vec3(zero, zero, zero - 1), radius, near=zero)
    centers = once(-hit.distance_m - hit.surface.sinkage_m)
    rise_ahead = (centers[0] + centers[1] - centers[2] - centers[3]) / (2 * (x[0] - x[2]))
    rise_left = total(centers * y) / total(y * y)
    normal = Vec3(rise_left * sin - rise_ahead * cos, -rise_ahead * sin - rise_left * cos, zero + 1)
    normal = once(normal).unit()
    return total(centers * rig.chassis.weight_share) - radius / normal.z, normal
