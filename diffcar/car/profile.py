"""The Sim↔Arcade profile: one blend that scales other dials."""

from diffcar.base.safe_math import lerp
from diffcar.car.model import Car
from diffcar.car.paths import assemble, leaves

# Each dial of the profile, and those that it acts on.
_SCALES = {
    "profile.grip_scale": ("tire.grip_scale", "tire.grip_budget"),
    "profile.torque_scale": ("engine.peak_torque_nm",),
    "profile.brake_scale": ("brakes.torque_nm", "brakes.handbrake_nm"),
    "profile.com_height_scale": ("chassis.com_height_m",),
    "profile.steering_rate_scale": ("steering.input_rate_per_s", "steering.centering_rate_per_s"),
    "profile.launch_boost_scale": ("arcade.launch_boost",),
    "profile.handbrake_grip_scale": (
        "arcade.handbrake_longitudinal_scale",
        "arcade.handbrake_lateral_scale",
    ),
}
# These are 0 in a plain car, so a scale would do nothing.
_ADDS = {
    "profile.brake_assist_m_per_s2": "arcade.brake_assist_m_per_s2",
    "profile.drift_assist_strength": "arcade.drift_assist_strength",
}


def blended(car: Car) -> Car:
    """The dials that the step uses."""
    dials, blend = leaves(car), car.arcade.blend
    for scale, names in _SCALES.items():
        dials |= {name: dials[name] * lerp(1.0, dials[scale], blend) for name in names}
    dials |= {name: dials[name] + dials[added] * blend for added, name in _ADDS.items()}
    return assemble(dials)
