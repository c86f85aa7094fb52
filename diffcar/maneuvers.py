"""The maneuvers, to pass to `measure` with settings of your own: `Launch(to_kmh=50)`.

`Custom`, `Metric` and `setting` are for writing another.
"""

from diffcar.base.dial import setting
from diffcar.battery.custom import Custom
from diffcar.battery.maneuver import Metric
from diffcar.battery.maneuvers import (
    Brake,
    BrakeInTurn,
    Catch,
    Course,
    DragStrip,
    Drift,
    DriftExit,
    Drop,
    Figure8,
    HandbrakeTurn,
    Hill,
    JTurn,
    Jump,
    LaneChange,
    Launch,
    Liftoff,
    Park,
    PowerCorner,
    PowerOversteer,
    Skidpad,
    Slalom,
    SpinRecovery,
    StepSteer,
    Tap,
    TopSpeed,
    Wall,
    Washboard,
    WindOn,
)  # fmt: skip

__all__ = [
    "Brake", "BrakeInTurn", "Catch", "Course", "Custom", "DragStrip", "Drift", "DriftExit", "Drop",
    "Figure8", "HandbrakeTurn", "Hill", "JTurn", "Jump", "LaneChange", "Launch", "Liftoff",
    "Metric", "Park", "PowerCorner", "PowerOversteer", "Skidpad", "Slalom", "SpinRecovery",
    "StepSteer", "Tap", "TopSpeed", "Wall", "Washboard", "WindOn", "setting",
]  # fmt: skip
