"""The overtake, against the closed form of a constant force and air drag."""

import numpy as np
import pytest
from pytest import approx

from diffcar import InputError, World, load_bands, load_car, set_dials
from diffcar.maneuvers import Custom, Launch, Metric, Overtake
from harness.driving import KMH, G, at, drive, measured, metrics, verdict

FLAT_TORQUE = [[share, 1.0] for share in (0, 0.25, 0.5, 0.75, 1)]


@pytest.mark.parametrize(
    ("settings", "ratio", "from_kmh", "to_kmh"),
    [
        ({"gear": 4}, 1.05, 80, 120),
        ({"gear": 9}, 0.85, 80, 120),
        ({"gear": 4, "from_kmh": 50, "to_kmh": 130}, 1.05, 50, 130),
        ({"from_kmh": 85, "to_kmh": 105}, 1.4, 85, 105),
    ],
)
def test_a_flat_torque_gains_speed_against_the_air(reference, settings, ratio, from_kmh, to_kmh):
    car = set_dials(reference, {"engine.torque_curve": FLAT_TORQUE, "chassis.drag_area_m2": 0.7})
    # m dv/dt = F - k v², where the wheels and the engine that spin up add to the mass.
    gearing = 4 * ratio / 0.3
    force, mass = 200 * gearing - 0.012 * 1200 * G, 1200 + 4 / 0.3**2 + 0.15 * gearing**2
    k = 0.5 * float(World().air_density_kg_per_m3) * 0.7
    start, end = np.array([from_kmh, to_kmh]) * KMH * np.sqrt(k / force)
    expected = {
        "time_s": mass / np.sqrt(force * k) * (np.arctanh(end) - np.arctanh(start)),
        "distance_m": mass / (2 * k) * np.log((1 - start**2) / (1 - end**2)),
        "end_kmh": to_kmh,
    }
    assert measured(car, Overtake(**settings)) == approx(expected, rel=0.01)


def test_with_no_gear_given_it_times_the_shifts_too():
    car = load_car("hatch")
    trace = drive(car, 14, start=at(60 * KMH), throttle=1)
    fastest = np.maximum.accumulate(trace["forward_m_per_s"])
    found = measured(car, Overtake(from_kmh=60))
    assert trace["gear"][-1] > trace["gear"][0]
    assert found["time_s"] == approx(np.interp(120 * KMH, fastest, trace["time_s"]), abs=2e-3)
    assert found["distance_m"] == approx(np.interp(120 * KMH, fastest, trace["x_m"]), rel=2e-3)


def test_a_slow_car_finishes_at_lower_speeds_unless_they_are_given():
    kart = load_car("kart-tuned")
    found = metrics(kart, overtake=Overtake())
    end = 0.85 * found["top_speed.speed_kmh"]
    assert found["overtake.end_kmh"] == approx(end, rel=1e-5)
    given = measured(kart, Overtake(from_kmh=end * 2 / 3, to_kmh=end))
    assert found["overtake.time_s"] == approx(given["time_s"], rel=1e-4)
    assert "did not reach" in verdict(kart, overtake=Overtake(to_kmh=120)).unfinished["overtake"]


def test_speeds_in_the_wrong_order_give_no_time(reference):
    assert measured(reference, Overtake(from_kmh=100, to_kmh=60))["time_s"] is None


def test_a_gear_is_a_whole_number():
    with pytest.raises(InputError, match="whole number"):
        Overtake(gear=2.5)


def test_a_users_own_run_of_that_name_takes_its_place(tmp_path):
    class Mine(Custom):
        kind = "overtake"
        metrics = {"gap_m": Metric("m", "Gap")}

        def pilot(self, seen): ...

    (path := tmp_path / "bands.toml").write_text('[overtake]\nmaneuver = "launch"\n')
    assert type(load_bands(path).maneuvers["overtake"]) is Launch
    path.write_text("[overtake.gap_m]\nmin = 1\n")
    assert type(load_bands(path, maneuvers=[Mine]).maneuvers["overtake"]) is Mine
