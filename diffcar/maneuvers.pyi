# For editors only. A maneuver that is not listed here works all the same, with the type Any.
from typing import Any

from .base.dial import setting as setting
from .battery.custom import Custom as Custom
from .battery.maneuver import Metric as Metric
from .battery.maneuvers.boost import Boost as Boost
from .battery.maneuvers.brake import Brake as Brake
from .battery.maneuvers.catch import Catch as Catch
from .battery.maneuvers.coast import Coast as Coast
from .battery.maneuvers.course import Course as Course
from .battery.maneuvers.drag_strip import DragStrip as DragStrip
from .battery.maneuvers.drift import Drift as Drift
from .battery.maneuvers.drift_exit import DriftExit as DriftExit
from .battery.maneuvers.drop import Drop as Drop
from .battery.maneuvers.figure8 import Figure8 as Figure8
from .battery.maneuvers.from_turn import BrakeInTurn as BrakeInTurn
from .battery.maneuvers.from_turn import Jackknife as Jackknife
from .battery.maneuvers.from_turn import PowerOversteer as PowerOversteer
from .battery.maneuvers.handbrake_turn import HandbrakeTurn as HandbrakeTurn
from .battery.maneuvers.hill import Hill as Hill
from .battery.maneuvers.hop_drift import HopDrift as HopDrift
from .battery.maneuvers.jturn import JTurn as JTurn
from .battery.maneuvers.jump import Jump as Jump
from .battery.maneuvers.lane_change import LaneChange as LaneChange
from .battery.maneuvers.lap import Lap as Lap
from .battery.maneuvers.launch import Launch as Launch
from .battery.maneuvers.liftoff import Liftoff as Liftoff
from .battery.maneuvers.off_tracking import OffTracking as OffTracking
from .battery.maneuvers.overtake import Overtake as Overtake
from .battery.maneuvers.park import Park as Park
from .battery.maneuvers.pit import Pit as Pit
from .battery.maneuvers.power_corner import PowerCorner as PowerCorner
from .battery.maneuvers.skidpad import Skidpad as Skidpad
from .battery.maneuvers.slalom import Slalom as Slalom
from .battery.maneuvers.spin_recovery import SpinRecovery as SpinRecovery
from .battery.maneuvers.step_steer import StepSteer as StepSteer
from .battery.maneuvers.sway import Sway as Sway
from .battery.maneuvers.tap import Tap as Tap
from .battery.maneuvers.tip_in import TipIn as TipIn
from .battery.maneuvers.top_speed import TopSpeed as TopSpeed
from .battery.maneuvers.wall import Wall as Wall
from .battery.maneuvers.washboard import Washboard as Washboard
from .battery.maneuvers.wind_on import WindOn as WindOn

def __getattr__(name: str) -> Any: ...
