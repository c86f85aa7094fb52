"""The maneuvers, to pass to `measure` with settings of your own: `Launch(to_kmh=50)`."""

from diffcar.battery.maneuvers import Brake, JTurn, Launch, Skidpad, StepSteer, TopSpeed

__all__ = ["Brake", "JTurn", "Launch", "Skidpad", "StepSteer", "TopSpeed"]
