"""Two-key pedals, on which one key both brakes and reverses."""

import numpy as np
import pytest

from diffcar import World
from harness.driving import at, drive, first, reference_car
from tests.physics.common import TWO_KEY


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


@pytest.mark.parametrize(("sign", "key"), [(-1, "brake"), (1, "throttle")])
def test_a_key_drives_a_car_that_already_rolls_its_way(sign, key):
    # The mirror case starts in reverse, and rolls forward.
    world, start = World(grade_pct=-10 * sign), at(-0.01 * sign)
    trace = drive(reference_car(TWO_KEY), 4, world, start, **{key: lambda t: t >= 3})
    speed = sign * trace["forward_m_per_s"]
    assert (np.sign(trace["gear"][149]), np.sign(trace["gear"][150])) == (-sign, sign)
    assert speed[149] > 2
    assert (np.diff(speed[149:]) > 0).all()
    assert speed[-1] > speed[149] + 3


def test_after_a_spin_the_forward_key_drives_as_a_throttle_does():
    inputs = {"steer": lambda t: t < 1.5, "handbrake": lambda t: t < 1.5}
    inputs["throttle"] = lambda t: t > 2
    keyed = drive(reference_car(TWO_KEY), 6, start=at(30), **inputs)
    assert keyed["forward_m_per_s"][100] < -3
    assert np.array_equal(keyed["x_m"], drive(reference_car(), 6, start=at(30), **inputs)["x_m"])
