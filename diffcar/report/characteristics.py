"""A car's tire and torque curves, as the step uses them."""

import jax
import jax.numpy as jnp
from jax import Array

from diffcar.base.units import RAD_PER_S_PER_RPM
from diffcar.battery.pilot import axle_peaks
from diffcar.car.model import Car
from diffcar.physics.step import rig_for
from diffcar.world.model import World

_POINTS = 200
_MOST_SLIP_DEG = 45.0


@jax.jit
def characteristics(car: Car) -> dict[str, Array]:
    rig, along = rig_for(car, World()), jnp.linspace(0, 1, _POINTS)
    speed = jnp.linspace(rig.engine.idle_rad_per_s, rig.engine.redline_rad_per_s, _POINTS)
    torque = rig.engine.torque_nm(speed)
    tangent = jnp.tan(jnp.radians(_MOST_SLIP_DEG * along))
    front, rear = axle_peaks(rig) / rig.tire.lateral.peak_slip
    return {
        "slip_angle_deg": _MOST_SLIP_DEG * along,
        "front_side_grip": rig.tire.lateral.grip(tangent / front),
        "rear_side_grip": rig.tire.lateral.grip(tangent / rear),
        "slip_ratio": along,
        "forward_grip": rig.tire.longitudinal.grip(along),
        "rpm": speed / RAD_PER_S_PER_RPM,
        "torque_nm": torque,
        "power_kw": torque * speed / 1000,
    }
