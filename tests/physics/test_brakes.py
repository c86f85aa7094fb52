"""The brakes and the handbrake, against closed forms."""

import numpy as np
from pytest import approx

from diffcar import World
from harness.driving import G, at, drive, wheels


def test_braked_to_a_stop_it_stays_and_no_wheel_reverses(reference):
    trace = drive(reference, 6, start=at(15), brake=1)
    stopped = np.argmax(trace["forward_m_per_s"] < 0.05)
    assert 0 < stopped < 150
    assert trace["speed_m_per_s"][stopped + 150] < 1e-3
    assert np.abs(trace["yaw_deg"]).max() < 1e-3
    assert wheels(trace, "spin_{}_rad_per_s").min() > -0.5


def test_the_handbrake_locks_the_rear_wheels_only(reference):
    spin = wheels(drive(reference, 0.5, start=at(20), handbrake=1), "spin_{}_rad_per_s")[:, -1]
    assert spin[:2].min() > 55
    assert spin[2:] == approx(0)


def test_a_brake_too_weak_for_the_slope_lets_the_car_roll(reference):
    slope = np.arctan(0.2)
    enough = 1200 * G * (np.sin(slope) - 0.012 * np.cos(slope)) * 0.3 / 6000
    weak, firm = (drive(reference, 6, World(grade_pct=20), brake=s * enough) for s in (0.9, 1.1))
    assert weak["forward_m_per_s"][-1] < -1
    assert firm["speed_m_per_s"][-1] < 1e-4
