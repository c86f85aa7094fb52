"""Which gear to be in."""

from collections.abc import Mapping

from jax import Array

from diffcar.base.vectors import Vec3
from diffcar.physics.drivetrain import WheelState
from diffcar.physics.gearbox import GearState
from diffcar.physics.inputs import Controls
from diffcar.physics.rig import Rig


def next_gears(
    rig: Rig,
    gears: GearState,
    wheels: WheelState,
    controls: Controls,
    pressed: Mapping[str, Array],
    velocity: Vec3,
    gravity: Vec3,
) -> GearState:
    """The velocity is over the ground. It and gravity are in the body frame."""
    return rig.gearbox.shift(gears, velocity.x, pressed, rig.tick_s)
