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
from diffcar.tuning import design
from diffcar.tuning.verdict import judge
from validation.driving import measured, scaled


def bands_of(*bands):
    return Bands(bands=[Band(metric=metric, **limits) for metric, limits in bands])


def test_the_design_figures_of_round_numbers(reference):
    figures = design.figures(plain_dials(reference))
    assert figures["ride_hz.front"] == approx(10 / (2 * np.pi))
    assert figures["damping_ratio.rear"] == approx(2500 / 6000)
    assert figures["brake_over_weight_share"] == approx(1.24)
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
    options = {"free": {"brakes.torque_nm": (1000, 9000)}, "max_steps": 2}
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
