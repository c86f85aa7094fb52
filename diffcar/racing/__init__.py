"""A driver that follows a racing line, and the search for the line and pace of the fastest lap."""

from diffcar.racing.autopilot import Autopilot, Driver
from diffcar.racing.driver import WAYPOINT, Orders
from diffcar.racing.training import tune_driver

__all__ = ["WAYPOINT", "Autopilot", "Driver", "Orders", "tune_driver"]
