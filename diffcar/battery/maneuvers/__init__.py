"""The core battery, a file per maneuver."""

from types import MappingProxyType

from diffcar.battery.maneuvers.brake import Brake
from diffcar.battery.maneuvers.jturn import JTurn
from diffcar.battery.maneuvers.launch import Launch
from diffcar.battery.maneuvers.skidpad import Skidpad
from diffcar.battery.maneuvers.step_steer import StepSteer
from diffcar.battery.maneuvers.top_speed import TopSpeed

CORE = MappingProxyType(
    {kind.kind: kind for kind in (Launch, TopSpeed, Brake, Skidpad, StepSteer, JTurn)}
)
