"""Which dial moves which metric, and how far each can go."""

from diffcar.explain.heat_maps import heat_map
from diffcar.explain.report_sections import sensitivity_sections
from diffcar.explain.sensitivity import Sensitivity, sensitivity

__all__ = ["Sensitivity", "heat_map", "sensitivity", "sensitivity_sections"]
