"""Weights, ties, order, many starts, robust fits, free terrain, and the reasons for a red band."""

import json
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import diffcar
from diffcar import Band, Bands, InputError, World, get_dial, load_car, set_dials
from diffcar.car.build import plain_dials
from diffcar.maneuvers import Brake, Jump
from diffcar.tuning import design_checks
from diffcar.tuning.dial_space import Space
from diffcar.tuning.verdict import judge
from harness.driving import measured, scaled


def bands_of(*bands):
    return Bands(bands=[Band(metric=metric, **limits) for metric, limits in bands])


def test_the_design_figures_of_round_numbers(reference):
    figures = design_checks.figures(plain_dials(reference))
    assert figures["ride_hz.front"] == approx(10 / (2 * np.pi))
    assert figures["damping_ratio.rear"] == approx(2500 / 6000)
    assert figures["brake_over_weight_share"] == approx(1.24)
    assert figures["sag_share.front"] == approx(0.0981 / 0.3)
    assert figures["brake_over_load_share"] == approx(0.62 / (0.5 + 0.5 / 2.6))
    assert figures["gear_step.2_to_3"] == approx(1.5)
    assert figures["tipping_over_grip"] == approx(0.75 / 0.5)


@pytest.mark.parametrize("heavy", ["brake", "again"])
def test_of_two_bands_that_conflict_the_weightier_is_met(heavy):
    limits = {"brake": (42, 44), "again": (52, 54)}
    bands = [
        Band(metric=f"{name}.distance_m", min=low, max=high, weight=5 if name == heavy else 1)
        for name, (low, high) in limits.items()
    ]
    bands = Bands(bands=bands, maneuvers={"again": Brake()})
    result = diffcar.fit(load_car("hatch"), bands, free=["brakes.torque_nm"])
    (light,) = limits.keys() - {heavy}
    (conflict,) = result.conflicts
    assert (conflict.metric, conflict.rivals) == (f"{light}.distance_m", [f"{heavy}.distance_m"])
    assert limits[light][0] <= conflict.alone <= limits[light][1]
    assert limits[heavy][0] <= conflict.nearest <= limits[heavy][1]


def test_a_bound_that_holds_a_band_back_is_named():
    bands = bands_of(("brake.distance_m", {"max": 42}))
    result = diffcar.fit(load_car("hatch"), bands, free={"brakes.torque_nm": (2000, 2800)})
    (conflict,) = result.conflicts
    assert (conflict.reachable, conflict.at_bound) == (False, {"brakes.torque_nm": 2800})
    best = measured(set_dials(load_car("hatch"), {"brakes.torque_nm": 2800}), Brake())
    assert conflict.nearest == approx(best["distance_m"], rel=0.01)


@pytest.mark.slow
def test_a_three_second_launch_with_the_engine_fixed_names_the_engine(cli):
    assert cli("bands", "revise", "coupe", "launch.time_s", *THREE_SECONDS)[0] == 0
    status, out, _ = cli("fit", "coupe", "--bands", "quick.toml", "--fix", "engine")
    assert status == 1
    assert "launch.time_s (at most 3) is out of reach" in out
    assert "Free engine.peak_torque_nm" in out
    assert "Red: 1 of" in out


THREE_SECONDS = ["--min", "none", "--max", "3", "--reason", "A supercar", "--out", "quick.toml"]


def test_tied_dials_keep_their_ratio(reference):
    path, bands = "suspension.spring_n_per_m", bands_of(("skidpad.roll_deg_per_g", {"max": 4}))
    car = set_dials(reference, {path: {"front": 30_000, "rear": 33_000}})
    result = diffcar.fit(car, bands, free=[path], tied=[path])
    front, rear = get_dial(result.car, path)
    assert result.ok
    assert front > 35_000
    assert rear / front == approx(1.1, rel=1e-4)


def test_ordered_dials_stay_in_order():
    car, bands = load_car("hatch"), bands_of(("skidpad.understeer_deg_per_g", {"max": -0.3}))
    axles = ["tire.grip_scale.front", "tire.grip_scale.rear"]
    loose, held = (diffcar.fit(car, bands, free=axles, ordered=order) for order in ([], [axles]))
    assert get_dial(loose.car, axles[0]) > get_dial(loose.car, axles[1])
    assert get_dial(held.car, axles[0]) <= get_dial(held.car, axles[1])


def test_free_gears_keep_falling():
    bands = bands_of(("top_speed.speed_kmh", {"max": 150}))
    result = diffcar.fit(load_car("hatch"), bands, free=["gearbox.ratios"], plausible=False)
    assert result.ok
    assert np.all(np.diff(get_dial(result.car, "gearbox.ratios")) < 0)


def test_many_starts_leave_a_plateau_that_one_cannot():
    # Past the torque that the tires can take, the slope to it is none, or points the wrong way.
    car = set_dials(load_car("hatch"), {"brakes.torque_nm": 9000})
    bands = bands_of(("brake.distance_m", {"min": 50, "max": 70}))
    options = {"free": {"brakes.torque_nm": (1000, 9000)}, "max_steps": 1}
    assert not diffcar.fit(car, bands, **options).ok
    assert diffcar.fit(car, bands, starts=64, **options).ok


def test_a_robust_fit_is_green_with_a_load_and_on_a_slick_road():
    car, bands = load_car("hatch"), bands_of(("brake.distance_m", {"max": 54}))

    def worst(result):
        laden = set_dials(result.car, {"chassis.mass_kg": 1150 + 400})
        return measured(laden, Brake(), World(friction=0.9))["distance_m"]

    robust = diffcar.fit(car, bands, robust={"payload_kg": (0, 400), "friction": (0.9, 1)})
    assert worst(robust) <= 54 < worst(diffcar.fit(car, bands))
    assert (robust.ok, len(robust.conditions)) == (True, 3)


def test_a_ramp_is_fitted_to_an_airtime_and_saved_with_the_bands(cli):
    Path("stunt.toml").write_text("[jump]\nrise_m = 1\n\n[jump.airtime_s]\nmin = 1.1\nmax = 1.2\n")
    flags = ["--bands", "stunt.toml", "--free", "jump.angle_deg", "--out", "car.toml", "--json"]
    status, out, _ = cli("fit", "coupe-tuned", *flags)
    assert (status, list(json.loads(out)["changed"])) == (0, ["jump.angle_deg"])
    angle = float(diffcar.load_bands("car-bands.toml").maneuvers["jump"].angle_deg)
    # A stone that flies as long, and for the half wheelbase that the rear wheels stay on the ramp.
    flight_s, speed = 1.15 + 0.075, 65 / 3.6
    stone = np.degrees(np.arcsin((9.81 * flight_s / 2 - 1 / flight_s) / speed))
    assert angle == approx(stone, rel=0.15)
    found = measured(load_car("coupe-tuned"), Jump(rise_m=1, angle_deg=angle))
    assert 1.1 <= found["airtime_s"] <= 1.2


def test_a_relative_band_follows_the_other_car():
    other = load_car("coupe")
    bands = bands_of(("top_speed.speed_kmh", {"min": 0.9, "max": 0.92, "relative_to": other}))
    theirs = judge(other, Bands(), ["top_speed"]).metrics["top_speed.speed_kmh"]
    result = diffcar.fit(load_car("hatch"), bands)
    assert 0.9 <= result.metrics["top_speed.speed_kmh"] / theirs <= 0.92
    stalled = scaled(other, "engine.peak_torque_nm", 0.02)
    with pytest.raises(InputError, match="relative to a car that does not finish"):
        judge(other, bands_of(("launch.time_s", {"max": 1, "relative_to": stalled})), ["launch"])


def test_ordered_dials_keep_to_their_bounds_too():
    low, high = "suspension.bump_ns_per_m.front", "suspension.rebound_ns_per_m.front"
    dials = plain_dials(set_dials(load_car("hatch"), {low: 2500, high: 2550}))
    space = Space(dials, {low: (2450, 9000), high: (1000, 2600)}, ordered=[[low, high]])
    cars = space.cars(np.random.default_rng(0).uniform(0, 1, (200, 2)))
    bump, rebound = (cars[:, space.all_paths.index(path)] for path in (low, high))
    assert np.all((bump >= 2450) & (bump <= rebound) & (rebound <= 2600))


def test_a_search_that_was_cut_short_names_no_conflict():
    result = diffcar.fit(load_car("hatch"), diffcar.load_bands("hatch"), max_steps=1)
    assert result.red
    assert [conflict.rivals for conflict in result.conflicts] == [[]] * len(result.conflicts)


def test_a_dial_that_only_trades_one_band_for_another_is_not_advised():
    bands = bands_of(("brake.distance_m", {"min": 45}))
    short = Band(metric="again.distance_m", max=36)
    bands = Bands(bands=[*bands.bands, short], maneuvers={"again": Brake()})
    (conflict,) = diffcar.fit(load_car("hatch"), bands, free=["brakes.torque_nm", "tire"]).conflicts
    assert conflict.rivals
    assert "arcade.brake_assist_m_per_s2" not in conflict.to_free


def test_a_ramp_that_is_taken_too_slowly_names_its_other_settings():
    bands = Bands(
        bands=[Band(metric="jump.airtime_s", min=1.6)], maneuvers={"jump": Jump(speed_kmh=40)}
    )
    (conflict,) = diffcar.fit(load_car("offroader"), bands, free=["jump.angle_deg"]).conflicts
    assert "jump.speed_kmh" in conflict.to_free


def test_a_relative_band_cannot_have_its_maneuver_reshaped():
    bands = bands_of(("jump.airtime_s", {"min": 1.1, "relative_to": load_car("coupe")}))
    with pytest.raises(InputError, match="would move with jump.angle_deg"):
        diffcar.fit(load_car("hatch"), bands, free=["jump.angle_deg"])


@pytest.mark.parametrize(
    "flags", [["--free", "engine"], ["--fix", "engine", "--free", "engine.peak_torque_nm"]]
)
def test_flags_free_a_dial_within_its_recipes_bounds(cli, flags):
    Path("b.toml").write_text("[launch.time_s]\nmax = 6\n")
    Path("r.toml").write_text(
        'car="hatch"\nbands="b.toml"\n[free]\n"engine.peak_torque_nm"=[99,170]'
    )
    changed = json.loads(cli("fit", "r.toml", *flags, "--max-steps", 3, "--json")[1])["changed"]
    assert 150 < changed["engine.peak_torque_nm"][1] <= 170


@pytest.fixture
def own_course(cli):
    np.save("map.npy", np.zeros((8, 8)))
    Path("t.toml").write_text('[[heightfield]]\nfile="map.npy"\n[line]\npoints_m=[[0,0],[9,0]]')
    diffcar.save_car(load_car("hatch"), "other.toml")
    Path("b.toml").write_text(
        '[course]\ntrack = "t.toml"\n[course.time_s]\nmax = 2\nrelative_to = "other.toml"\n'
    )
    return ["bands", "revise", "b.toml", "course.time_s", "--max", 3, "--reason", "Too hard"]


@pytest.mark.parametrize("name", ["map.npy", "t.toml", "other.toml"])
def test_no_output_replaces_a_file_that_the_bands_read(cli, own_course, name):
    before = Path(name).read_bytes()
    for command in (own_course, ["fit", "other.toml", "--bands", "b.toml"]):
        status, _, error = cli(*command, "--out", name)
        assert (status, "Choose another name" in error) == (2, True)
    assert Path(name).read_bytes() == before


def test_bands_revised_into_another_folder_find_their_files(cli, own_course):
    Path("sub").mkdir()
    assert cli(*own_course, "--out", "sub/b.toml")[0] == 0
    assert diffcar.load_bands("sub/b.toml").bands[0].max == 3


def test_a_bundled_tuned_car_is_not_silently_taken_for_the_one_just_fitted(cli):
    assert cli("dials", "hatch-tuned")[2] == ""
    diffcar.save_car(load_car("hatch"), "hatch-tuned.toml")
    assert "is your file hatch-tuned.toml" in cli("dials", "hatch-tuned")[2]
