"""The battery, a file per maneuver."""

from types import MappingProxyType

from diffcar.battery.maneuver import Maneuver
from diffcar.battery.maneuvers.brake import Brake
from diffcar.battery.maneuvers.catch import Catch
from diffcar.battery.maneuvers.course import Course
from diffcar.battery.maneuvers.drag_strip import DragStrip
from diffcar.battery.maneuvers.drift import Drift
from diffcar.battery.maneuvers.drift_exit import DriftExit
from diffcar.battery.maneuvers.drop import Drop
from diffcar.battery.maneuvers.figure8 import Figure8
from diffcar.battery.maneuvers.from_turn import BrakeInTurn, PowerOversteer
from diffcar.battery.maneuvers.handbrake_turn import HandbrakeTurn
from diffcar.battery.maneuvers.hill import Hill
from diffcar.battery.maneuvers.jturn import JTurn
from diffcar.battery.maneuvers.jump import Jump
from diffcar.battery.maneuvers.lane_change import LaneChange
from diffcar.battery.maneuvers.launch import Launch
from diffcar.battery.maneuvers.liftoff import Liftoff
from diffcar.battery.maneuvers.park import Park
from diffcar.battery.maneuvers.power_corner import PowerCorner
from diffcar.battery.maneuvers.skidpad import Skidpad
from diffcar.battery.maneuvers.slalom import Slalom
from diffcar.battery.maneuvers.spin_recovery import SpinRecovery
from diffcar.battery.maneuvers.step_steer import StepSteer
from diffcar.battery.maneuvers.tap import Tap
from diffcar.battery.maneuvers.top_speed import TopSpeed
from diffcar.battery.maneuvers.wall import Wall
from diffcar.battery.maneuvers.washboard import Washboard
from diffcar.battery.maneuvers.wind_on import WindOn


def _by_kind(*kinds: type[Maneuver]) -> MappingProxyType[str, type[Maneuver]]:
    return MappingProxyType({kind.kind: kind for kind in kinds})


CORE = _by_kind(Launch, TopSpeed, Brake, Skidpad, StepSteer, JTurn)
KINDS = _by_kind(
    *CORE.values(), Tap, BrakeInTurn, PowerOversteer, WindOn, HandbrakeTurn, PowerCorner,
    LaneChange, Slalom, Liftoff, Catch, Drift, DriftExit, SpinRecovery, Figure8, Jump, Washboard,
    Drop, Hill, Park, DragStrip, Wall, Course,
)  # fmt: skip
