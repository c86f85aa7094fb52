"""Slip curves, the limits of grip and stiction, against closed forms."""

import numpy as np
import pytest
from pytest import approx

from diffcar import World, set_dials
from diffcar.physics.step import rig_for
from harness.driving import at, drive, reference_car, wheels
from tests.physics.common import NO_ROLLING


def test_combined_force_stays_inside_the_friction_circle(frictionless):
    car = set_dials(frictionless, {"assists.level": "sport", "chassis.com_height_m": 0.1})
    trace = drive(car, 2, start=at(25), steer=1, brake=lambda t: np.clip(t - 0.5, 0, 1))
    assert 0.9 < np.hypot(trace["lateral_g"], trace["longitudinal_g"]).max() < 1.02


@pytest.mark.slow
@pytest.mark.parametrize("curvature", [-3, 0, 0.9])
def test_pacejkas_curve_peaks_at_the_named_point_and_tends_to_the_tail(curvature):
    car = reference_car({"tire.curve": "pacejka", "tire.pacejka_curvature": curvature})
    slip = np.append(np.linspace(0.01, 3, 300), 1e4)
    grip = rig_for(car, World()).tire.longitudinal.secant(slip, 1 / slip) * slip
    assert (slip[np.argmax(grip)], grip.max(), grip[-1]) == approx((1, 1, 0.8), abs=0.011)


@pytest.mark.slow
def test_the_linear_curve_rises_to_a_cap_that_a_locked_wheel_keeps():
    car = reference_car(NO_ROLLING | {"tire.curve": "linear", "brakes.torque_nm": 1e5})
    assert drive(car, 1, start=at(30), brake=1)["longitudinal_g"][-1] == approx(-1, rel=0.01)
    light = drive(car, 2, start=at(30), brake=0.01, selector="N")
    used = light["tire_forward_fl_n"][-1] / light["load_fl_n"][-1]
    assert light["slip_ratio_fl"][-1] == approx(0.1 * used, rel=0.02)


def test_the_grip_budget_caps_combined_force_whatever_the_peak_grip():
    grippy = {f"tire.{axis}.peak_grip": 2 for axis in ("lateral", "longitudinal")}
    car = reference_car(grippy | {"tire.grip_budget": 0.9, "assists.level": "sport"})
    trace = drive(car, 2, World(friction=0.7), at(25), steer=1, brake=lambda t: t > 1)
    force = np.hypot(wheels(trace, "tire_forward_{}_n"), wheels(trace, "tire_left_{}_n"))
    assert (force / wheels(trace, "load_{}_n")).max() == approx(0.63, rel=1e-4)


def test_the_damping_cap_sets_the_slip_speed_that_a_force_takes():
    car = reference_car({"tire.max_damping_ns_per_m": 1000})
    trace = drive(car, 2, start=at(20), throttle=0.5)
    slip = trace["spin_rl_rad_per_s"][-1] * 0.3 - trace["forward_m_per_s"][-1]
    assert trace["tire_forward_rl_n"][-1] == approx(1000 * slip, rel=0.06)


@pytest.mark.parametrize("yaw_deg", [0, 45, 90])
def test_it_holds_on_any_slope_that_friction_allows_and_slides_on_a_steeper(reference, yaw_deg):
    held, sliding = (
        drive(reference, 10, World(grade_pct=grade, friction=0.5), {"yaw_deg": yaw_deg}, brake=1)
        for grade in (47, 52)
    )
    assert np.abs(held["x_m"]).max() < 0.05
    assert held["speed_m_per_s"][250:].max() < 1e-4
    assert sliding["x_m"][-1] < -10


def test_without_stiction_or_the_parking_multiplier_it_does_not_hold(reference):
    hill = World(grade_pct=20)
    creeping = drive(reference_car({"tire.stiction_m_per_s": 0}), 10, hill, handbrake=1)
    assert -2 < creeping["x_m"][-1] < -0.1
    free = drive(reference, 2, hill, handbrake=1, park_rl=0, park_rr=0, selector="N")
    assert free["x_m"] == approx(drive(reference, 2, hill, selector="N")["x_m"], abs=0.01)


def test_a_live_multiplier_scales_one_tire():
    car = reference_car({"brakes.torque_nm": 1e5})
    trace = drive(car, 0.3, start=at(30), brake=1, grip_fr=0.5)
    used = wheels(trace, "tire_forward_{}_n") / wheels(trace, "load_{}_n")
    assert used[:, 5] == approx([-0.8, -0.4, -0.8, -0.8], rel=0.01)
