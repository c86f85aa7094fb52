"""The compiled C as a game drives it, on ground that is rough, or that moves."""

import numpy as np
import pytest
from pytest import approx
from scipy.spatial.transform import Rotation

from diffcar import load_car, set_dials
from diffcar.car import plain_dials
from diffcar.export import driver_file
from diffcar.racing import Driver
from diffcar.racing.driver import Gains
from diffcar.world import Line
from examples.bullet.library import Library
from tests.export.game import Game, Ground, array
from tests.export.test_export import CONVENTIONS
from validation.exported_program import export_hatch

pytestmark = pytest.mark.slow

# Of the reference car, which has no air drag.
HEIGHT_M, WHEEL_N, SPRING_N_PER_M, KMH = 0.5, 1200 * 9.81 / 4, 30_000, 1 / 3.6
CASTS = pytest.mark.parametrize("casts", ["one", "further"])


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    export_hatch("c", folder := tmp_path_factory.mktemp("ground"))
    return Library(folder)


@pytest.fixture
def game(library, reference):
    def make(ground=None, *more, dials=None, **named):
        return Game(library, set_dials(reference, dials or {}), ground or Ground(), *more, **named)

    return make


def deck(*velocity):
    return Ground(velocity=lambda _: velocity)


def assert_same(found, still, **tolerances):
    """The defaults leave room for floats: 200 m out, a last digit is 0.015 mm."""
    usual = {"x": 0.01, "y": 0.01, "z": 1e-3, "yaw_deg": 0.1, "gear": 0, "rpm": 5}
    for name, most in (usual | tolerances).items():
        np.testing.assert_allclose(found[name], still[name], rtol=0, atol=most, err_msg=name)


DRIVES = {
    "parked": ({"handbrake": 1}, lambda log: log["speed"].max() < 1e-3),
    "launch": ({"throttle": 0.7}, lambda log: log["gear"][-1] > 1),
    "turn": ({"throttle": 0.3, "steer": 1}, lambda log: log["yaw_deg"].max() > 90),
    "back key": ({"brake": 0.5}, lambda log: log["gear"][-1] == -1 and log["x"][-1] < -5),
}


@pytest.mark.parametrize("name", DRIVES)
def test_driving_is_the_same_on_a_deck_at_any_velocity(game, name):
    inputs, done = DRIVES[name]
    dials = {"pedals.mapping": "two_key", "assists.level": "casual"}
    decks = (0, 0, 0), (3, 0, 0), (25, 0, 0), (-25, 0, 0), (12, -30, 2)
    still, *moving = (game(deck(*v), dials=dials).spawn().drive(5, **inputs) for v in decks)
    assert done(still)
    for log in moving:
        assert_same(log, still)


def test_air_drag_stays_relative_to_the_world(game):
    log = game(deck(25, 0, 0), dials={"chassis.drag_area_m2": 2}).spawn().drive(2, selector=0)
    # Less the rolling resistance, on a mass that includes the wheels' inertia.
    pushed = (0.5 * 1.225 * 2 * 24.4**2 - 0.012 * 4 * WHEEL_N) / (1200 + 4 / 0.3**2)
    assert np.diff(log["velocity"][[49, 99], 0]) == approx(-pushed, rel=0.1)


@pytest.mark.parametrize("cured", [True, False])
def test_it_stays_parked_on_a_turntable(game, cured):
    car = game(table := Ground(turn_rad_per_s=0.4)).spawn(at=(5, 0, 0))
    # A body moves along a chord in each tick, which is half a tick's turn off the tangent.
    per_s, tangent = 0.4**2 * 0.02 / 2, table.velocity_at
    if cured:
        table.velocity_at = lambda *at: tangent(*at) + array(car.body.position) * (per_s, per_s, 0)
    log, inward = car.drive(6, handbrake=1), 0 if cured else 5 * per_s
    assert log["x"][-1] - log["x"][-201] == approx(-4 * inward, abs=1e-3)
    assert np.ptp(log["y"][-200:]) < 1e-3 and np.abs(log["yaw_deg"]).max() < 0.05
    assert log["gear"].max() == 1 and log["rpm"] == approx(900, abs=1)


def test_it_stays_parked_on_a_lift_and_weighs_more_as_that_gathers_speed(game):
    lift = Ground(velocity=lambda time_s: (0, 0, 2 * min(time_s, 3)))
    log = game(lift).spawn().drive(6, handbrake=1)
    assert log["load_n"][148] == approx(WHEEL_N + 300 * 2, rel=1e-3)
    assert log["z"][[148, -1]] == approx([HEIGHT_M - 300 * 2 / SPRING_N_PER_M, HEIGHT_M], abs=1e-4)
    assert np.abs([log["x"], log["y"]]).max() < 1e-4


def test_a_hop_on_a_fast_deck_changes_no_gear(game):
    def hop(ground):
        car = game(ground).spawn(5)
        car.push((0, 0, 6))
        car.body.spin_rad_per_s.z = 0.5
        return car.drive(2, throttle=0.1)

    still, moving = hop(Ground()), hop(deck(30, 10, 0))
    flying = moving["load_n"].max(axis=1) == 0
    assert flying.sum() > 40 and np.ptp(moving["gear"][flying]) == 0
    assert_same(moving, still)


def test_an_unflip_holds_it_on_the_deck(game):
    car = game(deck(20, 15, 0)).spawn()
    car.drive(0.1)
    car.push((0, 0, 5))
    car.body.spin_rad_per_s.x = 2 * np.pi
    last = {name: column[-1] for name, column in car.drive(0.5).items()}
    assert abs(last["roll_deg"]) > 90
    held = car.drive(0.4, unflip=True, throttle=1)
    assert np.abs([held[axis] - last[axis] for axis in "xy"]).max() < 0.01
    assert held["speed"][1:].max() < 1e-3
    assert car.drive(1)["velocity"][-1, 0] > 2


def test_it_glances_off_a_railing_that_moves_with_the_deck(game):
    def glanced(ground):
        car = game(ground, dials={"damage.strength": 1})
        car.spawn(20, heading=(1, np.tan(np.radians(20)), 0))

        def railing():
            del car.collide
            car.body.velocity.y = ground.velocity(0)[1]
            return 0, -1, 0

        car.collide = railing
        return car.drive(1, selector=0), car.forces.damage

    (still, damage), *moving = map(glanced, (Ground(), deck(-25, 0, 0), deck(10, 20, 0)))
    assert still["speed"][0] == approx(0.75 * 20, rel=0.01) and damage > 0
    for log, suffered in moving:
        assert_same(log, still)
        assert suffered == approx(damage, rel=1e-3)


def ridges(**more):
    x = np.arange(-5, 130, 0.01)
    return Ground(np.c_[x, 0.0125 * (1 - np.cos(2 * np.pi * x / 0.5)) * (x > 5)], **more)


@CASTS
@pytest.mark.parametrize("kmh", [86, 90, 91, 94])
def test_ridges_a_tick_apart_neither_toss_the_body_nor_drive_it(game, casts, kmh):
    log = game(ridges(), casts).spawn(kmh * KMH).drive(4, selector=0)
    assert np.abs(log["z"] - HEIGHT_M).max() < 0.04
    assert np.abs([log["pitch_deg"], log["roll_deg"]]).max() < 1
    # In each second it loses at least half of what the rolling resistance takes.
    speeds = log["velocity"][:, 0]
    assert (speeds[50:] - speeds[:-50]).max() < -0.5 * 0.012 * 9.81


@pytest.mark.parametrize("engine", CONVENTIONS)
def test_the_further_casts_feel_the_same_in_any_engine_and_on_a_deck(game, engine):
    still = game(ridges()).spawn(25).drive(1, selector=0)
    moving = game(ridges(velocity=lambda _: (-25, 4, 1)), engine=engine).spawn(25)
    assert_same(moving.drive(1, selector=0), still, pitch_deg=0.02)


@pytest.mark.parametrize(("speed", "sweeps"), [(0, 1), (2, 1), (6, 3), (25, 6), (100, 10)])
def test_there_is_a_further_cast_for_each_half_radius_and_none_when_slow(game, speed, sweeps):
    car = game().spawn(speed)
    assert car.drive(0.02)["load_n"] == approx(WHEEL_N, rel=1e-3)
    assert car.sweeps == sweeps


@pytest.mark.parametrize("spoiled", [[1], [2], [4], [6], [1, 2, 3, 4, 5, 6]])
def test_a_nan_among_the_further_casts_is_a_miss_and_leaves_the_rest_as_set(game, spoiled):
    def drive(spoil):
        car = game().spawn(25)
        wheel, sweep = car.hits.wheel[0], car.sweep
        wheel.friction = 0.7
        car.sweep = lambda: (sweep(), car.sweeps - 30 in spoiled and spoil(wheel))
        log = car.drive(1, selector=0)
        assert wheel.friction == np.float32(0.7)
        return log

    missed = drive(lambda wheel: setattr(wheel, "hit", False))
    np.testing.assert_equal(drive(lambda wheel: setattr(wheel.normal, "x", np.nan)), missed)
    # At worst the wheel bears nothing for a tick, which takes 0.05 m/s from the body.
    assert np.abs(missed["velocity"][:, 2]).max() < 0.06
    assert missed["speed"][-1] == approx(25 - 0.012 * 9.81, abs=0.03)


@pytest.mark.parametrize("casts", ["further", "probes"])
def test_a_jump_leaves_along_the_ramp_wherever_in_a_tick_that_ends(game, casts):
    points = (-50, -5), (10, 1), (10, -20), (99, -20)
    for start in np.linspace(0, 0.4, 5):
        car = game(Ground(points), casts).spawn(20, (start, 0, start / 10), (-0.1, 0, 1))
        log = car.drive(0.8, selector=0)
        (ahead, _, up), x = log["velocity"][-1], log["x"][-1]
        # Each axle bears half of the weight up to the lip: on average, until the middle is there.
        # A tick more or less would be 0.2 m/s.
        assert up + 9.81 * (x - 10) / ahead == approx(ahead / 10, abs=0.1)


@pytest.mark.parametrize("handbrake", [0, 1])
@pytest.mark.parametrize("start", [2.0, 2.35])
def test_it_comes_to_rest_against_a_kerb(game, start, handbrake):
    kerb = Ground([(-50, 5), (4, -0.4), (4, -0.28), (50, -4.88)])
    car = game(kerb).spawn(at=(start, 0, -start / 10), normal=(0.1, 0, 1))
    assert car.drive(3, selector=0)["x"].max() > 4 - 1.3 - 0.24
    log = car.drive(5, handbrake=handbrake)
    assert log["x"][-1] < 4 - 1.3 and log["speed"][-50:].max() < 1e-3
    assert np.ptp(log["load_n"][-50:], axis=0).max() < 1e-3 * WHEEL_N


def buzz(log):
    """How far a load lies off the line between its two neighbors, in shares of the mean load."""
    return np.abs(np.diff(log["load_n"], 2, axis=0)).max() / 2 / log["load_n"].mean()


@CASTS
@pytest.mark.parametrize("tick_hz", [30, 50])
@pytest.mark.parametrize(("speed", "steer"), [(0, 0), (8, 0.1)])
def test_a_stiff_tall_kart_does_not_buzz(library, casts, tick_hz, speed, steer):
    dials = {
        "chassis": {"com_height_m": 0.57, "roll_inertia_scale": 0.7},
        "suspension": {"bump_ns_per_m": 4000, "rebound_ns_per_m": 4000},
    }
    car = Game(library, set_dials(load_car("kart"), dials), Ground(), casts, tick_hz).spawn(speed)
    car.body.spin_rad_per_s.x = 0.3
    car.drive(2, selector=0, steer=steer)
    assert buzz(car.drive(1)) < 0.01


@CASTS
@pytest.mark.parametrize("speed", [0, 25])
def test_a_teleport_gives_no_kick(game, casts, speed):
    car = game(Ground([(-50, 0), (100, 0), (100, 7), (999, 7)]), casts).spawn(speed)
    car.drive(0.2, selector=0)
    turn, body = Rotation.from_rotvec([0, 0, 2]), car.body
    body.position = 500, 40, 7 + body.position.z
    body.velocity = tuple(turn.apply(array(body.velocity)))
    body.rotation = tuple((turn * car.rotation()).as_quat())
    body.spin_rad_per_s = tuple(turn.apply(array(body.spin_rad_per_s)))
    assert car.drive(1)["load_n"] == approx(WHEEL_N, rel=0.01)


@CASTS
@pytest.mark.parametrize(
    "change", [{"spring_n_per_m": 60_000}, {"spring_n_per_m": 15_000}, {"cast_radius_scale": 0.5}]
)
def test_new_suspension_dials_give_no_kick(game, reference, casts, change):
    car = game(None, casts).spawn(20)
    car.drive(0.2, selector=0)
    car.prepare(set_dials(reference, {"suspension": change}))
    # The mounts move to keep the ride height, so nothing should change.
    log = car.drive(1)
    assert log["load_n"] == approx(WHEEL_N, rel=0.05)
    assert log["z"] == approx(HEIGHT_M, abs=1e-3)


@CASTS
@pytest.mark.parametrize("speed", [0, 3, 25])
@pytest.mark.parametrize("grade", [0, 0.1])
def test_floats_ten_kilometers_out_do_not_buzz(game, casts, speed, grade):
    ground = Ground([(9e3, -1e3 * grade), (11e3, 1e3 * grade)])
    car = game(ground, casts).spawn(speed, (1e4, 1e4, 0), (-grade, 0, 1))
    car.drive(2, throttle=0.15 * bool(speed), handbrake=not speed)
    # A last digit there is 1 mm, or 0.1 mm of height: 0.5% of the load, by way of a damper.
    assert buzz(car.drive(1)) < 0.02


@pytest.fixture
def ring(reference):
    """The file of a driver for a ring of 100 m, which starts at the origin along x."""
    path = 100j - 100j * np.exp(2j * np.pi * np.arange(12) / 12)
    line = Line(points_m=np.column_stack([path.real, path.imag]), closed=True, corner_m="off")
    rows = np.array([[z.real, z.imag, 0.01, 20, 0, 5, 5, 1, 20] for z in path])
    return driver_file.text(Driver(rows, Gains(), 32, 31), line, "ring", plain_dials(reference))


def test_a_driver_that_is_cut_off_or_out_of_range_is_refused_as_that(library, ring):
    def load(text):
        library.check(library.load_driver(text.encode(), library.new("Driver"), library.ffi.NULL))

    load(ring)
    for end in range(1500):
        with pytest.raises(ValueError, match=r"cut off.*Delete it"):
            load(ring[:end])
    for old, new in ('"yaw_s": ', '"yaw_s": -'), ("[50.0,", "[1e39,"), ("[-50.0,", "[-1e39,"):
        with pytest.raises(ValueError, match=r"out of range.*Delete it"):
            load(ring.replace(old, new))


@pytest.mark.parametrize("order", ["skill", "aside_m", "most_m_per_s"])
def test_an_order_that_is_nan_counts_as_its_default(library, game, ring, order):
    car, driver, orders = game().spawn(5), library.new("Driver"), library.new("Orders")
    library.check(library.load_driver(ring.encode(), driver, library.ffi.NULL))
    library.default_orders(orders)

    def asked():
        inputs, racer = library.new("Inputs"), library.new("Racer")
        library.drive(car.rig, driver, orders, car.body, car.hits, car.state, racer, inputs)
        return inputs.throttle, inputs.steer, inputs.handbrake

    usual = asked()
    setattr(orders, order, np.nan)
    assert asked() == usual and usual[0] > 0
