"""A whole car from a spec sheet."""

from diffcar.sheets.new_car import car_from_sheet
from diffcar.sheets.result import SheetResult
