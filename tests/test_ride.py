"""The live car, a tick at a time, with no server and no clock."""

from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import diffcar
from diffcar.car.build import plain_dials
from diffcar.live.controls import HELD, Controls
from diffcar.live.ride import Ride, Setup
from diffcar.live.scenery import TILE_POINTS, Scenery
from diffcar.physics.drawing import DRAWN
from diffcar.physics.wheels import WHEELS
from diffcar.terrain import Box, Patch, Slope
from diffcar.world.track import Track

REST = dict.fromkeys(HELD, 0.0)


@pytest.fixture
def controls():
    return Controls()


def riding(controls, **changes):
    dials = plain_dials(diffcar.set_dials(diffcar.load_car("hatch"), changes))
    return Ride(Setup(dials, diffcar.World(), Path(), Track()), controls)


def after(ride, ticks):
    return dict(zip(DRAWN, np.array([ride.tick() for _ in range(ticks)]).T, strict=True))


def test_presses_between_two_ticks_each_shift_once(controls):
    ride = riding(controls)
    for request in ("shift_mode", *["shift_up"] * 4, "shift_down", "shift_up", "shift_down"):
        controls.press(request)
    gears = after(ride, 200)["gear"]
    assert gears[np.flatnonzero(np.diff(gears, prepend=1))].tolist() == [2, 3, 4, 5, 4, 5, 4]


def test_every_press_is_one_edge_whenever_it_comes(controls):
    random, edges, last, given = np.random.default_rng(0), 0, 0.0, 0
    for tick in range(600):
        for _ in range(random.poisson(0.4) * (tick < 500)):
            controls.press("unflip")
            given += 1
        now = controls.next(shift_waiting=bool(random.integers(2)))["unflip"]
        edges, last = edges + (now > last), now
    assert edges == given > 100


def test_a_tap_shorter_than_a_tick_lasts_one(controls):
    controls.hold("tab", REST | {"handbrake": 1})
    controls.hold("tab", REST)
    assert [controls.next(False)["handbrake"] for _ in range(3)] == [1, 0, 0]


def test_an_idle_tab_takes_nothing_and_a_closed_one_lets_go(controls):
    controls.hold("driver", REST | {"steer": -0.5})
    controls.hold("onlooker", REST)
    assert [controls.next(False)["steer"] for _ in range(2)] == [-0.5, -0.5]
    controls.release("driver")
    assert controls.next(False)["steer"] == 0


def test_a_parked_cars_wheels_are_drawn_on_the_ground(controls):
    ride = riding(controls, **{"suspension.cast_radius_scale": 0.8})
    seen, looks = after(ride, 5), ride.setup.looks
    for wheel in WHEELS:
        hub = seen["z_m"][-1] + looks[f"droop_{wheel}_m"] + seen[f"compression_{wheel}_m"][-1]
        assert hub == approx(0.3, abs=1e-3)


def test_a_locked_tire_uses_its_tail_grip_against_the_slide(controls):
    grips = {"tire.longitudinal.peak_grip": 1.0, "tire.longitudinal.tail_grip": 0.6}
    ride = riding(controls, **grips, **{"assists.level": "sim", "brakes.torque_nm": 20_000})
    controls.hold("tab", REST | {"throttle": 1, "steer": 0.2})
    turning = after(ride, 200)
    assert min(turning[f"grip_left_{wheel}"][-1] for wheel in WHEELS) > 0
    assert np.hypot(turning["grip_forward_fl"], turning["grip_left_fl"]).max() <= 1 + 1e-5
    controls.hold("tab", REST | {"throttle": 1})
    after(ride, 100)
    controls.hold("tab", REST | {"brake": 1})
    sliding = after(ride, 30)
    assert [sliding[f"grip_forward_{w}"][-1] for w in WHEELS] == approx([-0.6] * 4, abs=0.01)


def test_the_ground_is_drawn_where_the_wheels_meet_it():
    ground = Slope(grade_pct=10) + Patch(surface="ice", y_m=20) + Box(x_m=30, y_m=-5, rise_m=4)
    scenery = Scenery(diffcar.World(terrain=ground), None)
    tile, middle = scenery.tile(0, 0, 1).reshape(TILE_POINTS, TILE_POINTS, 4), TILE_POINTS // 2
    assert tile[middle, middle + 20, :2] == approx([2, 1])
    assert tile[middle + 20, middle, :2] == approx([0, 0.1])
    assert scenery.summary["blocks"] == [approx([30, -5, 3, 0, 4, 2, 2])]
    assert not scenery.summary["plain"]
