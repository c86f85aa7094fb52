"""The rest of the battery, against closed forms, plain rollouts and what physics orders."""

import numpy as np
import pytest
from pytest import approx
from scipy.integrate import cumulative_trapezoid

import diffcar
from diffcar import World, load_car, set_dials
from diffcar import maneuvers as m
from harness.driving import KMH, G, at, drive, measured, scaled, verdict, wheels
from harness.sampling import FLEET

# With these, the car goes where its wheels point, with next to no delay.
QUICK_TIRES = {"tire.lateral.peak_slip_deg": 2, "tire.relaxation_m": 0}


def when(trace, signal, level, read="time_s"):
    return np.interp(level, np.maximum.accumulate(trace[signal]), trace[read])


def each(car, path, values, maneuver, metric):
    return [measured(set_dials(car, {path: value}), maneuver)[metric] for value in values]


def fade(time_s, length_s=0.1):
    share = np.clip(time_s / length_s, 0, 1)
    return share**2 * (3 - 2 * share)


def released_at(car, kmh, turn_deg, **inputs):
    """A plain rollout, and its release. Each input is a function of the time since the release."""
    held = {name: script(-1) for name, script in inputs.items()}
    release_s = when(drive(car, 4, start=at(kmh * KMH), **held), "yaw_deg", turn_deg)
    timed = {
        name: lambda t, script=script: script(t - release_s) for name, script in inputs.items()
    }
    return drive(car, 8, start=at(kmh * KMH), **timed), release_s


def last_over(trace, signal, level):
    return trace["time_s"][signal > level][-1]


def test_a_drop_overshoots_as_a_damped_spring_does(reference):
    for damping in (1500, 2500):
        both = dict.fromkeys(("suspension.bump_ns_per_m", "suspension.rebound_ns_per_m"), damping)
        found = measured(set_dials(reference, both), m.Drop(height_m=0.05))
        ratio = damping / (2 * np.sqrt(30_000 * 300))
        overshoot = 100 * np.exp(-np.pi * ratio / np.sqrt(1 - ratio**2))
        assert found["overshoot_pct"] == approx(overshoot, rel=0.1)
        # It is last out of 5% within half a swing of its envelope.
        assert found["settle_s"] == approx(np.log(20) / (ratio * 10), abs=np.pi / 10)


@pytest.mark.slow
def test_a_washboard_shakes_the_body_by_its_springs_transmissibility(reference):
    # With a ridge to each wheelbase, both axles rise together.
    found = measured(reference, m.Washboard(height_m=0.01, spacing_m=2.6, speed_kmh=20))
    rate = 2 * np.pi * 20 * KMH / 2.6
    strut = 30_000 + 2500j * rate
    heave = 0.005 * rate**2 * abs(strut / (strut - 300 * rate**2)) / np.sqrt(2) / G
    assert found["heave_rms_g"] == approx(heave, rel=0.1)
    assert found["contact_loss_pct"] == 0


@pytest.mark.slow
def test_wheels_leave_ridges_that_are_higher_than_the_springs_sag(reference):
    stiff = set_dials(reference, {"suspension.spring_n_per_m": 100_000})
    low, high = (measured(stiff, m.Washboard(height_m=height)) for height in (0.01, 0.1))
    assert low["contact_loss_pct"] == 0
    assert high["contact_loss_pct"] > 20
    ridges = World(terrain=m.Washboard(height_m=0.1).terrain())
    trace = drive(stiff, 3, ridges, at(54 * KMH) | {"position_m": (-6, 0, 0)}, throttle=0.25)
    along = trace["x_m"] + np.array([[1.3], [1.3], [-1.3], [-1.3]])
    loose = (wheels(trace, "gap_{}_m") > 0)[(along > 0) & (along < 30)]
    # This counts whole ticks, and the metric counts shares of them and fades at the ends.
    assert high["contact_loss_pct"] == approx(100 * loose.mean(), abs=1)


def test_a_jump_flies_as_a_stone_does(reference):
    found = measured(reference, m.Jump(speed_kmh=80, angle_deg=12, rise_m=1.5))
    up = 80 * KMH * np.sin(np.radians(12))
    flight_s = (up + np.sqrt(up**2 + 2 * G * 1.5)) / G
    # The rear wheels leave half a wheelbase after the center does.
    assert found["airtime_s"] == approx(flight_s - 1.3 / (80 * KMH), rel=0.08)
    assert found["peak_load"] > 2
    assert found["flips"] == 0


def test_a_jump_reads_its_landing_from_the_trace(reference):
    found, ramp = measured(reference, m.Jump()), World(terrain=m.Jump().terrain())
    trace = drive(reference, 4, ramp, at(65 * KMH) | {"position_m": (-5, 0, 0)}, throttle=0.2)
    gaps = wheels(trace, "gap_{}_m")
    landing = np.flatnonzero(gaps.min(axis=0) > 0)[-1]
    load = wheels(trace, "load_{}_n").sum(axis=0)[landing:].max() / (1200 * G)
    moving_s = last_over(trace, np.abs(gaps - gaps[:, -1:]).max(axis=0), 0.02)
    # The metrics fall between two ticks, and this throttle only nearly holds the speed.
    assert found["landing_pitch_deg"] == approx(abs(trace["pitch_deg"][landing]), abs=0.3)
    assert found["peak_load"] == approx(load, rel=0.01)
    assert found["settle_s"] == approx(moving_s - trace["time_s"][landing], abs=0.02)


@pytest.mark.parametrize("name", ["hatch", "coupe", "pickup", "offroader"])
def test_the_hills_grade_divides_climbing_from_not(name):
    car = load_car(name)
    grade = measured(car, m.Hill())["grade_pct"]
    climbs, fails = (
        drive(car, 4, World(grade_pct=share * grade), throttle=1)["x_m"][-1] for share in (0.9, 1.1)
    )
    assert climbs > 0.3
    assert fails < 0.1


def test_full_throttle_holds_a_car_on_half_the_hills_grade(reference):
    found = measured(reference, m.Hill())
    x = drive(reference, 1, World(grade_pct=found["grade_pct"] / 2), throttle=1)["x_m"]
    assert x.min() >= 0
    assert found["rollback_m"] == 0


def test_a_car_parks_if_its_handbrake_holds_the_slope(reference):
    needed_nm = 1200 * G * np.sin(np.arctan(0.2)) * 0.3 / 2  # on each rear wheel
    strong, weak = (
        set_dials(reference, {"brakes.handbrake_nm": x * needed_nm}) for x in (1.2, 0.7)
    )
    assert measured(strong, m.Park())["creep_m"] < 0.002
    assert verdict(weak, park=m.Park()).unfinished["park"] == "rolled away"


def test_a_car_with_no_friction_creeps_as_it_would_fall(reference):
    free = dict.fromkeys(("brakes.handbrake_nm", "tire.rolling_resistance", "engine.braking_nm"), 0)
    free["engine.inertia_kg_m2"] = 0.001
    # Its wheels' spin adds 44 kg.
    falling = G * 0.001 * 1200 / 1244
    creep = measured(set_dials(reference, free), m.Park(grade_pct=0.1))["creep_m"]
    assert creep == approx(falling * (60**2 - 2**2) / 2, rel=0.001)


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
    car = set_dials(reference, {"steering.lock_deg": 0, "steering.fast_lock_deg": 0})
    assert measured(car, m.Slalom())["strikes"] == 8


def test_three_handbrake_turns_at_one_speed_are_one_turn():
    car = load_car("hatch")
    found = measured(car, m.HandbrakeTurn(slow_kmh=85, middle_kmh=85, fast_kmh=85))
    trace = drive(car, 4, start=at(85 * KMH), steer=1, handbrake=1, throttle=0.6)
    assert found["exit_kmh"] == approx(when(trace, "yaw_deg", 90, "speed_m_per_s") / KMH, rel=0.02)
    assert found["spread_deg"] == 0
    assert measured(car, m.HandbrakeTurn())["spread_deg"] > 1


def test_the_spread_of_handbrake_turns_is_between_their_final_headings():
    def held(since_s):
        return 1 - fade(since_s, 0.2)

    car, headings = load_car("hatch"), []
    for kmh in (55, 85):
        inputs = {"steer": held, "handbrake": held, "throttle": lambda t: 0.6 * held(t)}
        trace, release_s = released_at(car, kmh, 90, **inputs)
        headings.append(np.interp(release_s + 2.5, trace["time_s"], trace["yaw_deg"]))
    found = measured(car, m.HandbrakeTurn(slow_kmh=55, middle_kmh=85, fast_kmh=55))
    assert found["spread_deg"] == approx(np.ptp(headings), rel=0.001)


def test_the_power_corner_is_full_lock_and_then_the_other():
    car = load_car("hatch")
    trace = drive(car, 4, start=at(30 * KMH), throttle=1, steer=lambda t: np.where(t < 2, 1, -1))
    after = trace["time_s"] > 2
    stops = np.interp(0, -trace["yaw_rate_deg_per_s"][after][:25], trace["time_s"][after][:25])
    assert measured(car, m.PowerCorner())["recover_s"] == approx(stops - 2, abs=0.01)


@pytest.mark.parametrize("torque_nm", [40, 140])
def test_the_power_corners_wheelspin_is_the_most_until_it_recovers(reference, torque_nm):
    car = set_dials(reference, {"engine.peak_torque_nm": torque_nm})
    found = measured(car, m.PowerCorner())
    trace = drive(car, 5, start=at(30 * KMH), throttle=1, steer=lambda t: np.where(t < 2, 1, -1))
    driven = wheels(trace, "slip_ratio_{}")[2:, trace["time_s"] <= 2 + found["recover_s"]]
    assert found["peak_slip_ratio"] == approx(driven.max(), rel=0.001)


def test_a_rack_that_centers_slowly_turns_on_after_a_liftoff():
    car, rates = load_car("hatch"), (2, 4, 16)
    turned = each(car, "steering.centering_rate_per_s", rates, m.Liftoff(), "overshoot_deg")
    assert turned == sorted(turned, reverse=True)
    assert turned[0] > 1.3 * turned[-1]


def test_after_a_liftoff_the_yaw_rate_dies_away_as_the_rack_centers(reference):
    rack = {"steering.lock_deg": 10, "steering.fast_lock_deg": 10, "engine.braking_nm": 0}
    rack |= {"steering.centering_rate_per_s": 1.5, "tire.rolling_resistance": 0}
    found = measured(set_dials(reference, QUICK_TIRES | rack), m.Liftoff(speed_kmh=30))
    yaw_rate = 30 * KMH * 5 / 2.6  # in °/s, at half of the lock
    assert found["settle_s"] == approx(np.log(yaw_rate / 2) / 1.5, rel=0.001)
    # Near its center the rack moves at the faster input rate, which cuts the decay's tail short.
    assert 0.94 < found["overshoot_deg"] / (yaw_rate / 1.5) < 1


def test_a_lane_change_follows_the_pilots_spring_and_damper():
    # Its path has a damping ratio of 0.68, so it overshoots by 5% of the lane.
    found = measured(load_car("coupe-tuned"), m.LaneChange(input="analog", speed_kmh=50))
    assert found["overshoot_m"] == approx(0.054 * 3.5, abs=0.15)
    # No sooner than its first, hardest pull would get there, and no later than its envelope.
    assert np.sqrt(2 * 3.2 / (1.2 * 3.5)) < found["settle_s"] < np.log(3.5 / 0.3) / (1.5 / 2)


def test_a_car_with_no_lag_changes_lane_as_that_spring_and_damper_alone(reference):
    car = set_dials(
        reference,
        QUICK_TIRES | {"steering.input_rate_per_s": 1000, "steering.centering_rate_per_s": 1000},
    )
    found = measured(car, m.LaneChange(input="analog", speed_kmh=120))
    # y'' = −1.5 y' − 1.2 y, from 3.5 m. The pilot chooses y'' anew every 0.2 s.
    path, speed, within_s = [3.5], 0.0, np.arange(1, 21) / 100
    for _ in range(40):
        pull = -1.5 * speed - 1.2 * path[-1]
        path += list(path[-1] + speed * within_s + pull * within_s**2 / 2)
        speed += 0.2 * pull
    settle_s = np.flatnonzero(np.abs(path) > 0.3)[-1] / 100
    # Even these tires take a moment to build their force.
    assert found["overshoot_m"] == approx(-min(path), abs=0.03)
    assert found["settle_s"] == approx(settle_s, abs=0.06)


def test_the_catch_is_a_slide_and_a_dab_of_opposite_lock():
    car = load_car("coupe")
    trace, release_s = released_at(
        car,
        60,
        30,
        steer=lambda t: (1 - 1.5 * fade(t)) * (1 - fade(t - 0.4)),
        handbrake=lambda t: 1 - fade(t),
    )
    calm_s = last_over(trace, np.abs(trace["yaw_rate_deg_per_s"]), 20)
    found = measured(car, m.Catch())
    assert found["time_s"] == approx(calm_s - release_s, abs=0.02)  # a tick
    assert found["rotation_deg"] == approx(trace["yaw_deg"].max() - 30, rel=0.001)


def test_the_drift_exit_lasts_until_the_rear_grips_again():
    car = load_car("coupe")
    trace, release_s = released_at(
        car,
        80,
        40,
        steer=lambda t: 0.7 * (1 - fade(t)),
        handbrake=lambda t: 1 - fade(t),
        throttle=fade,
    )
    slip = np.abs(wheels(trace, "slip_angle_{}_deg")[2:].mean(axis=0))
    grips_s = last_over(trace, slip, 8)
    kept = np.interp(grips_s, trace["time_s"], trace["speed_m_per_s"]) / (80 * KMH)
    found = measured(car, m.DriftExit())
    # A slip within 20% of the level counts in part.
    assert found["time_s"] == approx(grips_s - release_s, abs=0.05)
    assert [found["retention"], found["peak_slip_deg"]] == approx([kept, slip.max()], rel=0.001)


def test_the_spin_recovery_lasts_until_the_car_moves_forward():
    def held(since_s):
        return 1 - fade(since_s)

    car = load_car("coupe")
    trace, release_s = released_at(car, 70, 160, steer=held, handbrake=held, throttle=fade)
    forward = trace["forward_m_per_s"]
    backward_m = cumulative_trapezoid(np.maximum(-forward, 0), trace["time_s"], initial=0)
    rollback_m = backward_m[-1] - np.interp(release_s, trace["time_s"], backward_m)
    found = measured(car, m.SpinRecovery(speed_kmh=70))
    assert found["time_s"] == approx(last_over(trace, -forward, -0.5) - release_s, abs=0.02)
    assert found["rollback_m"] == approx(rollback_m, rel=0.001)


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


@pytest.mark.parametrize("kept", [0.6, 0.9])
def test_a_glance_keeps_its_dials_share_of_the_speed_and_turns_along_the_wall(reference, kept):
    car = set_dials(reference, {"collision.glance_retention": kept})
    found = measured(car, m.Wall(angle_deg=25))
    # After the hit, its tires scrub off a little more as it turns.
    assert kept - 0.03 < found["retention"] <= kept
    assert found["yaw_deg"] == approx(25, abs=1.5)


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
