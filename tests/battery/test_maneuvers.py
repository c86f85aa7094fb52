"""The rest of the battery, against closed forms, plain rollouts and what physics orders."""

import numpy as np
import pytest
from pytest import approx

import diffcar
from diffcar import World, load_car, set_dials
from diffcar import maneuvers as m
from harness.driving import KMH, G, at, drive, measured, scaled, verdict
from harness.sampling import FLEET


def when(trace, signal, level, read="time_s"):
    return np.interp(level, np.maximum.accumulate(trace[signal]), trace[read])


def each(car, path, values, maneuver, metric):
    return [measured(set_dials(car, {path: value}), maneuver)[metric] for value in values]


def test_a_drop_overshoots_as_a_damped_spring_does(reference):
    for damping in (1500, 2500):
        both = dict.fromkeys(("suspension.bump_ns_per_m", "suspension.rebound_ns_per_m"), damping)
        found = measured(set_dials(reference, both), m.Drop(height_m=0.05))
        ratio = damping / (2 * np.sqrt(30_000 * 300))
        overshoot = 100 * np.exp(-np.pi * ratio / np.sqrt(1 - ratio**2))
        assert found["overshoot_pct"] == approx(overshoot, rel=0.1)
        # It is last out of 5% within half a swing of its envelope.
        assert found["settle_s"] == approx(np.log(20) / (ratio * 10), abs=np.pi / 10)


def test_a_washboard_shakes_the_body_by_its_springs_transmissibility(reference):
    # With a ridge to each wheelbase, both axles rise together.
    found = measured(reference, m.Washboard(height_m=0.01, spacing_m=2.6, speed_kmh=20))
    rate = 2 * np.pi * 20 * KMH / 2.6
    strut = 30_000 + 2500j * rate
    heave = 0.005 * rate**2 * abs(strut / (strut - 300 * rate**2)) / np.sqrt(2) / G
    assert found["heave_rms_g"] == approx(heave, rel=0.1)
    assert found["contact_loss_pct"] == 0


def test_wheels_leave_ridges_that_are_higher_than_the_springs_sag(reference):
    stiff = set_dials(reference, {"suspension.spring_n_per_m": 100_000})
    low, high = (measured(stiff, m.Washboard(height_m=height)) for height in (0.01, 0.1))
    assert low["contact_loss_pct"] == 0
    assert high["contact_loss_pct"] > 20


def test_a_jump_flies_as_a_stone_does(reference):
    found = measured(reference, m.Jump(speed_kmh=80, angle_deg=12, rise_m=1.5))
    up = 80 * KMH * np.sin(np.radians(12))
    flight_s = (up + np.sqrt(up**2 + 2 * G * 1.5)) / G
    # The rear wheels leave half a wheelbase after the center does.
    assert found["airtime_s"] == approx(flight_s - 1.3 / (80 * KMH), rel=0.08)
    assert found["peak_load"] > 2
    assert found["flips"] == 0


@pytest.mark.parametrize("name", ["hatch", "coupe", "pickup", "offroader"])
def test_the_hills_grade_divides_climbing_from_not(name):
    car = load_car(name)
    grade = measured(car, m.Hill())["grade_pct"]
    climbs, fails = (
        drive(car, 4, World(grade_pct=share * grade), throttle=1)["x_m"][-1] for share in (0.9, 1.1)
    )
    assert climbs > 0.3
    assert fails < 0.1


def test_a_car_parks_if_its_handbrake_holds_the_slope(reference):
    needed_nm = 1200 * G * np.sin(np.arctan(0.2)) * 0.3 / 2  # on each rear wheel
    strong, weak = (
        set_dials(reference, {"brakes.handbrake_nm": x * needed_nm}) for x in (1.2, 0.7)
    )
    assert measured(strong, m.Park())["creep_m"] < 0.002
    assert verdict(weak, park=m.Park()).unfinished["park"] == "rolled away"


def test_the_drag_strip_times_a_quarter_mile():
    car = load_car("coupe")
    found, trace = measured(car, m.DragStrip()), drive(car, 18, throttle=1)
    end_m = 0.3 + 1609.344 / 4
    assert found["time_s"] == approx(when(trace, "x_m", end_m) - when(trace, "x_m", 0.3), abs=0.01)
    trap = when(trace, "x_m", end_m, "speed_m_per_s") / KMH
    assert found["trap_speed_kmh"] == approx(trap, rel=1e-3)


def test_the_figure_eight_runs_at_three_quarters_of_the_skidpad(reference):
    limit = measured(reference, m.Skidpad())["lateral_g"]
    assert measured(reference, m.Figure8())["lateral_g"] == approx(0.75 * limit, rel=0.07)


@pytest.mark.parametrize("name", FLEET)
def test_more_grip_always_gives_a_faster_slalom(name):
    car = load_car(f"{name}-tuned")
    cars = [scaled(car, "tire.grip_scale", grip) for grip in np.linspace(0.6, 1.1, 6)]
    assert np.all(np.diff([measured(car, m.Slalom())["speed_kmh"] for car in cars]) > 0)


def test_the_slalom_is_about_as_fast_as_a_sine_at_the_tires_grip(reference):
    for spacing in (18, 30):
        # The path swings by half the car's width, a cone's radius and the pilot's 0.2 m to spare.
        speed = np.sqrt(G / 1.2) * spacing / np.pi / KMH
        found = measured(reference, m.Slalom(spacing_m=spacing))
        assert found == {"speed_kmh": approx(speed, rel=0.12), "strikes": 0}


def test_a_car_that_cannot_steer_strikes_cones(reference):
    car = set_dials(reference, {"steering.lock_deg": 1, "steering.fast_lock_deg": 1})
    assert measured(car, m.Slalom())["strikes"] >= 4


def test_three_handbrake_turns_at_one_speed_are_one_turn():
    car = load_car("hatch")
    found = measured(car, m.HandbrakeTurn(slow_kmh=85, middle_kmh=85, fast_kmh=85))
    trace = drive(car, 4, start=at(85 * KMH), steer=1, handbrake=1, throttle=0.6)
    assert found["exit_kmh"] == approx(when(trace, "yaw_deg", 90, "speed_m_per_s") / KMH, rel=0.02)
    assert found["spread_deg"] == 0
    assert measured(car, m.HandbrakeTurn())["spread_deg"] > 1


def test_the_power_corner_is_full_lock_and_then_the_other():
    car = load_car("hatch")
    trace = drive(car, 4, start=at(30 * KMH), throttle=1, steer=lambda t: np.where(t < 2, 1, -1))
    after = trace["time_s"] > 2
    stops = np.interp(0, -trace["yaw_rate_deg_per_s"][after][:25], trace["time_s"][after][:25])
    assert measured(car, m.PowerCorner())["recover_s"] == approx(stops - 2, abs=0.01)


def test_more_power_spins_the_wheels_more_in_that_corner(reference):
    # In first gear, 40 N·m asks each tire for a third of its static load: no spin.
    torques = (40, 250)
    weak, strong = each(
        reference, "engine.peak_torque_nm", torques, m.PowerCorner(), "peak_slip_ratio"
    )
    assert strong is None or strong > 2 * weak


def test_a_rack_that_centers_slowly_turns_on_after_a_liftoff():
    car, rates = load_car("hatch"), (2, 4, 16)
    turned = each(car, "steering.centering_rate_per_s", rates, m.Liftoff(), "overshoot_deg")
    assert turned == sorted(turned, reverse=True)
    assert turned[0] > 1.3 * turned[-1]


def test_a_lane_change_follows_the_pilots_spring_and_damper():
    # Its path has a damping ratio of 0.68, so it overshoots by 5% of the lane.
    found = measured(load_car("coupe-tuned"), m.LaneChange(input="analog", speed_kmh=50))
    assert found["overshoot_m"] == approx(0.054 * 3.5, abs=0.15)
    # No sooner than its first, hardest pull would get there, and no later than its envelope.
    assert np.sqrt(2 * 3.2 / (1.2 * 3.5)) < found["settle_s"] < np.log(3.5 / 0.3) / (1.5 / 2)


@pytest.mark.parametrize(
    ("maneuver", "metric"), [(m.Catch(), "rotation_deg"), (m.DriftExit(), "peak_slip_deg")]
)
def test_more_rear_grip_tames_a_slide(maneuver, metric):
    loose, planted = each(load_car("coupe"), "tire.grip_scale.rear", (1.0, 1.3), maneuver, metric)
    assert planted < loose


def test_the_spin_assist_shortens_the_slide_backward():
    path = "assists.spin_recovery_m_per_s2"
    off, on = each(load_car("coupe"), path, (0, 8), m.SpinRecovery(speed_kmh=70), "rollback_m")
    assert off > 1
    assert on < 0.8 * off


def test_a_wall_takes_the_speed_that_goes_into_it():
    car = load_car("coupe")
    shallow, steep, square = (measured(car, m.Wall(angle_deg=angle)) for angle in (10, 45, 90))
    assert 1 > shallow["retention"] > steep["retention"] > square["retention"]
    assert steep["retention"] < np.cos(np.radians(45)) + 0.1
    assert square["yaw_deg"] == approx(0, abs=1)


def test_a_course_at_a_crawl_takes_its_length_over_the_speed(reference):
    found = measured(reference, m.Course(speed_kmh=18))
    oval_m = 2 * 50 + 2 * np.pi * 20
    assert found["time_s"] == approx(oval_m / 5 + 0.7, rel=0.02)
    assert (found["contact_loss_pct"], found["flips"]) == (0, 0)
    quick = [measured(reference, m.Course(), World(friction=x))["time_s"] for x in (0.6, 1)]
    assert quick[1] < quick[0] < found["time_s"]


def test_a_course_needs_a_line():
    with pytest.raises(diffcar.InputError, match="no line"):
        m.Course(track=diffcar.terrain.Track())
