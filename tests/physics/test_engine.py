"""The engine, its clutch, its limiter and the governors, against closed forms."""

import numpy as np
import pytest
from pytest import approx

from harness.driving import KMH, at, drive, metrics, reference_car, wheels
from tests.physics.common import FLAT, RPM


def test_the_clutch_neither_creeps_nor_stalls_and_holds_the_launch_rpm(reference):
    idle = drive(reference, 2)
    assert idle["x_m"][-1] == approx(0, abs=1e-5)
    assert idle["rpm"] == approx(900, rel=1e-4)
    assert drive(reference, 0.3, throttle=1, brake=1)["rpm"] == approx(3250, rel=1e-4)


def test_a_fade_wider_than_its_governor_starts_half_way():
    car = reference_car({"governor.top_speed_kmh": 10, "governor.fade_kmh": 50})
    assert 9 < drive(car, 10, throttle=1)["speed_m_per_s"][-1] / KMH <= 10


def test_the_governors_cap_speed_and_the_battery_finds_the_cap():
    car = reference_car({"governor.top_speed_kmh": 90, "governor.reverse_speed_kmh": 20})
    assert 86 < drive(car, 20, throttle=1)["speed_m_per_s"].max() / KMH <= 90
    assert 16 < drive(car, 8, throttle=1, selector="R")["speed_m_per_s"].max() / KMH <= 20
    assert 86 < metrics(car)["top_speed.speed_kmh"] <= 90


@pytest.mark.parametrize("efficiency", [1, 0.5])
def test_in_neutral_the_engine_spins_up_against_its_inertia(efficiency):
    car = reference_car(FLAT | {"gearbox.efficiency": efficiency})
    trace = drive(car, 1, throttle=1, selector="N")
    expected = 900 + 200 / 0.15 * trace["time_s"] / RPM
    assert trace["rpm"][:19] == approx(expected[:19], rel=1e-4)
    assert 6400 < trace["rpm"][-1] <= trace["rpm"].max() <= 6500.01


def test_in_neutral_engine_braking_brings_it_back_to_idle(reference):
    rpm = drive(reference, 8, throttle=lambda t: t < 2, selector="N")["rpm"]
    assert rpm[149] == approx(rpm[99] * np.exp(-40 / (6500 * RPM) / 0.15), rel=0.005)
    assert (rpm[-1], rpm.min()) == approx((900, 900))


def test_put_in_neutral_the_engine_goes_on_from_its_speed(reference):
    rpm = drive(reference, 2, start=at(20), selector=lambda t: t < 1)["rpm"]
    assert rpm[50] == approx(rpm[49], rel=0.01)


def test_an_engine_with_no_inertia_revs_at_once_and_no_further():
    car = reference_car({"engine.inertia_kg_m2": 0})
    rpm = drive(car, 2, throttle=lambda t: t < 1, selector="N")["rpm"]
    assert 6400 < rpm[10] <= rpm.max() <= 6500.01
    assert rpm[51] == approx(900)


def test_a_governor_still_holds_each_driven_wheel():
    trace = drive(reference_car({"governor.top_speed_kmh": 30}), 4, throttle=1, grip_rl=0.02)
    assert 27 < wheels(trace, "spin_{}_rad_per_s").max() * 0.3 / KMH <= 30.001
