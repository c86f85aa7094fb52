"""The battery over many variants of a car, on one machine or several."""

from diffcar.sweeps.result import SweepResult
from diffcar.sweeps.run import sweep

__all__ = ["SweepResult", "sweep"]
