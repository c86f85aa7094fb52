"""The battery over many variants of a car, on one machine or several."""

from diffcar.sweeps.run import SweepResult, sweep
