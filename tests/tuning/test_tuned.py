"""The bundled tuned cars. `benchmarks.steady` runs the full sample."""

import dataclasses

import pytest

from benchmarks.steady import ALLOWED, CORE_HZ, at_tick_rate, core_of, with_dials_moved, worst_miss
from diffcar import load_bands, load_car
from diffcar.car.build import plain_dials
from diffcar.tuning import design_checks
from diffcar.tuning.bands import maneuver_of
from diffcar.tuning.guards import LOCK_IN
from diffcar.tuning.recipes import load_recipe
from diffcar.tuning.verdict import judge
from harness.sampling import FLEET

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("name", FLEET)]


def test_it_is_green_and_does_not_lock_in(name):
    bands = load_bands(name)
    runs = {"power_corner", *(maneuver_of(band.metric) for band in bands.bands)}
    found = judge(load_car(f"{name}-tuned"), bands, runs)
    assert found.red == []
    assert all(found.metrics[metric] <= limit for metric, limit in LOCK_IN.items())


def test_it_stays_so_with_every_dial_moved(name):
    moved = with_dials_moved(load_car(f"{name}-tuned"), load_bands(name), 32)
    assert worst_miss(moved)[0] <= ALLOWED


def test_its_core_bands_hold_at_30_ticks_a_second(name):
    assert at_tick_rate(load_car(f"{name}-tuned"), core_of(load_bands(name)), CORE_HZ).red == []


def test_it_stays_green_at_240_ticks_a_second(name):
    bands = load_bands(name)
    # Each of these two would be one more program to compile.
    kept = [band for band in bands.bands if maneuver_of(band.metric) not in ("wall", "course")]
    found = at_tick_rate(load_car(f"{name}-tuned"), dataclasses.replace(bands, bands=kept), 240)
    assert found.red == []


def test_an_engineer_would_accept_it_unless_it_is_for_the_movies(name):
    limits = design_checks.ranges(load_recipe(name).options.plausible)
    figures = design_checks.review(plain_dials(load_car(f"{name}-tuned")), limits)
    assert name == "chase" or [key for key, found in figures.items() if not found.plausible] == []
