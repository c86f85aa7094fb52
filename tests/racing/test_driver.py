"""The tuned driver at the wheel, through the playback."""

import dataclasses

import numpy as np
import pytest
from pytest import approx

from diffcar import World, load_car, load_track, set_dials
from diffcar.playback.play import Playback
from diffcar.racing import Autopilot, Orders, tune_driver
from diffcar.racing.edges import Edges

pytestmark = pytest.mark.slow
HZ = 50


@pytest.fixture(scope="module")
def driver():
    return tune_driver(load_car("hatch-tuned"), World(), load_track("tight"))


def drive(driver, seconds, orders=None, world=None, dials=None, place=None):
    """The trace, with how far the car has gone and how far it is past an edge."""
    car, world = set_dials(load_car("hatch-tuned"), dials or {}), world or World()
    track, playback = load_track("tight"), Playback(car, world)
    state = playback.place(*place) if place else playback.start(0.0, track.line)
    pilot, edges, rows, passed = Autopilot(car, world, driver), Edges(track), [], []
    for _ in range(seconds * HZ):
        state, (row,) = playback.advance(state, pilot.inputs(state, orders or Orders())[None])
        rows.append(row.copy())
        passed.append(pilot.waypoint)
    trace = dict(zip(playback.played, np.array(rows, float).T, strict=True))
    path = driver.waypoints[:, :2] @ [1, 1j]
    steps = np.abs(edges.center[::5, None] - path).argmin(axis=0) * 5
    room = edges.room_m(trace["x_m"] + 1j * trace["y_m"], steps.take(passed, mode="wrap"))
    return trace | {"laps": (np.array(passed) - passed[0]) / len(path), "past_m": -np.min(room, 0)}


def beside_the_start(driver, aside, turned):
    (x, y), (next_x, next_y) = driver.waypoints[:2, :2]
    heading = np.arctan2(next_y - y, next_x - x)
    return x - aside * np.sin(heading), y + aside * np.cos(heading), np.degrees(heading) + turned


def flying_lap_s(trace):
    first, last = np.searchsorted(trace["laps"], [0.3, 1.3])
    assert last < len(trace["laps"])
    return (last - first) / HZ


def test_it_laps_within_five_percent_of_the_optimum_and_slower_with_less_skill(driver):
    traces = [drive(driver, 85, Orders(skill)) for skill in (1, 0.5, 0)]
    best, middling, novice = map(flying_lap_s, traces)
    assert best == approx(driver.lap_s, abs=0.1)
    assert driver.optimum_s < best < 1.05 * driver.optimum_s
    assert 1.02 * best < middling < novice / 1.05
    assert all(trace["past_m"].max() < 0 for trace in traces)


@pytest.mark.exhaustive
def test_a_driver_whose_tuning_begins_far_off_its_line_is_quick_too():
    """With less grip, the fastest lap's braking overshoots the hairpins of this circuit."""
    driver = tune_driver(load_car("hatch-tuned"), World(), load_track("fast"))
    assert driver.lap_s < 1.05 * driver.optimum_s


def test_it_stays_on_the_track_with_a_tenth_less_grip(driver):
    trace = drive(driver, 75, world=dataclasses.replace(World(), friction=0.9))
    assert trace["past_m"].max() < 0
    # No corner's speed need fall by more than the root of the grip.
    assert flying_lap_s(trace) < driver.lap_s / np.sqrt(0.9)


@pytest.mark.parametrize("mapping", ["separate", "two_key"])
@pytest.mark.parametrize(
    ("speed", "aside", "turned"), [(0, 0, 180), (-12, 2, 170), (20, 0, 60), (5, -25, 0)]
)
def test_it_finds_its_way_back_and_races_on(driver, mapping, speed, aside, turned):
    place = beside_the_start(driver, aside, turned)
    trace = drive(driver, 40, dials={"pedals.mapping": mapping}, place=(speed, *place))
    assert trace["past_m"][25 * HZ :].max() < 0
    assert trace["laps"][-1] - trace["laps"][30 * HZ] > 0.85 * 10 / driver.lap_s


def test_from_far_off_it_is_back_sooner_than_a_straight_crawl(driver):
    trace = drive(driver, 25, place=(0, *beside_the_start(driver, -80, 0)))
    far_m, crawl_m_per_s = trace["past_m"][0], 5
    assert far_m > 60
    assert trace["past_m"][round(far_m / crawl_m_per_s * HZ) :].max() < 0


def test_it_takes_over_a_manual_gearbox_and_obeys_a_speed_cap(driver):
    trace = drive(driver, 20, Orders(most_m_per_s=16), dials={"gearbox.mode": "manual"})
    assert trace["gear"].max() > 1
    assert 14 < trace["speed_m_per_s"].max() < 16.1
