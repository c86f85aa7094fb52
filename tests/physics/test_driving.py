"""Tires, brakes, drivetrain, steering and assists, against closed forms."""

import numpy as np
import pytest
from pytest import approx

import diffcar
from diffcar import World, set_dials
from harness.driving import G, at, drive, wheels
from validation.scenarios import stop_m

WHEEL_KG = 1.0 / 0.3**2
HUNDRED = 100 / 3.6
BEST_STOP_M = HUNDRED**2 / (2 * G)


@pytest.fixture
def frictionless(reference):
    return set_dials(reference, {"tire.rolling_resistance": 0})


@pytest.mark.parametrize("friction", [1, 0.5])
def test_abs_stops_near_the_peak_grip_and_never_beats_it(friction):
    changes = {"brakes.torque_nm": 1e5, "assists.level": "sport"}
    distance = stop_m(changes, HUNDRED, World(friction=friction))
    assert BEST_STOP_M / friction <= distance <= 1.1 * BEST_STOP_M / friction


def test_braked_to_a_stop_it_stays_and_no_wheel_reverses(reference):
    trace = drive(reference, 6, start=at(15), brake=1)
    stopped = np.argmax(trace["forward_m_per_s"] < 0.05)
    assert 0 < stopped < 150
    assert trace["speed_m_per_s"][stopped + 150] < 1e-3
    assert np.abs(trace["yaw_deg"]).max() < 1e-3
    assert wheels(trace, "spin_{}_rad_per_s").min() > -0.5


def test_the_handbrake_locks_the_rear_wheels_only(reference):
    spin = wheels(drive(reference, 0.5, start=at(20), handbrake=1), "spin_{}_rad_per_s")[:, -1]
    assert spin[:2].min() > 55
    assert spin[2:] == approx(0)


def test_drive_force_is_torque_through_the_gears(frictionless):
    flat = {"engine.torque_curve": [[0, 1], [1, 1]], "gearbox.ratios": [1.4]}
    trace = drive(
        set_dials(frictionless, flat | {"gearbox.efficiency": 0.9}), 1, None, at(25), throttle=1
    )
    gearing = 1.4 * 4 / 0.3
    mass = 1200 + 4 * WHEEL_KG + 0.15 * gearing**2
    assert trace["longitudinal_g"][-1] * G == approx(200 * 0.9 * gearing / mass, rel=0.01)


def test_the_clutch_neither_creeps_nor_stalls_and_holds_the_launch_rpm(reference):
    idle = drive(reference, 2)
    assert idle["x_m"][-1] == approx(0, abs=1e-5)
    assert idle["rpm"] == approx(900, rel=1e-4)
    assert drive(reference, 0.3, throttle=1, brake=1)["rpm"] == approx(3250, rel=1e-4)


def test_reverse_goes_backward_and_neutral_goes_nowhere(reference):
    back = drive(reference, 2, throttle=0.5, selector="R")
    assert back["forward_m_per_s"][-1] < -3
    assert set(back["gear"]) == {-1}
    assert drive(reference, 2, throttle=1, selector="N")["speed_m_per_s"].max() < 1e-4


def test_it_shifts_where_ground_speed_implies_and_cuts_the_torque(reference):
    trace = drive(set_dials(reference, {"engine.peak_torque_nm": 120}), 22, throttle=1)
    shifts = np.flatnonzero(np.diff(trace["gear"]))
    expected = 5800 * np.pi / 30 * 0.3 / (4 * np.array([3.6, 2.1, 1.4]))
    assert trace["forward_m_per_s"][shifts[:3]] == approx(expected, rel=0.01)
    after = trace["longitudinal_g"][shifts[1] : shifts[1] + 25]
    assert np.sum(after < after[-1] / 2) * 0.02 == approx(0.15, abs=0.03)


def test_hard_braking_shifts_down_no_faster_than_the_lockout(reference):
    trace = drive(reference, 8, start=at(55), brake=1)
    times = trace["time_s"][1:][np.diff(trace["gear"]) != 0]
    assert len(times) == 4
    assert np.diff(times).min() == approx(0.8, abs=0.021)


def test_all_wheel_drive_splits_the_torque(frictionless):
    car = set_dials(frictionless, {"gearbox.layout": 0.25, "chassis.com_height_m": 0.02})
    slip = wheels(drive(car, 1, start=at(25), throttle=0.3), "slip_ratio_{}")[:, -1]
    # At small slip, force is in proportion to it. The wheels' own inertia takes a little.
    assert slip[2] / slip[0] == approx(3, rel=0.05)


def test_steering_lags_narrows_and_centers(frictionless):
    trace = drive(frictionless, 1, steer=lambda t: 1.0 * (t < 0.5))
    time_s, angle = trace["time_s"], trace["steer_angle_deg"]
    assert angle[:25] == approx(32 * (1 - np.exp(-14 * time_s[:25])), rel=1e-3)
    assert angle[25:] == approx(angle[24] * np.exp(-6 * time_s[:25]), rel=1e-3)
    fast = drive(frictionless, 1, World(friction=0), at(30), steer=1)
    assert fast["steer_angle_deg"][-1] == approx(8, rel=1e-3)


def test_combined_force_stays_inside_the_friction_circle(frictionless):
    car = set_dials(frictionless, {"assists.level": "sport", "chassis.com_height_m": 0.1})
    trace = drive(car, 2, start=at(25), steer=1, brake=lambda t: np.clip(t - 0.5, 0, 1))
    assert 0.9 < np.hypot(trace["lateral_g"], trace["longitudinal_g"]).max() < 1.02


def test_traction_control_holds_slip_that_sim_lets_run():
    def slip(level):
        car = set_dials(diffcar.load_car("coupe"), {"assists.level": level})
        return drive(car, 2, World(friction=0.4), throttle=1)["slip_ratio_rl"][25:].max()

    assert slip("sport") < 0.2
    assert slip("sim") > 1


def test_stability_is_for_casual_and_yields_to_the_handbrake(reference):
    def yaw(level, handbrake):
        car = set_dials(reference, {"assists.level": level, "tire.grip_scale.rear": 0.7})
        return drive(car, 2, start=at(20), steer=0.6, handbrake=handbrake)["yaw_deg"][-1]

    assert yaw("casual", 0) < 0.8 * yaw("sport", 0)
    assert yaw("casual", 1) == yaw("sport", 1)


def test_assists_at_strength_zero_are_sim(reference):
    off = {
        f"assists.{name}_strength": 0 for name in ("abs", "traction", "stability", "drift_catch")
    }
    off["assists.spin_recovery_m_per_s2"] = 0
    inputs = {"steer": 0.7, "throttle": lambda t: 1.0 * (t < 2), "brake": lambda t: 1.0 * (t >= 2)}
    sim = drive(reference, 3, start=at(10), **inputs)
    zeroed = drive(
        set_dials(reference, off | {"assists.level": "casual"}), 3, None, at(10), **inputs
    )
    assert np.array_equal(sim["yaw_deg"], zeroed["yaw_deg"])
