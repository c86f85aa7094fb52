"""What it takes to draw a car: its dimensions, and how it moves in each tick, and its ground."""

import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float

from diffcar.base.shapes import Scalar
from diffcar.base.units import RAD_PER_DEG
from diffcar.car import Car
from diffcar.physics.observe import Observation, in_peak_slips
from diffcar.physics.rig import Rig
from diffcar.physics.step import State, rig_for
from diffcar.physics.wheels import wheel_names
from diffcar.world import Ramp, Terrain, World, surface_at
from diffcar.world.ruts import depth_m
from diffcar.world.terrain import Bump, Ridges, pieces

POSITION = ("x_m", "y_m", "z_m")
VELOCITY = tuple(f"velocity_{axis}_m_per_s" for axis in "xyz")
DRAWN = (
    "time_s", *POSITION, "roll_deg", "pitch_deg", "yaw_deg", "speed_m_per_s", "forward_m_per_s",
    "sideslip_deg", "longitudinal_g", "lateral_g", "rpm", "gear", "manual", "steer_angle_deg",
    "throttle", "brake", "handbrake", "steer", "damage", "yaw_rate_deg_per_s",
    *wheel_names("load_{}_n", "compression_{}_m", "spin_{}_rad_per_s", "steer_{}_deg", "slip_{}"),
    *wheel_names("grip_forward_{}", "grip_left_{}"),
)  # fmt: skip
# Beside the trace's columns. Grip is in shares of the tire's ellipse, and slip in peak slips.
DRAWING_COLUMNS = (
    *VELOCITY,
    "shift_waiting",
    *wheel_names("grip_forward_{}", "grip_left_{}", "steer_{}_deg", "slip_{}"),
)
# From the center of mass, in the body frame. A wheel's center rises from its droop by compression.
DIMENSIONS = (
    "center_x_m", "center_z_m", "half_x_m", "half_y_m", "half_z_m", "radius_m", "redline_rpm",
    "two_key", "gears", "manual", "ground_z_m", *wheel_names("x_{}_m", "y_{}_m", "droop_{}_m"),
)  # fmt: skip
# These are painted, because they are too low to show by their shading.
_BUILT = (Ramp, Ridges, Bump)
_IN_CELL = (np.mgrid[:4, :4].reshape(2, -1) - 1.5) / 4


def drawing_columns(rig: Rig, state: State, seen: Observation) -> Observation:
    """The values of `DRAWING_COLUMNS`, which a drawing needs and a trace does not have."""
    vehicle, velocity = state.vehicle, state.body.velocity_m_per_s
    used = jnp.where(vehicle.struts.load_n > 0, vehicle.grip_used, 0.0)
    values = velocity.x, velocity.y, velocity.z, jnp.abs(vehicle.gears.asked), *used[0], *used[1]
    steer = rig.steering.wheel_angles_rad(seen["steer_angle_deg"] * RAD_PER_DEG) / RAD_PER_DEG
    return dict(zip(DRAWING_COLUMNS, (*values, *steer, *in_peak_slips(rig, vehicle)), strict=True))


def dimensions(car: Car) -> Float[Array, " measure"]:
    rig = rig_for(car, World())
    center, half = rig.hull.center_m, rig.hull.half_m
    body = center.x, center.z, half.x, half.y, half.z, rig.tire.radius_m, car.engine.redline_rpm
    ground = -rig.chassis.com_height_m
    wheels = rig.chassis.wheel_x_m, rig.chassis.wheel_y_m, rig.droop_m()
    controls = rig.input_mapping.two_key, rig.gearbox.shiftable, rig.gearbox.manual
    return jnp.concatenate([jnp.stack([*body, *controls, ground]), *wheels])


def ground_sample(
    terrain: Terrain, cell_m: Scalar, *ruts_and_place: Float[Array, "..."]
) -> Float[Array, "5"]:
    """A place's height, friction and drag, the built part of that height, and its rut's depth."""
    *ruts, (x, y) = ruts_and_place
    surface = surface_at(terrain, x, y)
    built = [piece.height_m(x, y) for piece in pieces(terrain) if isinstance(piece, _BUILT)]
    # The mean over a cell, or a coarse grid would miss a rut between its points.
    across, along = cell_m * _IN_CELL
    rut = depth_m(terrain, tuple(ruts), x + across, y + along).mean()
    raised = sum(built, start=jnp.zeros_like(x))
    return jnp.stack([terrain.height_m(x, y), surface.friction, surface.drag, raised, rut])
