"""The maneuvers, to pass to `measure` with settings of your own: `Launch(to_kmh=50)`.

`Custom`, `Metric` and `setting` are for writing another.
"""

from diffcar.base.dial import setting
from diffcar.battery.custom import Custom
from diffcar.battery.maneuver import Metric
from diffcar.battery.maneuvers import (
    Brake,
    Catch,
    Course,
    DragStrip,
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
    Skidpad,
    Slalom,
    SpinRecovery,
    StepSteer,
    TopSpeed,
    Wall,
    Washboard,
)  # fmt: skip

__all__ = [
    "Brake", "Catch", "Course", "Custom", "DragStrip", "DriftExit", "Drop", "Figure8",
    "HandbrakeTurn", "Hill", "JTurn", "Jump", "LaneChange", "Launch", "Liftoff", "Metric", "Park",
    "PowerCorner", "Skidpad", "Slalom", "SpinRecovery", "StepSteer", "TopSpeed", "Wall",
    "Washboard", "setting",
]  # fmt: skip
