"""Bands, recipes and the fit. The names here are what a feature needs to judge a car."""

from diffcar.tuning.bands import Band, Bands, limits_text, maneuver_of, narrowed
from diffcar.tuning.car_setup import Setup, changed_car, load_setup
from diffcar.tuning.overrides import Changes, Overrides
from diffcar.tuning.verdict import Shift, Verdict, absolute, judge, read_verdict, shifts
from diffcar.tuning.verdict_tables import measured_text, unfinished_lines
