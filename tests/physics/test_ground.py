"""Wheels on ridges, in corners, through dips and far from the origin. Random cases are seeded."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from pytest import approx

import diffcar
from benchmarks import buzz
from diffcar import Inputs, World, load_car, set_dials, stack_cars
from diffcar.maneuvers import Jump, StepSteer
from diffcar.terrain import Bank, Box, Bump, Curb, Heightfield, Ramp, Ridges, Slope, Wall
from harness.driving import G, at, drive, measured, wheels
from harness.sampling import any_valid
from validation.rough import coast_over_ridges, quarter_car_lift_m

pytestmark = pytest.mark.slow

FLEET = ("hatch", "coupe", "pickup", "offroader")


def spread(random, low, high, count):
    return np.exp(random.uniform(np.log(low), np.log(high), count))


def suspended(car, mass, spring, bump, rebound):
    dials = "spring_n_per_m", "bump_ns_per_m", "rebound_ns_per_m", "travel_m"
    values = zip(dials, (spring, bump, rebound, 0.5), strict=True)
    return set_dials(car, {"chassis.mass_kg": mass} | {f"suspension.{k}": x for k, x in values})


@pytest.mark.parametrize("hz", [50, 500])
def test_a_body_does_not_follow_a_rumble_strip(reference, hz):
    ridges = Ridges(x_m=5, rise_m=0.025, spacing_m=0.5, count=400)
    trace = drive(reference, 4, World(terrain=ridges, tick_hz=hz), at(25), selector="N")
    assert np.abs(trace["z_m"] - 0.5).max() < 0.04
    assert np.abs(trace["pitch_deg"]).max() < 1
    assert not trace["impact_m_per_s"].any()
    # Rolling resistance alone takes 0.45 m/s.
    assert 24 < trace["speed_m_per_s"][-1] < 24.6


@pytest.mark.parametrize("hz", [30, 50, 240])
def test_no_ridges_lift_the_body_more_than_a_tire_and_a_damper_would(reference, hz):
    random, count = np.random.default_rng(hz), 160
    mass, frequency = spread(random, 200, 3000, count), random.uniform(1.1, 2.2, count)
    spring = mass / 4 * (2 * np.pi * frequency) ** 2
    ratio = random.uniform(0.2, 0.7, count)
    rebound = ratio * np.sqrt(spring * mass)
    bump = rebound * random.uniform(0.6, 1, count)
    rise, spacing, speed = (spread(random, *x, count) for x in ((0.005, 0.06), (0.05, 8), (3, 70)))
    # A third have about a whole number of ridges in each tick, which one cast would alias.
    whole = random.integers(1, 4, count) * random.uniform(0.95, 1.05, count)
    spacing = np.where(np.arange(count) % 3, spacing, speed / hz / whole)

    cars = jax.vmap(lambda *x: suspended(reference, *x))(mass, spring, bump, rebound)
    trace = coast_over_ridges(cars, rise, spacing, speed, hz)
    quarter = quarter_car_lift_m(mass / 4, spring, bump, rebound, rise, spacing, speed).max(axis=0)
    # A round wheel rides the crests of short ridges, which are then a step of their height. Through
    # a damper, a step overshoots by this much.
    zeta = bump / np.sqrt(spring * mass)
    step = rise * (1 + np.exp(-2 * zeta * np.arccos(zeta) / np.sqrt(1 - zeta**2)))
    lift = trace["z_m"] - 0.5
    assert (lift.max(axis=1) < np.maximum(quarter, step) + 0.002).all()
    assert (trace["speed_m_per_s"][:, -1] < speed).all()
    assert not trace["impact_m_per_s"].any()


def test_a_bump_shorter_than_a_tick_is_felt_wherever_in_the_tick_it_comes(reference):
    def lift(x_m):
        bump = Ridges(x_m=x_m, rise_m=0.03, spacing_m=0.2, count=1)
        return drive(reference, 1, World(terrain=bump), at(25), selector="N")["z_m"].max() - 0.5

    lifts = np.array([lift(x) for x in 8 + np.arange(8) * 0.0625])
    # The dampers give the body their rate times the area under the wheels' path, over the speed.
    assert lifts.min() > 0.5 * 4 * 2500 / 1200 * (0.03 * 0.1) / 25
    assert lifts.max() < 3 * lifts.min()


def at_rest(trace, ticks=50):
    shake = np.hypot(trace["longitudinal_g"], trace["lateral_g"])[..., -ticks:]
    return (shake.max(axis=-1) < 0.02) & (np.median(shake, axis=-1) < 0.001)


@pytest.mark.parametrize("handbrake", [0, 1])
def test_a_car_rests_against_a_curb(handbrake):
    world = World(terrain=Slope(grade_pct=-10) + Curb(x_m=1.6))
    car = load_car("hatch-tuned")
    trace = drive(car, 12, world, selector="N", handbrake=lambda t: handbrake * (t >= 4))
    assert at_rest(trace, 100)
    assert np.ptp(wheels(trace, "load_{}_n")[:, -100:], axis=1).max() < 10
    assert 0.3 < trace["x_m"][-1] < 0.5


@pytest.mark.parametrize("kind", ["curb", "box", "ditch"])
def test_any_car_rests_in_any_corner(kind):
    random, count = np.random.default_rng(len(kind)), 24
    five = {"gearbox.ratios": [3.6, 2.1, 1.4, 1.05, 0.85]}
    cars = [set_dials(load_car(name), five) for name in random.choice(FLEET, count)]
    ranges = (0.08, 0.14), (3, 9), (-3, 3)

    def rest(car, rise, grade, yaw):
        front = diffcar.get_dial(car, "chassis.wheelbase_m")
        front *= 1 - diffcar.get_dial(car, "chassis.front_weight_share")
        if kind == "ditch":
            sides = np.minimum(np.abs(np.arange(-40, 41)) / 15 - 1, 0)[:, None] * np.ones(2) * rise
            corner = Heightfield(heights_m=sides, cell_m=0.02, x_m=front - 0.75, yaw_deg=yaw)
        elif kind == "box":
            corner = Box(x_m=front + 0.9, length_m=1, width_m=9, rise_m=rise, yaw_deg=yaw)
        else:
            corner = Curb(x_m=front + 0.4, rise_m=rise, yaw_deg=yaw)
        world = World(terrain=corner, grade_pct=-grade * (1 if kind == "curb" else 0.4))
        return diffcar.rollout(car, world, diffcar.spawn(car, world), Inputs(selector="N"), 750)[1]

    trace = jax.jit(jax.vmap(rest))(stack_cars(cars), *(random.uniform(*x, count) for x in ranges))
    assert at_rest(jax.tree.map(np.asarray, trace)).all()
    assert (np.abs(trace["x_m"][:, -1]) < 0.6).all()


@pytest.mark.parametrize("name", ["kart-tuned", "hatch-tuned"])
def test_a_brush_with_a_cliff_throws_no_car(name):
    random, car = np.random.default_rng(3), load_car(name)

    def brush(rise, yaw, speed):
        world = World(terrain=Curb(y_m=3, yaw_deg=90, rise_m=rise))
        state = diffcar.spawn(car, world, speed_m_per_s=speed, yaw_deg=yaw)
        return diffcar.rollout(car, world, state, Inputs(selector="N"), 200)[1]

    rise, yaw, speed = (random.uniform(*x, 48) for x in ((1.5, 3), (8, 30), (5, 25)))
    trace = jax.jit(jax.vmap(brush))(rise, yaw, speed)
    energy = trace["speed_m_per_s"] ** 2 / 2 + G * trace["z_m"]
    assert (energy.max(axis=1) < 1.01 * energy[:, 0]).all()
    # A tire can catch the face and roll the car over, but no higher than on to its end.
    assert trace["z_m"].max() < 2.5


@pytest.mark.parametrize("load_g", [3, 4.5, 6])
def test_the_wheels_carry_the_load_of_a_dip(reference, load_g):
    car = set_dials(reference, {"chassis.clearance_m": 0.4})
    ramp = Ramp(x_m=10, rise_m=100, angle_deg=45, blend=0.3)
    radius = float(ramp.radius_m)
    speed = np.sqrt((load_g - 1) * G * radius)
    trace = drive(car, 4, World(terrain=ramp), at(speed), selector="N")
    arc = (trace["x_m"] > 10 + 0.6 * ramp.run_m) & (trace["x_m"] < 0.95 * ramp.run_m)
    pressed = trace["speed_m_per_s"] ** 2 / (G * radius) + np.cos(np.radians(trace["pitch_deg"]))
    carried = wheels(trace, "load_{}_n").sum(axis=0) / (1200 * G)
    assert carried[arc].mean() == approx(pressed[arc].mean(), rel=0.02)
    assert not trace["impact_m_per_s"][trace["x_m"] < ramp.run_m].any()


def test_a_higher_ramp_lands_harder(reference):
    car = set_dials(reference, {"chassis.clearance_m": 0.5})
    loads = [measured(car, Jump(rise_m=rise, angle_deg=15))["peak_load"] for rise in (0.5, 1, 2)]
    assert loads[0] < 0.95 * loads[1] < 0.9 * loads[2]
    assert loads[1] > 4


STIFF_KART = {"chassis.com_height_m": 0.57, "chassis.roll_inertia_scale": 0.7}


def damped(rate):
    dampers = {"suspension.bump_ns_per_m": rate, "suspension.rebound_ns_per_m": rate}
    return set_dials(load_car("kart-tuned"), STIFF_KART | dampers)


@pytest.mark.parametrize("rate", [2080, 4000])
def test_a_stiff_tall_kart_steers_as_it_does_with_short_ticks(rate):
    coarse, fine = (measured(damped(rate), StepSteer(), World(tick_hz=hz)) for hz in (50, 240))
    assert coarse["overshoot_pct"] == approx(fine["overshoot_pct"], abs=3)
    assert coarse["yaw_gain_per_s"] == approx(fine["yaw_gain_per_s"], rel=0.01)


@pytest.mark.parametrize("hz", [30, 144])
def test_no_valid_car_buzzes_or_has_a_nan_for_a_gradient(hz):
    swings, finite = buzz.checked(any_valid(200, seed=hz), World(tick_hz=hz))
    assert swings.max() <= buzz.ALLOWED
    assert finite.all()


def test_the_measure_of_buzz_tells_a_swing_each_tick_from_a_bounce():
    ticks = np.arange(100)[None]
    assert buzz.swing(0.02 * (-1.0) ** ticks, 50) == approx(0.02)
    assert buzz.swing(0.05 * np.cos(2 * np.pi * ticks / 3), 50) > buzz.ALLOWED
    assert buzz.swing(np.abs(np.sin(0.3 * ticks)), 50) == 0


def test_a_slow_car_goes_its_way_far_from_the_origin(reference):
    start = {"speed_m_per_s": 10 / 3.6, "yaw_deg": 14}
    near, far = (
        drive(reference, 4, start=start | {"position_m": (x, x, 0)}, selector="N")
        for x in (0, 388_000)
    )
    # A float32 out there is 31 mm coarse.
    assert far["y_m"] - 388_000 == approx(near["y_m"], abs=0.016)
    assert far["x_m"] - 388_000 == approx(near["x_m"], abs=0.016)
    assert near["y_m"][-1] == approx(np.tan(np.radians(14)) * near["x_m"][-1], rel=1e-3)


def test_a_drive_over_any_ground_is_the_same_anywhere():
    random, car = np.random.default_rng(0), load_car("hatch-tuned")
    heights = random.normal(0, 0.02, (40, 40))
    places = np.round(random.uniform(-1, 1, (16, 2)) * spread(random, 100, 9.9e5, (16, 1)))
    places[0] = 0

    def run(x, y):
        ground = Heightfield(heights_m=heights, x_m=x - 10, y_m=y - 20) + Bank(angle_deg=3)
        ground += Curb(x_m=x + 6, y_m=y, rise_m=0.06, yaw_deg=20) + Bump(x_m=x + 10, y_m=y + 1)
        world = World(terrain=ground + Wall(x_m=x, y_m=y + 5, yaw_deg=90), grade_pct=4.3)
        state = diffcar.spawn(car, world, speed_m_per_s=6.0, position_m=(x, y), yaw_deg=14)
        return diffcar.rollout(car, world, state, Inputs(throttle=0.3), 150)[1]

    trace = jax.jit(jax.vmap(run))(*places.T)
    assert trace["impact_m_per_s"][0].max() > 1
    for name, within in {"speed_m_per_s": 0.02, "yaw_deg": 0.2, "pitch_deg": 0.05}.items():
        assert np.abs(trace[name] - trace[name][0]).max() < within, name
    assert np.abs(trace["x_m"] - places[:, :1] - trace["x_m"][0]).max() < 0.05


def test_a_wall_stops_a_car_wherever_a_hill_takes_it():
    random, car, count = np.random.default_rng(2), load_car("hatch-tuned"), 32
    wave = np.sin(np.arange(60) * 0.5)[:, None] * np.ones(2)

    def run(grade, hill, x, rise, yaw, speed):
        ground = Heightfield(heights_m=hill * wave, cell_m=5, x_m=-150)
        wall = Wall(y_m=6, yaw_deg=90, span_m=400, rise_m=rise)
        world = World(terrain=ground + wall, grade_pct=grade)
        state = diffcar.spawn(car, world, speed_m_per_s=speed, position_m=(x, 0), yaw_deg=yaw)
        return diffcar.rollout(car, world, state, Inputs(throttle=1.0), 100)[1]

    ranges = (-15, 15), (0, 1.5), (-100, 100), (1.2, 3), (30, 150), (8, 25)
    trace = jax.jit(jax.vmap(run))(*(random.uniform(*x, count) for x in ranges))
    assert (trace["impact_m_per_s"].max(axis=1) > 1).all()
    assert trace["y_m"].max() < 6


@pytest.mark.parametrize("grade", [-10, 10])
def test_a_pavement_across_a_hill_is_driven_over(reference, grade):
    world = World(terrain=Wall(x_m=10, rise_m=0.04, thickness_m=8), grade_pct=grade)
    trace = drive(reference, 4, world, at(8), throttle=0.5)
    assert trace["x_m"][-1] > 20
    assert not trace["impact_m_per_s"].any()


def test_heights_that_were_swapped_into_a_field_are_felt_as_ridges(reference):
    heights = 0.025 * np.sin(np.arange(700) * np.pi / 5 + 0.3)[:, None] ** 2 * np.ones(3)
    level = Heightfield(heights_m=0 * heights, cell_m=0.1, x_m=-5)
    swapped = eqx.tree_at(lambda field: field.heights_m, level, jnp.asarray(heights))
    trace = drive(reference, 2, World(terrain=swapped), at(24.5), selector="N")
    assert np.ptp(trace["pitch_deg"][50:]) < 0.2


def test_a_low_wall_on_a_hill_is_driven_along_as_the_hill_itself(reference):
    deck = Wall(yaw_deg=90, thickness_m=6, rise_m=0.1)
    start = {"position_m": (50, 0, 0)}
    bare, over = (
        drive(reference, 2, World(terrain=ground, grade_pct=15), start, throttle=0.6)
        for ground in (Wall(yaw_deg=90, y_m=50), deck)
    )
    assert over["z_m"] == approx(bare["z_m"] + 0.1, abs=0.01)
    assert over["x_m"] == approx(bare["x_m"], abs=0.03)
