"""Gearbox modes, pedals, drive and tire options, and stiction, against closed forms."""

import numpy as np
import pytest
from pytest import approx

import diffcar
from diffcar import InputError, World, get_dial, set_dials
from diffcar.physics.step import rig_for
from harness.driving import KMH, G, at, drive, first, metrics, reference_car, wheels

MANUAL = {"gearbox.mode": "manual"}
NO_ROLLING = {"tire.rolling_resistance": 0}


def pressed(*moments, for_s=0.02):
    return lambda t: sum((t > moment - 0.001) & (t < moment + for_s - 0.001) for moment in moments)


def shifts(trace):
    changed = np.flatnonzero(np.diff(trace["gear"]))
    return [(round(trace["time_s"][i], 2), trace["gear"][i + 1]) for i in changed]


def test_a_held_request_shifts_once_and_ignores_the_lockout():
    trace = drive(reference_car(MANUAL), 6, throttle=1, shift_up=pressed(1, 1.4, for_s=0.3))
    assert shifts(trace) == [(1, 2), (1.4, 3)]
    assert set(trace["manual"]) == {1}


def test_a_manual_shift_has_the_torque_cut_and_a_press_during_it_waits():
    trace = drive(reference_car(MANUAL), 3, throttle=0.5, shift_up=pressed(2))
    after = trace["longitudinal_g"][100:125]
    assert np.sum(after < after[-1] / 2) * 0.02 == approx(0.15, abs=0.03)
    assert shifts(drive(reference_car(MANUAL), 3, shift_up=pressed(2, 2.06))) == [(2, 2), (2.2, 3)]


@pytest.mark.parametrize(("share", "gear"), [(0.98, 1), (1.02, 2)])
def test_a_downshift_past_the_redline_is_refused(share, gear):
    speed = share * 6500 * np.pi / 30 * 0.3 / (3.6 * 4)
    trace = drive(reference_car(MANUAL), 1, start=at(speed), shift_down=pressed(0.02))
    assert (trace["gear"][0], trace["gear"][-1]) == (2, gear)


def test_the_gears_end_at_first_and_top():
    every = lambda t: t % 0.4 < 0.2  # noqa: E731
    assert set(drive(reference_car(MANUAL), 4, shift_down=every)["gear"]) == {1}
    assert drive(reference_car(MANUAL), 4, shift_up=every)["gear"].max() == 5


def test_the_mode_request_hands_the_gears_over_and_back(reference):
    trace = drive(reference, 12, throttle=1, shift_mode=pressed(0, 8, for_s=1))
    assert shifts(trace)[0] == (8, 2)
    assert list(trace["manual"][[0, 399, 400]]) == [1, 1, 0]


def test_two_keys_brake_and_then_reverse_and_back_again():
    car = reference_car({"pedals.mapping": "two_key"})
    trace = drive(car, 10, start=at(10), brake=lambda t: t < 4, throttle=lambda t: t >= 4)
    plain = drive(reference_car(), 1, start=at(10), brake=1)
    assert np.array_equal(trace["x_m"][:50], plain["x_m"])
    speed, changes = trace["forward_m_per_s"], np.flatnonzero(np.diff(np.sign(trace["gear"])))
    assert len(changes) == 2
    assert np.abs(speed[changes]).max() < 0.5
    assert speed[199] < -5 < 5 < speed[-1]


def test_the_back_key_held_through_a_spin_brakes_until_the_car_has_stopped():
    inputs = {"steer": lambda t: t < 1.5, "handbrake": lambda t: t < 1.2, "brake": lambda t: t > 1}
    trace = drive(reference_car({"pedals.mapping": "two_key"}), 10, start=at(30), **inputs)
    change = first(trace["gear"] < 0)
    assert trace["forward_m_per_s"][:change].min() < -3
    assert trace["speed_m_per_s"][change] < 0.5


def test_spawned_backward_the_forward_key_brakes():
    keyed = drive(reference_car({"pedals.mapping": "two_key"}), 1, start=at(-10), throttle=1)
    braked = drive(reference_car(), 1, start=at(-10), brake=1, selector="R")
    assert np.array_equal(keyed["x_m"], braked["x_m"])


def test_a_fade_wider_than_its_governor_starts_half_way():
    car = reference_car({"governor.top_speed_kmh": 10, "governor.fade_kmh": 50})
    assert 9 < drive(car, 10, throttle=1)["speed_m_per_s"][-1] / KMH <= 10


def test_direct_drive_pulls_through_one_ratio_either_way():
    flat = {"engine.torque_curve": [[0, 1]] + [[x, 1] for x in (0.25, 0.5, 0.75, 1)]}
    changes = {"gearbox.mode": "direct", "gearbox.direct_ratio": 1.5, "engine.inertia_kg_m2": 0}
    for selector, sign in (("D", 1), ("R", -1)):
        car = reference_car(NO_ROLLING | flat | changes)
        trace = drive(car, 12, throttle=1, selector=selector, shift_mode=1, shift_up=pressed(1))
        assert trace["longitudinal_g"][100] * G == approx(sign * 200 * 6 / 0.3 / 1244.4, rel=0.01)
        assert set(trace["gear"]) == {sign}
        assert not trace["manual"].any()


def test_the_governors_cap_speed_and_the_battery_finds_the_cap():
    car = reference_car({"governor.top_speed_kmh": 90, "governor.reverse_speed_kmh": 20})
    assert 86 < drive(car, 20, throttle=1)["speed_m_per_s"].max() / KMH <= 90
    assert 16 < drive(car, 8, throttle=1, selector="R")["speed_m_per_s"].max() / KMH <= 20
    assert 86 < metrics(car)["top_speed.speed_kmh"] <= 90


def test_the_battery_drives_a_manual_two_key_car_as_usual(reference):
    other = reference_car(MANUAL | {"pedals.mapping": "two_key"})
    assert metrics(other) == metrics(reference)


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


def test_a_brake_too_weak_for_the_slope_lets_the_car_roll(reference):
    slope = np.arctan(0.2)
    enough = 1200 * G * (np.sin(slope) - 0.012 * np.cos(slope)) * 0.3 / 6000
    weak, firm = (drive(reference, 6, World(grade_pct=20), brake=s * enough) for s in (0.9, 1.1))
    assert weak["forward_m_per_s"][-1] < -1
    assert firm["speed_m_per_s"][-1] < 1e-4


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


def test_steering_slows_with_speed_and_rotation_is_damped():
    changes = {"steering.fast_rate_scale": 0.5, "chassis.angular_damping_per_s": 0.5}
    trace = drive(reference_car(changes), 1, World(friction=0), at(30), steer=1)
    assert trace["steer_angle_deg"] == approx(8 * (1 - np.exp(-7 * trace["time_s"])), rel=1e-3)
    spun = drive(
        reference_car(changes),
        3,
        start=at(20),
        steer=1,
        **{f"grip_{wheel}": lambda t: t < 0.9 for wheel in ("fl", "fr", "rl", "rr")},
    )["yaw_rate_deg_per_s"]
    assert spun[-1] / spun[-101] == approx(np.exp(-1), rel=0.02)


def test_choices_take_their_words_alone(reference, tmp_path):
    words = {"gearbox.mode": "direct", "tire.curve": "linear", "pedals.mapping": "two_key"}
    diffcar.save_car(reference_car(words), tmp_path / "car.toml")
    text = (tmp_path / "car.toml").read_text()
    assert all(f'{path.split(".")[1]} = "{word}"' in text for path, word in words.items())
    assert 'grip_budget = "off"' in text
    assert get_dial(diffcar.load_car(tmp_path / "car.toml"), "tire.curve") == 2
    (tmp_path / "car.toml").write_text("[gearbox]\nmode = 0.5")
    with pytest.raises(InputError, match='Use "automatic" or "manual" or "direct"'):
        diffcar.load_car(tmp_path / "car.toml")
    with pytest.raises(InputError, match="tire.curve differs"):
        diffcar.stack_cars([reference, set_dials(reference, {"tire.curve": "linear"})])
    for path, fault in (("gearbox.mode", "is a choice"), ("tire.grip_budget", "is off")):
        with pytest.raises(InputError, match=fault):
            diffcar.fit(reference, diffcar.load_bands("hatch"), free=[path])


def test_the_cop_and_the_offroader_are_what_their_files_say():
    cop, coupe, offroader, pickup = map(diffcar.load_car, ("cop", "coupe", "offroader", "pickup"))
    ours, theirs = metrics(cop), metrics(coupe)
    assert get_dial(cop, "chassis.mass_kg") > 1.2 * get_dial(coupe, "chassis.mass_kg")
    assert ours["top_speed.speed_kmh"] > 1.05 * theirs["top_speed.speed_kmh"]
    assert ours["skidpad.lateral_g"] < theirs["skidpad.lateral_g"]
    assert ours["step_steer.rise_s"] > theirs["step_steer.rise_s"]

    hill = World(grade_pct=35, friction=0.6)
    assert drive(offroader, 6, hill, throttle=1)["x_m"][-1] > 5
    assert drive(pickup, 6, hill, throttle=1)["x_m"][-1] < 0
    drop = drive(offroader, 2, start={"position_m": (0, 0, 0.4)})
    assert drop["impact_m_per_s"].max() == 0
    assert first(drop["compression_fl_m"] > 0.3) > 0
