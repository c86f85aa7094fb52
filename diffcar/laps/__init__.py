"""The fastest lap of a track, and its map."""

from diffcar.laps.fastest import FastestLap, fastest_lap, lap_files

__all__ = ["FastestLap", "fastest_lap", "lap_files"]
