"""How the drive is shared between the axles and across each, against closed forms."""

import numpy as np
import pytest
from pytest import approx

from diffcar import set_dials
from harness.driving import at, drive, reference_car, wheels
from tests.physics.common import FLAT, MANUAL, NO_ROLLING, RATIOS, RPM


def test_all_wheel_drive_splits_the_torque(frictionless):
    car = set_dials(frictionless, {"gearbox.layout": 0.25, "chassis.com_height_m": 0.02})
    slip = wheels(drive(car, 1, start=at(25), throttle=0.3), "slip_ratio_{}")[:, -1]
    # At small slip, force is in proportion to it. The wheels' own inertia takes a little.
    assert slip[2] / slip[0] == approx(3, rel=0.05)


@pytest.mark.parametrize(("preload_nm", "lock"), [(0, 0), (150, 0), (0, 0.5), (150, 0.5)])
def test_a_limited_slip_differential_passes_torque_to_the_wheel_that_grips(preload_nm, lock):
    changes = {"differential.preload_nm": preload_nm, "differential.lock_share": lock}
    trace = drive(
        reference_car(NO_ROLLING | MANUAL | changes), 1, None, at(5), throttle=0.5, grip_rl=0.05
    )
    # What a wheel is given goes to its tire, and to spinning it up.
    gaining = np.diff(wheels(trace, "spin_{}_rad_per_s"))[2:, 40] / 0.02
    given = wheels(trace, "tire_forward_{}_n")[2:, 41] * 0.3 + gaining
    assert given[1] - given[0] == approx(preload_nm + lock * given.sum(), rel=0.01, abs=1)


def test_a_locked_axle_turns_as_one():
    trace = drive(reference_car({"differential.preload_nm": 1e5}), 2, start=at(8), steer=1)
    assert trace["spin_rl_rad_per_s"] == approx(trace["spin_rr_rad_per_s"], rel=2e-3)
    assert trace["spin_fr_rad_per_s"][-1] > 1.1 * trace["spin_fl_rad_per_s"][-1]


@pytest.mark.parametrize("inertia_share", [0, 1])
def test_one_wheel_on_ice_takes_the_engine_to_its_limiter(inertia_share):
    car = reference_car(MANUAL | {"differential.inertia_share": inertia_share})
    trace = drive(car, 4, throttle=1, grip_rl=0.02)
    assert 6300 < trace["rpm"][-1] <= trace["rpm"].max() <= 6500.01
    assert trace["spin_rl_rad_per_s"][-1] > 1.8 * 6300 * RPM / RATIOS[0]


@pytest.mark.parametrize(("inertia_share", "of_engine"), [(0, 1 / 4), (1, 1 / 2)])
def test_a_lone_wheel_turns_the_engine_half_as_fast(inertia_share, of_engine):
    changes = {"tire.rolling_resistance": 0, "engine.braking_nm": 0}
    car = reference_car(FLAT | MANUAL | changes | {"differential.inertia_share": inertia_share})
    # So heavy that the other wheel holds its speed.
    car = set_dials(car, {"chassis.mass_kg": 24_000, "suspension.spring_n_per_m": 600_000})
    trace = drive(car, 1, start=at(8), throttle=0.2, grip_rl=0)
    gaining = np.diff(trace["spin_rl_rad_per_s"])[20] / 0.02
    assert gaining == approx(40 * RATIOS[0] / 2 / (1 + of_engine * 0.15 * RATIOS[0] ** 2), rel=0.02)
