"""Each core metric against a closed form or against a plain rollout."""

import jax
import numpy as np
import pytest
from pytest import approx

import diffcar
from diffcar import InputError, set_dials
from diffcar.maneuvers import Brake, Figure8, JTurn, Launch, Skidpad, StepSteer
from harness.driving import G, at, drive, hasty_jit, metrics, scaled, verdict, wheels
from harness.sampling import CLASSES


def crossing(trace, signal, level):
    return np.interp(level, np.maximum.accumulate(trace[signal]), trace["time_s"])


def test_launch_times_a_full_throttle_run():
    car = diffcar.load_car("hatch")
    trace = drive(car, 12, throttle=1)
    assert metrics(car)["launch.time_s"] == approx(
        crossing(trace, "forward_m_per_s", 100 / 3.6), abs=2e-3
    )
    assert metrics(car, launch=Launch(to_kmh=60, rollout_m=0.3))["launch.time_s"] == approx(
        crossing(trace, "forward_m_per_s", 60 / 3.6) - crossing(trace, "x_m", 0.3), abs=2e-3
    )


def test_wheelspin_is_the_time_over_a_slip_of_a_fifth(reference):
    car = scaled(reference, "engine.peak_torque_nm", 1.5)
    found, trace = metrics(car), drive(car, 10, throttle=1)
    spinning = wheels(trace, "slip_ratio_{}")[2:].max(axis=0) > 0.2
    expected = 0.02 * np.sum(spinning & (trace["time_s"] < found["launch.time_s"]))
    assert expected > 0.5
    assert found["launch.wheelspin_s"] == approx(expected, abs=0.05)


@pytest.mark.parametrize("name", CLASSES)
@pytest.mark.parametrize("torque", [0.5, 1, 1.6])
def test_top_speed_is_where_a_long_run_ends_up(name, torque):
    car = scaled(diffcar.load_car(name), "engine.peak_torque_nm", torque)
    fastest = 3.6 * drive(car, 300, throttle=1)["forward_m_per_s"].max()
    assert metrics(car)["top_speed.speed_kmh"] == approx(fastest, rel=0.005)


def test_brake_distance_follows_from_the_torque(reference):
    car = set_dials(reference, {"brakes.torque_nm": 600, "tire.rolling_resistance": 0})
    assert metrics(car, brake=Brake(from_kmh=18))["brake.distance_m"] == approx(7.78, rel=0.01)


def test_a_neutral_car_corners_near_its_grip_and_rolls_on_its_springs(reference):
    found = metrics(reference)
    assert 0.88 < found["skidpad.lateral_g"] < 1
    assert found["skidpad.understeer_deg_per_g"] == approx(0, abs=0.3)
    # The springs hold the side force's moment, and the weight's as it leans over the hubs.
    expected = np.degrees(1200 * G * 0.5 / (30_000 * 1.5**2 - 1200 * G * (0.5 - 0.3)))
    assert found["skidpad.roll_deg_per_g"] == approx(expected, rel=0.02)


def test_understeer_is_the_difference_of_the_axles_compliance(reference):
    car = set_dials(reference, {"tire.grip_scale.rear": 1.25})
    # The slope of the tire's parabola, in the middle of the range that is read.
    turning = 0.375 * 1.125
    front, rear = (
        np.degrees(np.tan(np.radians(8))) / (2 * grip * np.sqrt(1 - turning / grip))
        for grip in (1, 1.25)
    )
    assert metrics(car)["skidpad.understeer_deg_per_g"] == approx(front - rear, abs=0.3)


@pytest.mark.parametrize("name", CLASSES)
def test_more_grip_always_gives_more_lateral_g(name):
    car = diffcar.load_car(name)
    cars = [scaled(car, "tire.grip_scale", grip) for grip in np.linspace(0.5, 1.05, 8)]
    assert np.all(np.diff([metrics(car)["skidpad.lateral_g"] for car in cars]) > 0)


def test_slow_steering_sets_the_rise_time(reference):
    quick_tires = {"tire.lateral.peak_slip_deg": 2, "tire.relaxation_m": 0}
    car = set_dials(reference, quick_tires | {"steering.input_rate_per_s": 3})
    found = metrics(car, step_steer=StepSteer(speed_kmh=40))
    # The center of mass is 1.3 m ahead of the rear axle, so it feels the turn that much sooner.
    lead_s = 1.3 / (40 / 3.6)
    assert found["step_steer.rise_s"] == approx(np.log(10 * (1 - 3 * lead_s)) / 3, rel=0.06)
    assert found["step_steer.overshoot_pct"] == 0


def test_the_front_drive_jturn_is_lock_handbrake_and_throttle():
    car = diffcar.load_car("hatch")
    found = metrics(car, jturn=JTurn(speed_kmh=85))
    trace = drive(car, 6, start=at(85 / 3.6), steer=1, handbrake=1, throttle=0.6)
    time_s = crossing(trace, "yaw_deg", 180)
    assert found["jturn.time_s"] == approx(time_s, rel=0.01)
    yaw_rate = np.interp(time_s, trace["time_s"], trace["yaw_rate_deg_per_s"])
    assert found["jturn.yaw_rate_deg_per_s"] == approx(yaw_rate, rel=0.03)


def test_an_assist_setting_overrides_the_cars_level(reference):
    car = set_dials(reference, {"brakes.torque_nm": 20_000})
    with_abs = metrics(set_dials(car, {"assists.level": "sport"}))["brake.distance_m"]
    assert metrics(car, brake=Brake(assist="sport"))["brake.distance_m"] == approx(with_abs)
    assert metrics(car)["brake.distance_m"] > 1.15 * with_abs


def test_binary_input_changes_only_what_needs_part_of_an_input(reference):
    taps = metrics(reference, brake=Brake(input="binary"), skidpad=Skidpad(input="binary"))
    smooth = metrics(reference)
    assert taps["brake.distance_m"] == approx(smooth["brake.distance_m"], rel=1e-3)
    assert taps["skidpad.lateral_g"] != approx(smooth["skidpad.lateral_g"], rel=1e-3)


@pytest.mark.parametrize(
    ("changes", "maneuver", "reason"),
    [
        ({"engine.peak_torque_nm": 15}, "launch", "did not reach 100 km/h"),
        ({"brakes.torque_nm": 10}, "brake", "did not stop"),
        ({"chassis.com_height_m": 1.2}, "skidpad", "rolled over"),
        ({"steering.lock_deg": 2, "steering.fast_lock_deg": 1}, "skidpad", "could not hold"),
        ({"steering.lock_deg": 0, "steering.fast_lock_deg": 0}, "jturn", "did not turn 180°"),
    ],
)
def test_an_unfinished_run_says_why_and_has_no_value(reference, changes, maneuver, reason):
    found = verdict(set_dials(reference, changes))
    assert reason in found.unfinished[maneuver]
    assert {v for k, v in found.metrics.items() if k.startswith(maneuver)} == {None}


@pytest.mark.slow
def test_measure_under_vmap_matches_each_car_alone():
    hatch = diffcar.load_car("hatch")
    cars = [hatch, scaled(hatch, "brakes.torque_nm", 1.5), scaled(hatch, "brakes.torque_nm", 0)]
    each = hasty_jit(jax.vmap(lambda car: diffcar.measure(car, ["brake", "figure8"])))
    many = each(diffcar.stack_cars(cars))
    assert many["brake.finished"].tolist() == [True, True, False]
    assert np.isfinite(many["brake.distance_m"]).all()
    alone = [metrics(car)["brake.distance_m"] for car in cars[:2]]
    assert many["brake.distance_m"][:2] == approx(alone, rel=1e-4)
    eight = metrics(hatch, figure8=Figure8())["figure8.lateral_g"]
    assert many["figure8.lateral_g"][0] == approx(eight, rel=1e-3)


@pytest.mark.parametrize(
    ("selection", "words"),
    [(["lanch"], "Did you mean launch"), (["launch", Launch()], "twice"), ([], "no maneuver")],
)
def test_measure_refuses_a_bad_selection(reference, selection, words):
    with pytest.raises(InputError, match=words):
        diffcar.measure(reference, selection)
