"""Tires, brakes, drivetrain, steering and assists, against closed forms."""

import numpy as np
import pytest
from pytest import approx

import diffcar
from diffcar import World, set_dials
from tests.driving import G, at, drive, wheels

WHEEL_KG = 1.0 / 0.3**2
HUNDRED = 100 / 3.6
BEST_STOP_M = HUNDRED**2 / (2 * G)


@pytest.fixture
def frictionless(reference):
    return set_dials(reference, {"tire.rolling_resistance": 0})


def stop_m(car, speed, world=None):
    return drive(car, 10, world, at(speed), brake=1, selector="N")["x_m"].max()


def test_light_braking_stops_where_its_torque_says(frictionless):
    distance = stop_m(set_dials(frictionless, {"brakes.torque_nm": 600}), 5)
    assert distance == approx(5**2 * (1200 + 4 * WHEEL_KG) / (2 * 600 / 0.3), rel=0.02)


def test_locked_wheels_stop_on_the_tail_grip(frictionless):
    car = set_dials(frictionless, {"brakes.torque_nm": 1e6})
    assert stop_m(car, HUNDRED) == approx(BEST_STOP_M / 0.8, rel=0.04)


@pytest.mark.parametrize("friction", [1, 0.5])
def test_abs_stops_near_the_peak_grip_and_never_beats_it(frictionless, friction):
    car = set_dials(frictionless, {"brakes.torque_nm": 1e5, "assists.level": "sport"})
    # The tick that the speed is read in is worth half a tick's travel.
    distance = stop_m(car, HUNDRED, World(friction=friction)) + HUNDRED * 0.01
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


@pytest.mark.parametrize(
    ("layout", "limit_g"),
    [("rwd", 0.5 / (1 - 0.5 / 2.6)), ("fwd", 0.5 / (1 + 0.5 / 2.6))],
)
def test_grip_and_weight_transfer_limit_acceleration(frictionless, layout, limit_g):
    changes = {"engine.peak_torque_nm": 900, "gearbox.layout": layout, "gearbox.ratios": [1.4]}
    car = set_dials(frictionless, changes | {"assists.level": "sport"})
    settled = drive(car, 3, throttle=1)["longitudinal_g"][75:]
    assert 0.9 * limit_g < settled.min() <= settled.max() < 1.02 * limit_g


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


@pytest.mark.parametrize("grade_pct", [0, 2, 5])
@pytest.mark.parametrize("throttle", [0.2, 0.35, 0.6])
def test_the_gearbox_does_not_hunt(reference, grade_pct, throttle):
    trace = drive(reference, 60, World(grade_pct=grade_pct), throttle=throttle)
    changes = np.diff(trace["gear"])
    assert np.sum(changes < 0) <= 1
    assert np.all(np.diff(trace["time_s"][1:][changes != 0]) >= 0.8 - 1e-3)


def test_hard_braking_shifts_down_no_faster_than_the_lockout(reference):
    trace = drive(reference, 8, start=at(55), brake=1)
    times = trace["time_s"][1:][np.diff(trace["gear"]) != 0]
    assert len(times) == 4
    assert np.diff(times).min() == approx(0.8, abs=0.021)


@pytest.mark.parametrize(("torque_nm", "inertia"), [(200, 1), (20_000, 1), (20_000, 0.01)])
def test_no_driven_wheel_passes_the_redline(reference, torque_nm, inertia):
    changes = {"engine.peak_torque_nm": torque_nm, "tire.inertia_kg_m2": inertia}
    car = set_dials(reference, changes | {"gearbox.ratios": [1.4]})
    spin = wheels(drive(car, 4, World(friction=0.05), throttle=1), "spin_{}_rad_per_s")
    redline = 6500 * np.pi / 30 / (1.4 * 4)
    assert 0.9 * redline < spin.max() <= redline * (1 + 1e-5)


def test_all_wheel_drive_splits_the_torque(frictionless):
    car = set_dials(frictionless, {"gearbox.layout": 0.25, "chassis.com_height_m": 0.02})
    slip = wheels(drive(car, 1, start=at(25), throttle=0.3), "slip_ratio_{}")[:, -1]
    # At small slip, force is in proportion to it. The wheels' own inertia takes a little.
    assert slip[2] / slip[0] == approx(3, rel=0.05)


@pytest.mark.parametrize("rear_grip", [1.0, 1.25])
def test_a_gentle_turn_matches_the_bicycle_model(frictionless, rear_grip):
    car = set_dials(frictionless, {"tire.grip_scale.rear": rear_grip})
    trace = drive(car, 4, start=at(20), steer=0.02, selector="N")
    speed, angle = trace["speed_m_per_s"][-1], np.radians(trace["steer_angle_deg"][-1])
    stiffness = 2 / np.tan(np.radians(8))
    understeer = (1 - 1 / rear_grip) / stiffness
    expected = speed * angle / (2.6 + understeer * speed**2 / G)
    assert np.radians(trace["yaw_rate_deg_per_s"][-1]) == approx(expected, rel=0.03)
    assert trace["y_m"][-1] > 0


def test_left_and_right_mirror_each_other(reference):
    left, right = (drive(reference, 3, None, at(15), steer=s, throttle=0.3) for s in (0.5, -0.5))
    assert left["x_m"] == approx(right["x_m"], abs=1e-3)
    assert left["y_m"] == approx(-right["y_m"], abs=1e-3)


def test_steering_lags_narrows_and_centers(frictionless):
    trace = drive(frictionless, 1, steer=lambda t: 1.0 * (t < 0.5))
    time_s, angle = trace["time_s"], trace["steer_angle_deg"]
    assert angle[:25] == approx(32 * (1 - np.exp(-14 * time_s[:25])), rel=1e-3)
    assert angle[25:] == approx(angle[24] * np.exp(-6 * time_s[:25]), rel=1e-3)
    fast = drive(frictionless, 1, World(friction=0), at(30), steer=1)
    assert fast["steer_angle_deg"][-1] == approx(8, rel=1e-3)


def test_a_tall_car_lifts_an_inner_wheel_before_it_slides(reference):
    car = set_dials(reference, {"chassis.com_height_m": 1.0})
    trace = drive(car, 10, start=at(22), steer=lambda t: t / 25, throttle=0.2)
    lifted = np.argmax(wheels(trace, "load_{}_n").min(axis=0) <= 0)
    assert 0.55 < trace["lateral_g"][lifted] < 0.75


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
    off = {f"assists.{name}_strength": 0 for name in ("abs", "traction", "stability")}
    inputs = {"steer": 0.7, "throttle": lambda t: 1.0 * (t < 2), "brake": lambda t: 1.0 * (t >= 2)}
    sim = drive(reference, 3, start=at(10), **inputs)
    zeroed = drive(
        set_dials(reference, off | {"assists.level": "casual"}), 3, None, at(10), **inputs
    )
    assert np.array_equal(sim["yaw_deg"], zeroed["yaw_deg"])
