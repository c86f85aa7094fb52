"""Maneuvers, their pilots and metrics, and the batched runner.

The names here are what a file in `maneuvers/` starts from.
"""

from diffcar.base.dial import setting
from diffcar.battery import pilot
from diffcar.battery.maneuver import Entry, Maneuver, Memory, Metric, Run, Score
from diffcar.physics import Inputs
