"""Where each public name comes from. Import them from `diffcar`."""

from diffcar import maneuvers as maneuvers
from diffcar import terrain as terrain
from diffcar.base.errors import InputError as InputError
from diffcar.battery.maneuver import Maneuver as Maneuver
from diffcar.battery.measure import measure as measure
from diffcar.car.car_file import load_car as load_car
from diffcar.car.car_file import save_car as save_car
from diffcar.car.model import Car as Car
from diffcar.car.paths import get_dial as get_dial
from diffcar.car.paths import set_dials as set_dials
from diffcar.car.paths import stack_cars as stack_cars
from diffcar.explain.sensitivity import Sensitivity as Sensitivity
from diffcar.explain.sensitivity import sensitivity as sensitivity
from diffcar.physics.controls.inputs import Inputs as Inputs
from diffcar.physics.step import State as State
from diffcar.report import notebook as _notebook
from diffcar.runtime.rollout import observe as observe
from diffcar.runtime.rollout import rollout as rollout
from diffcar.runtime.rollout import rut_depth_m as rut_depth_m
from diffcar.runtime.rollout import spawn as spawn
from diffcar.runtime.rollout import step as step
from diffcar.tuning.bands import Band as Band
from diffcar.tuning.bands import Bands as Bands
from diffcar.tuning.bands_file import load_bands as load_bands
from diffcar.tuning.fit import fit as fit
from diffcar.tuning.result import FitResult as FitResult
from diffcar.world.model import World as World
from diffcar.world.track_file import load_track as load_track

_notebook.show_as_tables()
