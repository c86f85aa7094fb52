"""Conversions between the units in dial names and SI."""

import math

RAD_PER_DEG = math.pi / 180
RAD_PER_S_PER_RPM = math.pi / 30
M_PER_S_PER_KMH = 1 / 3.6
# The unit "g", and the gravity that a car's ride height is stated for.
STANDARD_GRAVITY_M_PER_S2 = 9.81
