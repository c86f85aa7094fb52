"""Springs, gravity, air and the rigid body, against closed forms."""

import numpy as np
import pytest
from pytest import approx

import diffcar
from diffcar import World, set_dials
from harness.driving import G, at, drive, wheels

# Each wheel's spin inertia, as mass at its rim.
WHEEL_KG = 1.0 / 0.3**2


def test_weight_share_and_gravity_set_the_loads(reference):
    car = set_dials(reference, {"chassis.front_weight_share": 0.6})
    trace = drive(car, 1, World(gravity_m_per_s2=3.7))
    expected = np.array([0.3, 0.3, 0.2, 0.2]) * 1200 * 3.7
    assert wheels(trace, "load_{}_n")[:, -1] == approx(expected, rel=5e-3)


def test_spawn_takes_a_place_and_a_heading(reference):
    car = set_dials(reference, {"tire.rolling_resistance": 0})
    start = {"speed_m_per_s": 10, "position_m": (5, -3, 0), "yaw_deg": 270}
    trace = drive(car, 1, start=start, selector="N")
    assert (trace["x_m"][-1], trace["y_m"][-1]) == approx((5, -13), abs=0.01)
    assert trace["yaw_deg"] == approx(270, abs=0.01)


def test_coasting_follows_the_drag_law(reference):
    car = set_dials(reference, {"tire.rolling_resistance": 0, "chassis.drag_area_m2": 0.8})
    trace = drive(car, 10, start=at(40), selector="N")
    rate = 0.5 * 1.225 * 0.8 / (1200 + 4 * WHEEL_KG)
    assert trace["speed_m_per_s"] == approx(40 / (1 + 40 * rate * trace["time_s"]), rel=2e-3)


def test_downforce_loads_its_own_axle(reference):
    car = set_dials(reference, {"tire.rolling_resistance": 0, "chassis.downforce_area_m2.rear": 1})
    loads = wheels(drive(car, 2, start=at(40), selector="N"), "load_{}_n")[:, -1]
    added = 0.5 * 1.225 * 40**2 / 2
    assert loads - 1200 * G / 4 == approx([0, 0, added, added], abs=0.03 * added)


@pytest.mark.parametrize(("gravity", "wing_m2"), [(50, 0), (G, 8)])
def test_the_load_cap_lets_it_carry_any_steady_load(reference, gravity, wing_m2):
    car = set_dials(reference, {"tire.rolling_resistance": 0, "chassis.downforce_area_m2": wing_m2})
    car = set_dials(car, {"chassis.clearance_m": 0.45})
    trace = drive(car, 2, World(gravity_m_per_s2=gravity), at(70), selector="N")
    expected = 1200 * gravity + 1.225 * wing_m2 * 70**2
    assert wheels(trace, "load_{}_n").sum(axis=0) == approx(expected, rel=0.01)


def test_it_falls_freely_with_no_tire_force(reference):
    trace = drive(reference, 1, start={"position_m": (0, 0, 10)}, throttle=1, steer=1)
    time_s = trace["time_s"]
    # Semi-implicit Euler is half a tick ahead.
    assert trace["z_m"] == approx(10.5 - G * time_s * (time_s + 0.02) / 2, abs=1e-3)
    assert np.abs([trace["x_m"], trace["yaw_deg"], *wheels(trace, "load_{}_n")]).max() == 0


def test_heave_rings_and_decays_as_a_damped_spring(reference):
    damping = {"suspension.bump_ns_per_m": 600, "suspension.rebound_ns_per_m": 600}
    trace = drive(set_dials(reference, damping), 2, start={"position_m": (0, 0, 0.03)})
    decay = 600 / (2 * 300)
    rate = np.sqrt(30_000 / 300 - decay**2)
    time_s = trace["time_s"] + 0.01
    ringing = np.cos(rate * time_s) + decay / rate * np.sin(rate * time_s)
    assert trace["z_m"] - 0.5 == approx(0.03 * np.exp(-decay * time_s) * ringing, abs=1.5e-3)


def test_a_hard_landing_caps_the_dampers_and_never_pulls_or_gains_energy(reference):
    changes = {"chassis.clearance_m": 0.45, "suspension.load_cap_scale": 2}
    trace = drive(set_dials(reference, changes), 4, start={"position_m": (0, 0, 1)})
    loads, pressed = (wheels(trace, name) for name in ("load_{}_n", "compression_{}_m"))
    springs = 30_000 * (pressed + 6 * np.maximum(pressed - 0.3, 0))
    assert loads.min() == 0
    # Uncapped, a damper would give 2500 N·s/m times 4.4 m/s: nearly twice as much.
    assert (loads - springs).max() == approx(2 * 1200 * G / 4, rel=0.1)
    assert trace["z_m"][30:].max() < 1.5
    assert trace["z_m"][-1] == approx(0.5, abs=1e-3)


def test_the_bump_stop_takes_what_the_travel_cannot(reference):
    trace = drive(set_dials(reference, {"suspension.travel_m": 0.05}), 1)
    past = (1200 * G / 4 - 30_000 * 0.05) / (7 * 30_000)
    assert wheels(trace, "compression_{}_m") == approx(0.05 + past, rel=1e-3)


@pytest.mark.parametrize("name", ["hatch", "kart"])
def test_the_stiffest_dampers_of_a_fit_stay_calm_at_30_hz(name):
    car = diffcar.load_car(name)
    stiff = 8 * diffcar.get_dial(car, "chassis.mass_kg")
    car = set_dials(car, {"suspension.bump_ns_per_m": stiff, "suspension.rebound_ns_per_m": stiff})
    trace = drive(car, 10, World(tick_hz=30), {"position_m": (0, 0, 0.02)})
    assert trace["speed_m_per_s"][-30:].max() < 1e-3
