"""What a log gets wrong: offsets, a tilted or misplaced sensor, a late clock.

Each flaw is fitted along with the dials, or else it would bend them.
"""

import dataclasses
from collections.abc import Collection

from diffcar.base.units import RAD_PER_DEG
from diffcar.identification.channels import RIMS
from diffcar.physics.wheels import WHEELS

LAG, CENTER = "input_lag_s", "steering_offset"


@dataclasses.dataclass(frozen=True)
class Flaw:
    channel: str | None  # None for a flaw of the inputs
    # The channel reads more by the flaw times this other one, or by the flaw alone.
    per: str | None
    usual: float  # its standard deviation among sensors

    @property
    def drives(self) -> bool:
        """Whether it changes what the model is given, and not only how it is compared."""
        return self.channel in (None, "side_speed", "sideslip", "yaw_rate")


def flaws_of(channels: Collection[str], angled: bool) -> dict[str, Flaw]:
    offsets = {
        "longitudinal_g": 1.0,
        "lateral_g": 1.0,
        "yaw_rate": RAD_PER_DEG,
        "roll": 5 * RAD_PER_DEG,
        "pitch": 5 * RAD_PER_DEG,
        "sideslip": RAD_PER_DEG,
        "steer_angle": RAD_PER_DEG,
        **{f"compression_{wheel}": 0.2 for wheel in WHEELS},
    }
    shares = {
        # An accelerometer leans with the body, and may be mounted askew.
        ("longitudinal_g", "longitudinal_g"): 0.05,
        ("lateral_g", "lateral_g"): 0.05,
        ("longitudinal_g", "lateral_g"): 0.1,
        ("lateral_g", "longitudinal_g"): 0.1,
        # Askew, or ahead of the center of mass.
        ("side_speed", "forward_speed"): 0.02,
        ("side_speed", "yaw_rate"): 1.0,
    }
    if {"speed", "forward_speed"} & set(channels):
        shares |= {(name, name): 0.03 for name in RIMS}
    found = {f"{name}.offset": Flaw(name, None, usual) for name, usual in offsets.items()}
    found |= {f"{name}.per_{per}": Flaw(name, per, usual) for (name, per), usual in shares.items()}
    inputs = {LAG: Flaw(None, None, 0.1)} | ({CENTER: Flaw(None, None, 0.03)} if angled else {})
    return inputs | {key: flaw for key, flaw in found.items() if flaw.channel in channels}
