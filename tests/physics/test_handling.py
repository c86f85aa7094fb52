"""Whether the cars handle like cars: balance, steering, stability, and the metrics of those."""

import numpy as np
import pytest
from pytest import approx

from diffcar import World, get_dial, load_car, set_dials
from diffcar.maneuvers import (
    Brake,
    BrakeInTurn,
    Catch,
    Drift,
    DriftExit,
    HandbrakeTurn,
    JTurn,
    LaneChange,
    Launch,
    Liftoff,
    PowerCorner,
    PowerOversteer,
    Skidpad,
    SpinRecovery,
    StepSteer,
    Tap,
    WindOn,
)
from harness.driving import KMH, G, at, drive, measured, reference_car, wheels
from validation import bicycle, stability

CARS = dict(stability.named_cars())
# The slip angle for each g on the reference tire, whose curve starts as a parabola to 8°.
COMPLIANCE_DEG_PER_G = np.degrees(np.tan(np.radians(8))) / 2
LOOSE = {"tire.cornering_stiffness_scale": [1.3, 0.7], "tire.grip_scale.rear": 0.85}


@pytest.mark.parametrize("name", CARS)
def test_it_understeers_and_is_stable_with_the_assists_off(name):
    cells, holds = stability.checked(name, CARS[name])
    assert holds, cells


def test_those_checks_see_a_loose_car():
    loose = set_dials(load_car("coupe-tuned"), LOOSE)
    assert stability.understeer(loose) < 0
    assert not stability.tapped(loose).holds()
    assert measured(loose, Tap())["sideslip_deg"] is None


@pytest.mark.parametrize("level", ["casual", "sim"])
def test_a_tap_at_216_turns_the_coupe_a_little_and_it_goes_straight_again(level):
    car = set_dials(load_car("coupe-tuned"), {"assists.level": level})
    trace = drive(car, 8, None, at(216 * KMH), throttle=0.7, steer=lambda t: (t >= 0.5) & (t < 0.7))
    assert 1 < np.abs(trace["yaw_deg"]).max() < 25
    assert np.abs(trace["yaw_rate_deg_per_s"][trace["time_s"] > 3.5]).max() < 1


def test_the_tap_is_what_a_player_gets():
    played, found = stability.tapped(CARS["hatch-tuned"]), measured(CARS["hatch-tuned"], Tap())
    assert list(found.values()) == approx(
        [played.sideslip_deg, played.heading_deg, played.calm_s], rel=0.05
    )


def test_the_tap_sees_a_spin_that_a_wing_hides_near_top_speed():
    changes = {"tire.grip_scale.rear": 0.8, "chassis.downforce_area_m2.rear": 3}
    car = set_dials(load_car("coupe"), changes | {"steering.fast_lock_deg": 17})
    assert stability.tapped(car).holds()
    assert stability.tapped(car, 100 * KMH).sideslip_deg > 45
    assert measured(car, Tap())["sideslip_deg"] is None


def test_the_tuned_coupe_can_change_lanes_by_taps():
    assert measured(load_car("coupe-tuned"), LaneChange())["settle_s"] is not None


@pytest.mark.parametrize("name", ["hatch", "hatch-tuned", "pickup-tuned"])
def test_understeer_is_the_same_on_any_circle(name):
    tight, wide = (measured(load_car(name), Skidpad(radius_m=r)) for r in (20, 100))
    assert tight["understeer_deg_per_g"] == approx(wide["understeer_deg_per_g"], abs=0.3)


@pytest.mark.parametrize("scales", [(0.6, 1.2), (1, 1), (1.2, 0.9)])
def test_understeer_is_the_difference_of_the_axles_slip(scales):
    car = reference_car({"tire.cornering_stiffness_scale": scales, "chassis.com_height_m": 0.1})
    # A parabola gives a share g of the grip at 1 - sqrt(1 - g) of its peak's slip.
    slip = 2 * COMPLIANCE_DEG_PER_G * (np.sqrt(0.9) - np.sqrt(0.6)) / 0.3
    found = measured(car, Skidpad(radius_m=60))["understeer_deg_per_g"]
    assert found == approx(slip * (1 / scales[0] - 1 / scales[1]), abs=0.1)


def test_stiffness_changes_the_balance_and_not_the_grip():
    def most_g(scale):
        car = reference_car({"tire.cornering_stiffness_scale": scale, "chassis.com_height_m": 0.1})
        return measured(car, Skidpad(radius_m=60))["lateral_g"]

    assert most_g([0.8, 0.8]) == approx(most_g([1.6, 1.6]), rel=0.03)


def test_stiffness_that_falls_with_load_makes_the_heavier_axle_slip_more():
    def understeer(sensitivity):
        changes = {"chassis.front_weight_share": 0.6, "chassis.com_height_m": 0.1}
        car = reference_car(changes | {"tire.stiffness_load_sensitivity": sensitivity})
        return measured(car, Skidpad(radius_m=60))["understeer_deg_per_g"]

    slip = 2 * COMPLIANCE_DEG_PER_G * (np.sqrt(0.9) - np.sqrt(0.6)) / 0.3
    # The wheels carry 1.2 and 0.8 quarters of the weight.
    assert understeer(0.5) - understeer(0) == approx(slip * 0.5 * 0.4, rel=0.1)


@pytest.mark.parametrize("kmh", bicycle.SPEEDS_KMH)
def test_a_step_is_answered_as_by_the_bicycle_model(kmh):
    cells, holds = bicycle.compared(kmh)
    assert holds, cells


def coasted_m(car, steer):
    trace = drive(car, 40, None, at(10 * KMH), steer=steer, selector="N")
    return trace["speed_m_per_s"].sum() / 50


def test_at_full_lock_the_front_tires_do_not_fight(reference):
    parallel = set_dials(reference, {"steering.ackermann_share": 0})
    assert coasted_m(reference, 0) == approx(34, abs=1)
    assert coasted_m(parallel, 1) < 15 < 27 < coasted_m(reference, 1)


@pytest.mark.parametrize("rear_share", [0, -0.3])
def test_with_ackermann_no_tire_slips_at_a_crawl(rear_share):
    car = reference_car({"steering.rear_share": rear_share})
    trace = drive(car, 3, None, at(1.5), steer=1.0, selector="N")
    assert np.abs(wheels(trace, "slip_angle_{}_deg")[:, -1]).max() < 0.3


def turned(car, steer, kmh=60):
    trace = drive(car, 3, None, at(kmh * KMH), steer=steer, selector="N")
    return trace["steering_torque_nm"][-1], trace["lateral_g"][-1]


def test_the_steering_wheel_pulls_to_the_center_by_its_dial():
    car = reference_car({"steering.torque_nm_per_g": 10})
    for steer in (0.01, -0.01):
        torque, lateral_g = turned(car, steer)
        assert torque == approx(-10 * lateral_g, rel=0.03)
    assert turned(car, 0.0)[0] == approx(0, abs=1e-3)


def test_the_steering_wheel_goes_light_as_the_front_slides():
    car = reference_car({"tire.grip_scale.rear": 1.5, "steering.caster_share": 0.25})
    (firm, _), (light, lateral_g) = turned(car, 0.25), turned(car, 1.0, kmh=70)
    assert light == approx(-0.25 * 12 * lateral_g, rel=0.15)
    assert abs(light) < 0.8 * abs(firm)


def stopped_m(car, friction, **inputs):
    trace = drive(car, 40, World(friction=friction), at(100 * KMH), **inputs)
    return trace["x_m"].max()


@pytest.mark.parametrize(
    ("name", "friction"), [("hatch-tuned", 0.1), ("coupe-tuned", 0.3), ("pickup-tuned", 0.2)]
)
def test_reverse_is_no_better_a_brake_than_the_brakes(name, friction):
    car = load_car(name)
    braked = stopped_m(car, friction, brake=1.0)
    assert stopped_m(car, friction, throttle=1.0, selector="R") >= braked
    arcade = set_dials(car, {"arcade.recovery_grip_scale": "off"})
    assert stopped_m(arcade, friction, throttle=1.0, selector="R") < braked / 2


def test_stability_needs_grip_too():
    def yaw_rate_kept(changes):
        car = reference_car({"assists.level": "casual"} | changes)
        ice = {f"grip_{wheel}": lambda t: t < 0.8 for wheel in ("fl", "fr", "rl", "rr")}
        trace = drive(car, 2, None, at(20), steer=1.0, handbrake=lambda t: t < 0.8, **ice)
        return trace["yaw_rate_deg_per_s"][-1] / trace["yaw_rate_deg_per_s"][39]

    assert yaw_rate_kept({}) == approx(1, abs=0.03)
    assert yaw_rate_kept({"arcade.stability_grip_scale": "off"}) < 0.5


def test_dive_and_squat_are_those_of_the_springs(reference):
    # The load that moves between the axles, on two springs at each.
    moved_n = 1200 * G * 0.5 / 2.6
    pitch_deg = np.degrees(2 * moved_n / (2 * 30_000) / 2.6)
    assert measured(reference, Brake())["dive_deg_per_g"] == approx(pitch_deg, rel=0.1)
    assert measured(reference, Launch())["squat_deg_per_g"] == approx(pitch_deg, rel=0.1)


def test_brakes_that_lock_the_rear_first_bring_the_tail_round():
    car, hard = load_car("hatch-tuned"), BrakeInTurn(brake_g=0.6)
    assert measured(car, hard)["sideslip_deg"] < 8
    assert measured(set_dials(car, {"brakes.front_share": 0.3}), hard)["sideslip_deg"] is None


def test_power_turns_rear_drive_in_and_front_drive_out():
    # With an open differential, only the inner wheel would spin.
    strong = {"engine.peak_torque_nm": 400, "differential.lock_share": 0.5}
    rear, front = (
        measured(
            reference_car({"gearbox.layout": layout} | strong),
            PowerOversteer(),
        )
        for layout in ("rwd", "fwd")
    )
    assert front["yaw_rate_ratio"] < 1 < rear["yaw_rate_ratio"]
    assert front["sideslip_deg"] < 10 < 20 < rear["sideslip_deg"]


def test_only_driven_rear_wheels_hold_a_drift():
    strong = {"engine.peak_torque_nm": 400, "differential.lock_share.rear": 0.6}
    rear, front = (
        measured(reference_car(strong | {"gearbox.layout": layout}), Drift())
        for layout in ("rwd", "fwd")
    )
    assert rear["held_s"] == approx(6, abs=0.05)
    assert rear["slip_deg"] == approx(30, abs=8)
    assert front["held_s"] < 3


@pytest.mark.parametrize(
    "maneuver", [JTurn(), HandbrakeTurn(), Catch(), Drift(), DriftExit(), SpinRecovery()],
    ids=lambda maneuver: maneuver.kind,
)  # fmt: skip
def test_a_run_about_a_slide_has_not_finished_without_one(maneuver):
    car = load_car("hatch")
    assert None not in measured(car, maneuver).values()
    found = measured(set_dials(car, {"brakes.handbrake_nm": 0}), maneuver)
    assert set(found.values()) == {None}


@pytest.mark.parametrize(
    "maneuver",
    [StepSteer(), Tap(), BrakeInTurn(), PowerOversteer(), WindOn(), PowerCorner(), Liftoff()],
    ids=lambda maneuver: maneuver.kind,
)  # fmt: skip
def test_a_run_about_a_turn_has_not_finished_without_one(maneuver):
    car = set_dials(load_car("hatch"), {"steering.lock_deg": 0, "steering.fast_lock_deg": 0})
    assert set(measured(car, maneuver).values()) == {None}


def test_braking_in_a_turn_has_not_finished_without_brakes():
    car = load_car("hatch")
    weak = set_dials(car, {"brakes.torque_nm": get_dial(car, "brakes.torque_nm") / 10})
    assert set(measured(weak, BrakeInTurn()).values()) == {None}
