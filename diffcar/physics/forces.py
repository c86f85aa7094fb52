"""The forces of one tick, in the body frame. It knows nothing of terrain or of integration."""

import dataclasses

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from diffcar.base.fusion import materialize
from diffcar.base.safe_math import Real, at_least, at_most, clip, root
from diffcar.base.vectors import Vec3
from diffcar.physics.body.chassis import Wrench, air_forces
from diffcar.physics.controls.arcade import slowing
from diffcar.physics.controls.input_mapping import InputState
from diffcar.physics.controls.inputs import Controls, Inputs, multipliers_of
from diffcar.physics.powertrain.drivetrain import WheelDemand, WheelState, spin_wheels
from diffcar.physics.powertrain.gearbox import GearState
from diffcar.physics.powertrain.shift_logic import next_gears
from diffcar.physics.rig import Rig
from diffcar.physics.suspension.struts import StrutState
from diffcar.physics.suspension.wheel_loads import solve_wheel_loads
from diffcar.physics.tires.contact import ContactPlane, Contacts, filter_contacts
from diffcar.physics.tires.moving_ground import GroundMotion
from diffcar.physics.tires.stiction import TreadBend
from diffcar.physics.tires.tire import TireContact
from diffcar.physics.wheels import total


class Motion(eqx.Module):
    velocity_m_per_s: Vec3
    spin_rad_per_s: Vec3
    gravity_m_per_s2: Vec3
    air_density_kg_per_m3: Real
    impulse_n_s: Array  # the size of what collisions gave the body in the last tick
    deck: GroundMotion


class VehicleState(eqx.Module):
    driver: InputState
    rack: Array  # the steering input after its lag, from -1 to 1
    struts: StrutState
    felt: ContactPlane
    wheels: WheelState
    gears: GearState
    slip_ratio: Array
    slip_tangent: Array
    bend: TreadBend
    tire_forward_n: Array
    tire_left_n: Array
    grip_used: Array  # those two in shares of the ellipse, on a first axis
    catch_window: Array
    damage: Array


class Forces(eqx.Module):
    wrench: Wrench
    state: VehicleState
    slip_work_j: Array  # what each tire rubbed away during the tick, or lost to soft ground
    airborne: Array  # from 0 to 1, for the spin cap
    unflip: Array  # whether the body is to be set on its wheels now


def vehicle_forces(
    rig: Rig, state: VehicleState, inputs: Inputs, motion: Motion, contacts: Contacts
) -> Forces:
    dt, gravity, deck = rig.tick_s, motion.gravity_m_per_s2, motion.deck
    velocity = motion.velocity_m_per_s - deck.velocity_m_per_s
    yaw_rate = motion.spin_rad_per_s.z - deck.yaw_rate_rad_per_s
    speed = root(velocity.x**2 + velocity.y**2)
    air = air_forces(rig.chassis, motion.velocity_m_per_s, motion.air_density_kg_per_m3)
    felt, tread = filter_contacts(
        rig, state.felt, contacts, motion.velocity_m_per_s, motion.spin_rad_per_s
    )
    normal, at_contact = tread.normal, tread.velocity_m_per_s

    driver, pressed = rig.driver.update(state.driver, inputs, velocity.x, speed, dt)
    controls = rig.driver.controls(driver, dt)
    live_grip, live_park = multipliers_of(inputs, speed)
    damage = rig.damage.after(state.damage, motion.impulse_n_s)

    rack = materialize(rig.steering.follow(state.rack, controls.steer, speed))
    angle = materialize(steer_angle_rad(rig, rack, damage, state.slip_tangent, velocity.x, speed))
    x, y = materialize(rig.steering.headings(angle))
    heading = materialize(Vec3(x * normal.z, y * normal.z, -y * normal.y - x * normal.x).unit())
    left = normal.cross(heading)

    last_pull = heading * state.tire_forward_n + left * state.tire_left_n
    ride = solve_wheel_loads(rig, state.struts, tread, last_pull, air, gravity)
    load = ride.struts.load_n
    if contacts.drop_share is not None:
        load *= rig.suspension.share_before(contacts.drop_share, load, speed, dt)

    forward, sideways = materialize((at_contact.dot(heading), at_contact.dot(left)))
    friction = contacts.friction * live_grip * (1 - rig.damage.grip_loss * damage)
    swing = yaw_rate * rig.chassis.wheel_x_m[0]
    hold = rig.stiction.hold_share(controls, speed + jnp.abs(swing))
    hold = materialize(hold) * at_most(live_park, 1.0)
    bend = rig.stiction.bend(state.bend, gravity, hold, load, state.struts.load_n)
    contact = TireContact(forward, sideways, load, friction)
    foot = rig.tire.footprint(state.slip_tangent, state.slip_ratio, contact, hold, dt)
    rear_tangent = _rear(foot.slip_tangent)

    gears = next_gears(rig, state.gears, state.wheels, controls, pressed, velocity)
    window = rig.assists.catch_window(state.catch_window, controls.handbrake, dt)
    top = rig.damage.top_m_per_s(damage, rig.governor.top_m_per_s)
    demand = WheelDemand(
        controls=controls,
        coupling=rig.gearbox.coupling(gears, controls.selector, dt),
        torque_scale=rig.arcade.boost_at(speed)
        * rig.assists.catch_throttle(window, controls.handbrake, rear_tangent),
        cap_m_per_s=rig.governor.cap_m_per_s(controls.selector, top),
        handbrake=controls.handbrake * live_park,
        drag_n=load * (rig.tire.rolling_resistance + contacts.drag),
        bend=bend,
    )
    wheels, along_n, side_n, grip_used = spin_wheels(rig, state.wheels, demand, foot)

    pull = heading * along_n + left * side_n
    force = materialize(normal * load + pull)
    tires = materialize(
        Wrench(force.map(total), materialize(tread.point_m.cross(force)).map(total))
    )
    force, carried = materialize((tires.force_n + air.force_n, total(load)))
    grounded = at_most(carried / rig.tire.quarter_weight_n, 1.0)
    airborne = rig.air.airborne_share(carried + motion.impulse_n_s / dt)
    spare = rig.assists.spare_grip(rig.tire.sliding_n(contact), tires, velocity, yaw_rate)
    force += _slowing_n(rig, controls, velocity, gravity, force, speed, grounded, spare.force_n)
    steadying = _steadying_nm(
        rig, controls, motion, rear_tangent, speed, grounded, airborne, spare.torque_nm
    )
    wrench = Wrench(force, tires.torque_nm + (air.torque_nm + steadying))

    slip = wheels.rim_m_per_s - forward
    ratio = slip / foot.reference_m_per_s
    peaks = ratio / rig.tire.longitudinal.peak_slip, foot.side_slip
    churning = load * contacts.drag * jnp.abs(wheels.rim_m_per_s)
    return Forces(
        wrench=ride.corrected(rig, wrench, tread, pull - last_pull),
        state=VehicleState(
            driver=driver,
            rack=rack,
            struts=dataclasses.replace(ride.struts, load_n=load),
            felt=felt,
            wheels=wheels,
            gears=gears,
            slip_ratio=ratio,
            slip_tangent=foot.slip_tangent,
            bend=rig.stiction.gathered(bend, gravity, hold, TreadBend(*peaks)),
            tire_forward_n=along_n,
            tire_left_n=side_n,
            grip_used=grip_used,
            catch_window=window,
            damage=damage,
        ),
        slip_work_j=(along_n * slip - side_n * sideways + churning) * dt,
        airborne=airborne,
        unflip=pressed["unflip"],
    )


def steer_angle_rad(
    rig: Rig, rack: Array, damage: Array, tangent: Array, forward: Array, speed: Array
) -> Array:
    """Of the front wheels. The drift assist may use the whole lock at any speed."""
    steering = rig.steering
    angle = rack * steering.lock_at(speed) + rig.arcade.countersteer_rad(_rear(tangent), forward)
    most = at_least(steering.lock_rad, steering.fast_lock_rad)
    return clip(angle, -most, most) * (1 - rig.damage.steering_loss * damage)


def _rear(wheels: Array) -> Array:
    return (wheels[2] + wheels[3]) / 2


def _slowing_n(
    rig: Rig,
    controls: Controls,
    velocity: Vec3,
    gravity: Vec3,
    force: Vec3,
    speed: Array,
    grounded: Array,
    spare_n: Array,
) -> Vec3:
    """Brake assist and spin recovery, which both need tires on the ground."""
    mass = rig.chassis.mass_kg
    rate = rig.assists.recovery_rate(controls.throttle, controls.selector * velocity.x, speed)
    rate = grounded * (
        at_most(rate, spare_n / mass) + rig.arcade.brake_assist_m_per_s2 * controls.brake
    )
    acceleration = force * (1 / mass) + gravity
    return slowing(rate, velocity, acceleration, rig.tick_s) * mass


def _steadying_nm(
    rig: Rig,
    controls: Controls,
    motion: Motion,
    rear_tangent: Array,
    speed: Array,
    grounded: Array,
    airborne: Array,
    spare_nm: Array,
) -> Vec3:
    """Leveling in the air; on the ground and off the handbrake, the stability assist."""
    spin = motion.spin_rad_per_s
    leveling = rig.air.leveling_rad_per_s2(motion.gravity_m_per_s2, spin) * airborne
    damping = rig.assists.yaw_damping_per_s(
        rear_tangent, rig.steering.fast_share(speed), rig.tick_s
    )
    yaw = -damping * (1 - controls.handbrake) * grounded * (spin.z - motion.deck.yaw_rate_rad_per_s)
    most = spare_nm / rig.chassis.inertia_kg_m2.z
    yaw = clip(yaw, -most, most)
    turning = Vec3(leveling.x, leveling.y, yaw) - spin * rig.chassis.angular_damping_per_s
    return turning.times(rig.chassis.inertia_kg_m2)
