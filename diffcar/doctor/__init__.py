"""Why a car feels wrong, and what cures it."""

from diffcar.doctor.diagnose import diagnose
from diffcar.doctor.result import Diagnosis
