"""Arcade dials, drift catch, spin recovery and air control. Each is inert while switched off."""

import equinox as eqx
import numpy as np
import pytest
from pytest import approx

from diffcar import World, get_dial, set_dials
from diffcar.base.safe_math import floats
from diffcar.base.vectors import Vec3
from harness.driving import KMH, G, at, drive, first, placed, reference_car, wheels

NO_ROLLING = {"tire.rolling_resistance": 0}
SPORT = {"assists.level": "sport"}
# A launch, a handbrake spin, a recovery, a stop and a reverse.
BUSY = {
    "throttle": lambda t: (t < 5) | ((t > 6.5) & (t < 9)) | (t > 12),
    "steer": lambda t: (t > 4.5) & (t < 6.5),
    "handbrake": lambda t: (t > 5) & (t < 6.5),
    "brake": lambda t: (t > 9) & (t < 12),
    "selector": lambda t: np.where(t > 12, -1, 1),
}


def same(one, other):
    return all(np.array_equal(one[name], other[name]) for name in ("x_m", "y_m", "z_m", "rpm"))


@pytest.mark.parametrize(
    ("off", "idle", "on"),
    [
        ({}, {"gearbox.direct_ratio": 3}, {"gearbox.mode": "direct"}),
        ({}, {"pedals.changeover_s": 1, "pedals.stopped_m_per_s": 3}, {"pedals.mapping": 1}),
        (
            {},
            {"governor.fade_kmh": 40, "governor.top_speed_kmh": 300},
            {"governor.top_speed_kmh": 60},
        ),
        ({}, {"tire.grip_budget": 5}, {"tire.grip_budget": 0.5}),
        ({}, {"arcade.launch_boost_gone_kmh": 100}, {"arcade.launch_boost": 0.5}),
        ({}, {"arcade.drift_assist_onset_deg": 1}, {"arcade.drift_assist_strength": 1}),
        ({}, {"profile.grip_scale": 2, "profile.brake_assist_m_per_s2": 9}, {"arcade.blend": 0.1}),
        ({}, {"assists.drift_catch_s": 2, "assists.spin_recovery_m_per_s2": 20}, SPORT),
        (
            SPORT | {"assists.drift_catch_strength": 0},
            {"assists.drift_catch_onset_deg": 1},
            {"assists.drift_catch_strength": 1},
        ),
        ({}, {"air.leveling_strength": 9, "air.max_spin_deg_per_s": 10}, {"chassis.mass_kg": 1201}),
        (
            {},
            {"collision.restitution": 0.9, "chassis.clearance_m": 0.4},
            {"chassis.clearance_m": 0.01},
        ),
    ],
)
def test_a_system_that_is_off_or_idle_changes_no_bit(off, idle, on):
    usual = drive(reference_car(off), 14, **BUSY)
    assert same(usual, drive(reference_car(off | idle), 14, **BUSY))
    assert not same(usual, drive(reference_car(off | idle | on), 14, **BUSY))


def test_an_automatic_ignores_shift_requests(reference):
    presses = {"shift_up": lambda t: t % 1 < 0.5, "shift_down": lambda t: t % 0.7 < 0.1}
    assert same(drive(reference, 14, **BUSY), drive(reference, 14, **BUSY, **presses))


def test_stiction_changes_no_bit_above_its_speed(reference):
    inputs = {"start": at(20), "brake": 0.3, "steer": 0.2}
    without = reference_car({"tire.stiction_m_per_s": 0})
    assert same(drive(reference, 2, **inputs), drive(without, 2, **inputs))


@pytest.mark.parametrize(("kmh", "boost"), [(0, 1.5), (27, 1.25), (60, 1)])
def test_launch_boost_multiplies_drive_and_fades_with_speed(kmh, boost):
    plain, boosted = (
        drive(reference_car(NO_ROLLING | more), 0.2, start=at(kmh * KMH), throttle=0.2)
        for more in ({"engine.braking_nm": 0}, {"engine.braking_nm": 0, "arcade.launch_boost": 1.5})
    )
    assert boosted["longitudinal_g"][-1] / plain["longitudinal_g"][-1] == approx(boost, rel=0.02)


def test_brake_assist_adds_its_deceleration_and_never_reverses_the_car():
    car = reference_car({"arcade.brake_assist_m_per_s2": 40})
    trace = drive(car, 2, World(friction=0), at(10), brake=0.5)
    assert trace["longitudinal_g"][5] * G == approx(-20, rel=0.01)
    assert trace["x_m"][-1] == approx(10**2 / 40 - 0.1, abs=0.01)
    assert drive(car, 2, start=at(10), brake=1)["forward_m_per_s"].min() > -1e-3
    flying = drive(car, 0.5, start={"speed_m_per_s": 10, "position_m": (0, 0, 5)}, brake=1)
    assert flying["forward_m_per_s"] == approx(10)


def test_the_handbrake_scales_act_on_the_rear_tires_one_axis_each():
    scales = {"arcade.handbrake_longitudinal_scale": 0.5, "arcade.handbrake_lateral_scale": 0.25}
    state = eqx.tree_at(
        lambda s: s.body.velocity_m_per_s.y, placed(reference_car(), World(), **at(20)), floats(10)
    )
    plain, scaled = (
        drive(reference_car(changes), 0.2, start=state, handbrake=1) for changes in ({}, scales)
    )
    for column, share in (("tire_forward_{}_n", 0.5), ("tire_left_{}_n", 0.25)):
        used = [wheels(t, column)[:, 4] / wheels(t, "load_{}_n")[:, 4] for t in (plain, scaled)]
        assert (used[1] / used[0])[2:] == approx(share, rel=0.05)
    assert (used[1] / used[0])[:2] == approx(1, rel=0.02)


def test_the_slip_cap_keeps_the_wheels_turning_and_still_parks():
    car = reference_car({"arcade.handbrake_slip_cap": 0.6})
    assert drive(car, 1, start=at(20), handbrake=1)["slip_ratio_rl"][-1] == approx(-0.6, abs=1e-3)
    assert np.abs(drive(car, 10, World(grade_pct=20), handbrake=1)["x_m"]).max() < 0.01


def test_drift_assist_steers_into_a_slide_and_saves_it():
    flick = {"start": at(25), "steer": lambda t: t < 0.3, "handbrake": lambda t: t < 0.3}
    plain = drive(reference_car(), 4, **flick)
    helped = drive(reference_car({"arcade.drift_assist_strength": 1.5}), 4, **flick)
    assert helped["steer_angle_deg"].min() < -10
    assert np.abs(helped["sideslip_deg"]).max() < 45 < 90 < np.abs(plain["sideslip_deg"]).max()


def test_the_profile_is_the_same_as_turning_the_dials(reference):
    scales = {
        "tire.grip_scale": 1.15,
        "engine.peak_torque_nm": 1.1,
        "brakes.torque_nm": 1.15,
        "brakes.handbrake_nm": 1.15,
        "chassis.com_height_m": 0.85,
        "steering.input_rate_per_s": 1.15,
        "steering.centering_rate_per_s": 1.15,
        "arcade.launch_boost": 1.15,
        "arcade.handbrake_longitudinal_scale": 0.8,
        "arcade.handbrake_lateral_scale": 0.8,
    }
    turned = {path: scale * get_dial(reference, path) for path, scale in scales.items()}
    turned |= {"arcade.brake_assist_m_per_s2": 1, "arcade.drift_assist_strength": 0.25}
    by_hand = drive(set_dials(reference, turned), 14, **BUSY)
    blended = drive(reference_car({"arcade.blend": 0.5}), 14, **BUSY)
    assert blended["y_m"] == approx(by_hand["y_m"], abs=0.02)


@pytest.mark.parametrize(("slip_deg", "share"), [(15, 1), (40, 0)])
def test_drift_catch_cuts_the_throttle_in_a_deep_slide_for_half_a_second(slip_deg, share):
    # With no grip the slide stays as it is, and the wheels show what torque they get.
    changes = {"assists.traction_strength": 0, "brakes.handbrake_nm": 0, "gearbox.mode": "manual"}
    world = World(friction=0)
    start = placed(reference_car(), world, **at(20))
    start = eqx.tree_at(
        lambda s: s.body.velocity_m_per_s.y, start, floats(20 * np.tan(np.radians(slip_deg)))
    )
    inputs = {"handbrake": lambda t: t < 0.19, "throttle": lambda t: 0.05 * (t > 0.19)}
    quiet = NO_ROLLING | changes | {"engine.braking_nm": 0}
    gained, plain = (
        np.diff(drive(reference_car(quiet | level), 1, world, start, **inputs)["rpm"])
        for level in (SPORT, {})
    )
    assert gained[15:28] == approx(share * plain[15:28], rel=0.01, abs=1e-3)
    assert gained[35:] == approx(plain[35:], rel=0.05)


@pytest.mark.parametrize(
    ("selector", "speed", "aside", "throttle", "rate"),
    [
        ("D", -8, 0, 1, 7),
        ("D", -6, 8, 1, 4.2),
        ("R", 8, 0, 1, 7),
        ("D", 8, 0, 1, 0),
        ("D", -8, 0, 0, 0),
        ("N", -8, 0, 1, 0),
    ],
)
def test_spin_recovery_slows_a_slide_by_how_opposed_it_is(selector, speed, aside, throttle, rate):
    car, world = reference_car(SPORT | {"arcade.recovery_grip_scale": "off"}), World(friction=0)
    start = eqx.tree_at(
        lambda s: s.body.velocity_m_per_s.y, placed(car, world, **at(speed)), floats(aside)
    )
    trace = drive(car, 3, world, start, throttle=throttle, selector=selector)
    assert (trace["speed_m_per_s"][0] - trace["speed_m_per_s"][25]) * 2 == approx(rate, abs=0.01)
    assert (np.sign(speed) * trace["forward_m_per_s"]).min() >= 0


def spinning(car, *deg_per_s):
    state = placed(car, World(), position_m=(0, 0, 500))
    return eqx.tree_at(
        lambda s: s.body.spin_rad_per_s, state, Vec3.of(floats(np.radians(deg_per_s)))
    )


def test_leveling_is_a_damped_spring_that_leaves_the_heading(reference):
    trace = drive(reference, 5, start=spinning(reference, 20, 0, 0))
    rate, time_s = np.sqrt(3 - 1), trace["time_s"]
    assert trace["roll_deg"] == approx(
        20 / rate * np.exp(-time_s) * np.sin(rate * time_s), abs=0.25
    )
    assert np.abs(drive(reference, 6, start=spinning(reference, 0, 60, 0))["pitch_deg"][-1]) < 0.5
    assert drive(reference, 2, start=spinning(reference, 0, 0, 45))["yaw_deg"][-1] == approx(
        90, abs=0.1
    )


def test_angular_speed_is_capped_in_the_air(reference):
    trace = drive(reference, 1, start=spinning(reference, 0, 0, 1000))
    assert trace["yaw_rate_deg_per_s"] == approx(360, rel=1e-4)
    assert first(trace["yaw_deg"] > 360) == approx(48, abs=1)
