"""A file that gives few dials makes a sensible vehicle, from a kart to a bus."""

import re
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import diffcar
from benchmarks.partial_cars import trial
from diffcar import InputError, set_dials
from diffcar.car.build import build_car
from harness.driving import KMH, G, at, drive, metrics, wheels
from validation import stability
from validation.road_cars import NAMES, from_sheet

BUS = {"mass_kg": 12_000, "length_m": 12, "width_m": 2.55, "height_m": 3.1, "wheelbase_m": 5.9}
PARTIAL = {
    "no dials": {},
    **{f"{mass} kg": {"chassis.mass_kg": mass} for mass in (170, 600, 2500, 6000, 12_000)},
    "bus": {f"chassis.{name}": value for name, value in BUS.items()},
    "nose-heavy": {"chassis.front_weight_share": 0.63, "gearbox.layout": "fwd"},
    "tail-heavy": {"chassis.front_weight_share": 0.4, "gearbox.layout": "rwd"},
}
CARS = {name: build_car(dials.items()) for name, dials in PARTIAL.items()}


@pytest.mark.slow
@pytest.mark.parametrize("name", CARS)
def test_it_understeers_like_a_road_car_and_takes_a_tap(name):
    cells, holds = stability.checked(name, CARS[name])
    assert holds, cells


@pytest.mark.slow
@pytest.mark.parametrize("name", [*CARS, *NAMES])
def test_its_front_brakes_lock_first(name):
    car = stability.unassisted(CARS[name] if name in CARS else from_sheet(name))
    trace = drive(car, 4, None, at(100 * KMH), brake=lambda t: t / 2, selector="N")
    front, _, rear, _ = wheels(trace, "slip_ratio_{}") < -0.5
    assert front.any()
    assert not rear[: front.argmax() + 1].any()


def test_each_size_has_its_own_pace():
    # City buses take 30 to 60 s to 100 km/h, if they get there, and brake at 0.5 to 0.7 g.
    bus, car, kart = (metrics(CARS[name]) for name in ("bus", "no dials", "170 kg"))
    assert 25 < bus["launch.time_s"] < 60
    assert 100 < bus["top_speed.speed_kmh"] < 130
    assert 0.5 < (100 * KMH) ** 2 / (2 * G * bus["brake.distance_m"]) < 0.8
    assert bus["skidpad.lateral_g"] < 0.75 < car["skidpad.lateral_g"]
    assert 6 < car["launch.time_s"] < 12
    assert 80 < kart["top_speed.speed_kmh"] < 130


SAGGING = "[chassis]\nmass_kg = 1500\n[suspension]\nspring_n_per_m = 18000\n"


def test_a_car_with_one_gear_is_geared_to_pull_away():
    found = metrics(build_car([("chassis.mass_kg", 1200), ("gearbox.mode", "direct")]))
    assert found["top_speed.speed_kmh"] == approx(0.6 * 220, rel=0.05)
    assert found["launch.time_s"] < 20


def test_a_fact_that_is_no_dial_is_refused_with_its_place(cli):
    Path("car.toml").write_text('facts = ["gearbox.ratios.9"]\n[chassis]\nmass_kg = 900\n')
    with pytest.raises(InputError, match=r"car\.toml: facts: .*gearbox\.ratios\.9"):
        diffcar.load_car("car.toml")


def test_a_car_on_its_bump_stops_is_told_the_spring_or_the_travel_that_it_needs(cli):
    Path("soft.toml").write_text(SAGGING)
    status, _, error = cli("battery", "soft.toml")
    assert (status, "soft.toml" in error, "bump stops" in error) == (2, True, True)
    error = " ".join(error.split())
    needed = dict(re.findall(r"(suspension\.\w+) to about [\d.]+ \(at least ([\d.]+)\)", error))
    wheel_n = 1500 * G / 4
    assert float(needed["suspension.travel_m"]) == approx(wheel_n / 18_000, rel=0.01)
    travel = float(re.search(r"the travel is ([\d.]+) m", error)[1])
    assert float(needed["suspension.spring_n_per_m"]) == approx(wheel_n / travel, rel=0.01)
    for path, value in needed.items():
        assert cli("dials", "soft.toml", "--set", f"{path}={value}")[0] == 0


def test_no_flag_or_program_gets_a_car_on_to_its_bump_stops(cli):
    status, _, error = cli("battery", "hatch", "--set", "suspension.spring_n_per_m.rear=9000")
    assert (status, "suspension.spring_n_per_m.rear" in error) == (2, True)
    heavy = set_dials(diffcar.load_car("hatch"), {"chassis.mass_kg": 5000})
    with pytest.raises(InputError, match="bump stops"):
        diffcar.save_car(heavy, "heavy.toml")
    with pytest.raises(InputError, match="bump stops"):
        diffcar.fit(heavy, diffcar.load_bands("hatch"))


def test_a_fit_keeps_off_the_bump_stops():
    bands = diffcar.Bands(bands=[diffcar.Band(metric="skidpad.roll_deg_per_g", min=25)])
    free = {"suspension.spring_n_per_m": (3000, 40_000)}
    lifted = {"plausible": False, "unguarded": ["stability", "character"], "max_steps": 6}
    result = diffcar.fit(diffcar.load_car("hatch"), bands, free=free, **lifted)
    trace = drive(result.car, 1, handbrake=1.0)
    travel = np.repeat(diffcar.get_dial(result.car, "suspension.travel_m"), 2)
    assert 0.7 < (wheels(trace, "compression_{}_m")[:, -1] / travel).max() < 1


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_a_random_partial_car_ends_green_and_stable(seed):
    unfitted, result, fitted = trial(seed)
    assert (unfitted, result.ok, fitted) == (True, True, True)
