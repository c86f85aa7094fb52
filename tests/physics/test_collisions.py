"""The hull against the ground, walls and boxes; damage; the unflip."""

import equinox as eqx
import jax
import numpy as np
import pytest
from pytest import approx

import diffcar
from diffcar import World
from diffcar.base.safe_math import floats
from diffcar.base.vectors import Quaternion
from diffcar.terrain import Box, Curb, Wall
from harness.driving import KMH, G, at, drive, first, hasty_jit, placed, reference_car, wheels
from validation.endurance import SLACK_M

# Nothing but the hit acts: the tires have no grip, and the hit is at the center of mass's height.
PLAIN = {"collision.glance_strength": 0, "collision.friction": 0, "tire.rolling_resistance": 0}
SLICK = {f"grip_{wheel}": 0 for wheel in ("fl", "fr", "rl", "rr")}
FAR = {"x_m": 9000}


def among(wall=FAR, box=FAR, other=FAR, **world):
    """One structure for every case, so that they share a program."""
    return World(terrain=Wall(**wall) + Box(**box) + Wall(**other), **world)


def along_wall(angle_deg, kmh):
    return {"speed_m_per_s": kmh * KMH, "yaw_deg": 90 - angle_deg}


@pytest.mark.parametrize("restitution", [0, 0.2, 0.8])
def test_a_head_on_hit_rebounds_by_the_restitution_from_the_true_moment(restitution):
    car = reference_car(PLAIN | {"collision.restitution": restitution})
    for wall_x in (6.15, 6.22, 6.31):
        trace = drive(car, 1, among({"x_m": wall_x}), at(10), **SLICK)
        gap = wall_x - 0.15 - 2
        assert trace["forward_m_per_s"][-1] == approx(-10 * restitution, abs=0.02)
        assert trace["x_m"][-1] == approx(gap - restitution * (10 - gap), abs=0.01)
        assert trace["impact_m_per_s"].sum() == approx(10 * (1 + restitution), rel=0.01)
        assert np.abs(trace["yaw_deg"]).max() < 0.01


def test_a_hit_off_center_imparts_the_spin_that_momentum_says():
    post = {"x_m": 6, "y_m": 0.6, "length_m": 0.02, "width_m": 0.02}
    trace = drive(reference_car(PLAIN), 1, among(box=post), at(10), **SLICK)
    hit, gyration = first(trace["impact_m_per_s"] > 0), (4**2 + 1.8**2) / 12
    kick = 1.2 * 10 / (1 + 0.59**2 / gyration)
    assert trace["impact_m_per_s"][hit] == approx(kick, rel=0.01)
    assert np.radians(trace["yaw_rate_deg_per_s"][hit]) == approx(kick * 0.59 / gyration, rel=0.02)


def test_friction_takes_its_share_of_a_flat_side_hit():
    car, world = (
        reference_car(PLAIN | {"collision.friction": 0.3}),
        among({"y_m": 2, "yaw_deg": 90}),
    )
    start = eqx.tree_at(
        lambda s: s.body.velocity_m_per_s.y, placed(car, world, **at(20)), floats(5)
    )
    trace = drive(
        reference_car(PLAIN | {"collision.friction": 0.3, "collision.restitution": 0}),
        1,
        world,
        start,
        **SLICK,
    )
    assert trace["speed_m_per_s"][-1] == approx(20 - 0.3 * 5, rel=0.01)


@pytest.mark.parametrize("angle_deg", [20, 27, 34])
def test_a_glancing_hit_turns_the_car_along_the_wall_at_three_quarters_of_its_speed(angle_deg):
    trace = drive(reference_car(), 2, among({"x_m": 5}), along_wall(angle_deg, 80), selector="N")
    hit = first(trace["impact_m_per_s"] > 0)
    kept = trace["speed_m_per_s"][[hit, hit + 50]] / trace["speed_m_per_s"][hit - 1]
    assert kept[0] == approx(0.75, abs=0.005)
    assert kept[1] > 0.68
    assert abs(trace["yaw_deg"][-1] - 90) < 12


def test_a_graze_keeps_more_and_a_steep_hit_is_left_to_the_physics():
    wall = among({"x_m": 3})
    assert (
        drive(reference_car(), 2, wall, along_wall(5, 80), selector="N")["speed_m_per_s"][-1] > 20.5
    )
    steep = [
        drive(reference_car({"collision.glance_strength": strength}), 0.2, wall, along_wall(65, 80))
        for strength in (0, 1)
    ]
    hit = first(steep[0]["impact_m_per_s"] > 0)
    assert steep[0]["speed_m_per_s"][hit] == steep[1]["speed_m_per_s"][hit] < 15


@pytest.mark.parametrize("name", ["coupe", "kart"])
def test_nothing_tunnels_at_any_speed(name):
    car, random = diffcar.load_car(name), np.random.default_rng(0)
    for _ in range(25):
        start = {"speed_m_per_s": random.uniform(60, 200), "yaw_deg": random.uniform(-60, 60)}
        wall = {"x_m": random.uniform(10, 14), "thickness_m": 0.01, "rise_m": 50, "span_m": 5000}
        assert drive(car, 1, among(wall), start)["x_m"].max() < wall["x_m"] - 0.1
        post = {
            "x_m": wall["x_m"],
            "y_m": random.uniform(-0.5, 0.5),
            "length_m": 0.05,
            "width_m": 0.05,
        }
        assert drive(car, 1, among(box=post), start | {"yaw_deg": 0})["impact_m_per_s"].max() > 20


def test_a_narrowing_corner_stops_it():
    sides = [
        {"x_m": 40, "yaw_deg": 90 + side * 12, "thickness_m": 0.05, "rise_m": 50}
        for side in (1, -1)
    ]
    world = among(sides[0], other=sides[1])
    trace = drive(reference_car(), 4, world, {"speed_m_per_s": 70, "yaw_deg": 3}, throttle=1)
    assert trace["x_m"].max() < 40 - 0.6 / np.tan(np.radians(12)) - 1
    assert np.all(np.abs(trace["y_m"]) < (40 - trace["x_m"]) * np.tan(np.radians(12)))


@pytest.mark.parametrize("speed", [30, 45, 60, 75])
def test_a_wedge_stops_it_before_the_hull_is_buried(speed):
    half = np.radians(7)
    sides = [{"x_m": 40, "yaw_deg": 90 + side * 7, "thickness_m": 0.05} for side in (1, -1)]
    car = reference_car({"collision.glance_strength": 0})
    trace = drive(car, 2, among(sides[0], other=sides[1]), at(speed))
    length, width = (float(diffcar.get_dial(car, f"chassis.{k}_m")) for k in ("length", "width"))
    # The nose is as wide as the gap here.
    full_m = 40 - (width / 2 + 0.025 / np.cos(half)) / np.tan(half) - length / 2
    assert 0 < (trace["x_m"].max() - full_m) * np.sin(half) < SLACK_M


def test_it_slides_along_a_wall_past_a_joint_and_backs_away_from_one():
    halves = [{"x_m": 1.1, "y_m": y, "span_m": 60} for y in (0, 60)]
    world = among(halves[0], other=halves[1])
    trace = drive(reference_car(), 5, world, along_wall(0, 36), throttle=1, steer=-0.15)
    assert np.mean(trace["impact_m_per_s"] > 0) > 0.8
    assert trace["y_m"][-1] > 60
    assert trace["impact_m_per_s"].max() < 1

    selector = lambda t: np.where(t < 4, 1, -1)  # noqa: E731
    trace = drive(reference_car(), 6, among({"x_m": 5}), throttle=1, selector=selector)
    assert trace["x_m"][199] == approx(2.85, abs=0.02)
    assert trace["x_m"][-1] < -2


def test_a_near_miss_changes_no_bit(reference):
    inputs = {"start": at(60), "throttle": 1}
    missed = drive(reference, 1, among(box={"x_m": 20, "y_m": 1.91}), **inputs)
    alone = drive(reference, 1, among(), **inputs)
    assert all(np.array_equal(missed[name], alone[name]) for name in alone)


def test_wheels_drive_on_a_box_and_a_low_wall_stops_the_hull(reference):
    deck = among(box={"length_m": 20, "width_m": 20, "rise_m": 2, "surface": "ice"})
    trace = drive(reference, 4, deck, {"position_m": (0, 0, 2.1)}, throttle=lambda t: t > 3)
    assert trace["z_m"][149] == approx(2.5, abs=1e-3)
    assert wheels(trace, "load_{}_n")[:, 149] == approx(1200 * G / 4, rel=0.01)
    assert 0 < trace["longitudinal_g"][-1] < 0.06
    assert drive(reference, 3, among({"x_m": 6, "rise_m": 0.5}), at(8))["x_m"].max() < 4


@pytest.mark.slow
def test_a_cliff_in_the_terrain_is_a_wall(reference):
    trace = drive(reference, 2, World(terrain=Curb(x_m=10, rise_m=3)), at(30))
    assert trace["x_m"].max() < 8.1
    assert trace["z_m"].max() < 2


def tipped(car, world, roll_deg, yaw_deg=0.0, **start):
    turned = Quaternion.from_angles(*floats(np.radians([yaw_deg, 0, roll_deg])))
    state = placed(car, world, position_m=(0, 0, 0.8), yaw_deg=yaw_deg, **start)
    return eqx.tree_at(lambda s: s.body.orientation, state, turned)


@pytest.mark.parametrize(("roll_deg", "height_m"), [(175, 0.98), (95, 0.9)])
def test_it_comes_to_rest_on_its_roof_or_side_and_slides_by_its_friction(
    reference, roll_deg, height_m
):
    trace = drive(reference, 6, start=tipped(reference, World(), roll_deg, **at(12)))
    assert (trace["speed_m_per_s"][60] - trace["speed_m_per_s"][110]) == approx(0.4 * G, rel=0.03)
    assert trace["z_m"][-50:] == approx(height_m, abs=3e-3)
    assert trace["speed_m_per_s"][-50:].max() < 2e-3


def test_an_unflip_levels_it_with_the_ground_and_holds_it_briefly(reference):
    hill = World(grade_pct=10)
    start = tipped(reference, hill, 180, yaw_deg=180)
    trace = drive(reference, 5, hill, start, unflip=lambda t: t > 2.99, throttle=1)
    assert abs(trace["roll_deg"][149]) > 170
    held = slice(150, 170)
    assert trace["roll_deg"][held] == approx(0, abs=0.1)
    assert trace["pitch_deg"][held] == approx(np.degrees(np.arctan(0.1)), abs=0.05)
    assert trace["yaw_deg"][held] == approx(trace["yaw_deg"][149], abs=1)
    assert (trace["z_m"] - 0.1 * trace["x_m"])[held] == approx(0.5 * np.hypot(1, 0.1), abs=2e-3)
    assert trace["speed_m_per_s"][held].max() < 1e-4
    assert wheels(trace, "load_{}_n")[:, 169] == approx(1200 * G / 4, rel=0.03)
    assert trace["forward_m_per_s"][-1] > 5


@pytest.mark.parametrize("deck_m", [0, 2])
def test_an_unflip_stands_on_what_is_under_it_and_not_on_a_rail_beside_it(reference, deck_m):
    rail = {"y_m": 1.06, "yaw_deg": 90, "rise_m": deck_m + 0.45}
    world = among(rail, {"length_m": 20, "width_m": 20, "rise_m": deck_m} if deck_m else FAR)
    trace = drive(reference, 2, world, {"position_m": (0, 0, deck_m + 0.3)}, unflip=lambda t: t > 1)
    assert trace["roll_deg"][55:] == approx(0, abs=0.1)
    assert trace["z_m"][55:] == approx(deck_m + 0.5, abs=2e-3)


@pytest.mark.parametrize("name", ["hatch", "kart", "offroader"])
def test_a_wreck_loses_its_share_of_the_cars_own_top_speed(name):
    car = diffcar.load_car(name)
    start = placed(car, World())
    sound, wrecked = (
        drive(car, 150, start=state, throttle=1)["speed_m_per_s"][-1]
        for state in (start, eqx.tree_at(lambda s: s.vehicle.damage, start, floats(1)))
    )
    assert wrecked / sound == approx(0.6, abs=0.025)


def test_impacts_add_up_to_damage_only_when_it_is_on():
    walls = among({"x_m": 6}, other={"x_m": -6})
    bouncy = PLAIN | {"collision.restitution": 0.5}
    assert drive(reference_car(bouncy), 4, walls, at(16), **SLICK)["damage"].max() == 0
    trace = drive(reference_car(bouncy | {"damage.strength": 1}), 4, walls, at(16), **SLICK)
    assert trace["damage"][-1] == approx((24 + 12 + 6 - 3 * 2.5) / 60, rel=0.01)


def test_damage_costs_grip_top_speed_and_steering():
    car = reference_car({"brakes.torque_nm": 1e5, "governor.top_speed_kmh": 150})

    def wrecked(speed):
        return eqx.tree_at(lambda s: s.vehicle.damage, placed(car, World(), **at(speed)), floats(1))

    assert drive(car, 1, start=wrecked(30), brake=1)["longitudinal_g"][-1] == approx(-0.6, rel=0.01)
    assert 86 < drive(car, 20, start=wrecked(0), throttle=1)["speed_m_per_s"].max() / KMH <= 90
    assert drive(car, 1, start=wrecked(0), steer=1)["steer_angle_deg"][-1] == approx(19.2, rel=1e-3)


@pytest.mark.slow
def test_a_bounce_has_the_gradient_of_its_closed_form():
    def ending(numbers):
        wall_x, restitution, speed = numbers
        car = reference_car(PLAIN | {"collision.restitution": restitution})
        world = World(terrain=Wall(x_m=wall_x), friction=0)
        start = diffcar.spawn(car, world, speed_m_per_s=speed)
        return diffcar.rollout(car, world, start, diffcar.Inputs(), 50)[1]["x_m"][-1]

    # x = gap - e·(v·t - gap), with a gap of 4.07 m.
    slopes = hasty_jit(jax.jacfwd(ending))(floats([6.22, 0.4, 10]))
    assert slopes == approx([1.4, -5.93, -0.4], rel=0.01)
