"""ABS, traction control, the stability assist and the levels that choose them."""

import numpy as np
import pytest

import diffcar
from diffcar import World, set_dials
from harness.driving import G, at, drive
from validation.scenarios import stop_m

HUNDRED = 100 / 3.6
BEST_STOP_M = HUNDRED**2 / (2 * G)


@pytest.mark.parametrize("friction", [1, 0.5])
def test_abs_stops_near_the_peak_grip_and_never_beats_it(friction):
    changes = {"brakes.torque_nm": 1e5, "assists.level": "sport"}
    distance = stop_m(changes, HUNDRED, World(friction=friction))
    assert BEST_STOP_M / friction <= distance <= 1.1 * BEST_STOP_M / friction


def test_traction_control_holds_slip_that_sim_lets_run():
    def slip(level):
        car = set_dials(diffcar.load_car("coupe"), {"assists.level": level})
        return drive(car, 2, World(friction=0.4), throttle=1)["slip_ratio_rl"][25:].max()

    assert slip("sport") < 0.2
    assert slip("sim") > 1


def test_stability_is_for_casual_and_yields_to_the_handbrake(reference):
    def yaw(level, handbrake):
        car = set_dials(reference, {"assists.level": level, "tire.grip_scale.rear": 0.7})
        return drive(car, 2, start=at(20), steer=0.6, handbrake=handbrake)["yaw_deg"][-1]

    assert yaw("casual", 0) < 0.8 * yaw("sport", 0)
    assert yaw("casual", 1) == yaw("sport", 1)


def test_assists_at_strength_zero_are_sim(reference):
    off = {
        f"assists.{name}_strength": 0 for name in ("abs", "traction", "stability", "drift_catch")
    }
    off["assists.spin_recovery_m_per_s2"] = 0
    inputs = {"steer": 0.7, "throttle": lambda t: 1.0 * (t < 2), "brake": lambda t: 1.0 * (t >= 2)}
    sim = drive(reference, 3, start=at(10), **inputs)
    zeroed = drive(
        set_dials(reference, off | {"assists.level": "casual"}), 3, None, at(10), **inputs
    )
    assert np.array_equal(sim["yaw_deg"], zeroed["yaw_deg"])
