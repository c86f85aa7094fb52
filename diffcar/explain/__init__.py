"""Which dial moves which metric, and how far each can go."""

from diffcar.explain.report_sections import heat_map, sensitivity_sections
from diffcar.explain.result import Sensitivity
from diffcar.explain.sensitivity import sensitivity
