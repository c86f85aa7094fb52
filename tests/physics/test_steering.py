"""The steering rack, against closed forms."""

import numpy as np
from pytest import approx

from diffcar import World
from harness.driving import at, drive, reference_car


def test_steering_lags_narrows_and_centers(frictionless):
    trace = drive(frictionless, 1, steer=lambda t: 1.0 * (t < 0.5))
    time_s, angle = trace["time_s"], trace["steer_angle_deg"]
    assert angle[:25] == approx(32 * (1 - np.exp(-14 * time_s[:25])), rel=1e-3)
    assert angle[25:] == approx(angle[24] * np.exp(-6 * time_s[:25]), rel=1e-3)
    fast = drive(frictionless, 1, World(friction=0), at(30), steer=1)
    assert fast["steer_angle_deg"][-1] == approx(8, rel=1e-3)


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
