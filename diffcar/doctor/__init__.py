"""Why a car feels wrong, and what cures it."""

from diffcar.doctor.diagnose import Diagnosis, diagnose

__all__ = ["Diagnosis", "diagnose"]
