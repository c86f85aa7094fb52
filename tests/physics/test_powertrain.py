"""One engine, the automatic and two-key pedals: closed forms, and what no player should meet."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from pytest import approx

import diffcar
from diffcar import Inputs, World, get_dial, set_dials
from diffcar.terrain import Patch, Surface, Wall
from diffcar.world.model import changed
from harness.driving import KMH, G, at, drive, first, metrics, reference_car, wheels

RPM = np.pi / 30
RATIOS = 4 * np.array([3.6, 2.1, 1.4, 1.05, 0.85])
FLAT = {"engine.torque_curve": [[x, 1] for x in (0, 0.25, 0.5, 0.75, 1)]}
MANUAL, TWO_KEY = {"gearbox.mode": "manual"}, {"pedals.mapping": "two_key"}
CLASSES = ("hatch", "coupe", "pickup", "kart", "cop", "chase", "offroader")


def speed_at(rpm, gear):
    """Of the reference car."""
    return rpm * RPM * 0.3 / RATIOS[gear - 1]


def gears_of(trace, after_s=0.0):
    """In the order that they were in."""
    gear = trace["gear"][trace["time_s"] > after_s]
    return gear[np.append(True, np.diff(gear) != 0)].tolist()


def tuned(name, changes=None):
    return set_dials(diffcar.load_car(f"{name}-tuned"), changes or {})


@pytest.mark.parametrize("efficiency", [1, 0.5])
def test_in_neutral_the_engine_spins_up_against_its_inertia(efficiency):
    car = reference_car(FLAT | {"gearbox.efficiency": efficiency})
    trace = drive(car, 1, throttle=1, selector="N")
    expected = 900 + 200 / 0.15 * trace["time_s"] / RPM
    assert trace["rpm"][:19] == approx(expected[:19], rel=1e-4)
    assert 6400 < trace["rpm"][-1] <= trace["rpm"].max() <= 6500.01


def test_in_neutral_engine_braking_brings_it_back_to_idle(reference):
    rpm = drive(reference, 8, throttle=lambda t: t < 2, selector="N")["rpm"]
    assert rpm[149] == approx(rpm[99] * np.exp(-40 / (6500 * RPM) / 0.15), rel=0.005)
    assert (rpm[-1], rpm.min()) == approx((900, 900))


def test_put_in_neutral_the_engine_goes_on_from_its_speed(reference):
    rpm = drive(reference, 2, start=at(20), selector=lambda t: t < 1)["rpm"]
    assert rpm[50] == approx(rpm[49], rel=0.01)


def test_an_engine_with_no_inertia_revs_at_once_and_no_further():
    car = reference_car({"engine.inertia_kg_m2": 0})
    rpm = drive(car, 2, throttle=lambda t: t < 1, selector="N")["rpm"]
    assert 6400 < rpm[10] <= rpm.max() <= 6500.01
    assert rpm[51] == approx(900)


@pytest.mark.parametrize("inertia_share", [0, 1])
def test_one_wheel_on_ice_takes_the_engine_to_its_limiter(inertia_share):
    car = reference_car(MANUAL | {"differential.inertia_share": inertia_share})
    trace = drive(car, 4, throttle=1, grip_rl=0.02)
    assert 6300 < trace["rpm"][-1] <= trace["rpm"].max() <= 6500.01
    assert trace["spin_rl_rad_per_s"][-1] > 1.8 * 6300 * RPM / RATIOS[0]


@pytest.mark.parametrize(("inertia_share", "of_engine"), [(0, 1 / 4), (1, 1 / 2)])
def test_a_lone_wheel_turns_the_engine_half_as_fast(inertia_share, of_engine):
    changes = {"tire.rolling_resistance": 0, "engine.braking_nm": 0}
    car = reference_car(FLAT | MANUAL | changes | {"differential.inertia_share": inertia_share})
    # So heavy that the other wheel holds its speed.
    car = set_dials(car, {"chassis.mass_kg": 24_000, "suspension.spring_n_per_m": 600_000})
    trace = drive(car, 1, start=at(8), throttle=0.2, grip_rl=0)
    gaining = np.diff(trace["spin_rl_rad_per_s"])[20] / 0.02
    assert gaining == approx(40 * RATIOS[0] / 2 / (1 + of_engine * 0.15 * RATIOS[0] ** 2), rel=0.02)


def test_a_governor_still_holds_each_driven_wheel():
    trace = drive(reference_car({"governor.top_speed_kmh": 30}), 4, throttle=1, grip_rl=0.02)
    assert 27 < wheels(trace, "spin_{}_rad_per_s").max() * 0.3 / KMH <= 30.001


@pytest.mark.parametrize(("grade_pct", "gears"), [(27, [1, 2, 3]), (38, [1, 2]), (60, [1])])
def test_on_a_hill_it_stays_in_the_last_gear_that_pulls(grade_pct, gears):
    car = reference_car(FLAT | {"gearbox.layout": "awd", "assists.level": "sport"})
    load = 1200 * G * (grade_pct / 100 + 0.012) / np.hypot(1, grade_pct / 100)
    assert np.sum(load < 200 * RATIOS / 0.3) == len(gears)
    assert gears_of(drive(car, 60, World(grade_pct=grade_pct), throttle=1)) == gears


def test_the_offroader_climbs_one_in_two_without_a_downshift():
    trace = drive(tuned("offroader"), 40, World(grade_pct=50), throttle=1)
    assert gears_of(trace) == [1, 2]
    assert trace["rpm"][-1] > 4650


def test_the_battery_finds_the_top_speed_of_the_gear_that_is_kept(reference):
    world = World(grade_pct=30)
    trace = drive(reference, 60, world, throttle=1)
    assert trace["forward_m_per_s"][-1] > speed_at(5800, int(trace["gear"][-1]))
    top = metrics(reference, world)["top_speed.speed_kmh"]
    assert top * KMH == approx(trace["forward_m_per_s"][-1], rel=0.005)


@pytest.mark.slow
def test_soft_ground_is_a_load_too(reference):
    world = World(terrain=Patch(length_m=2000, width_m=20, surface=Surface(drag=0.15)))
    assert gears_of(drive(reference, 40, world, throttle=0.36)) == [1]


@pytest.mark.slow
@pytest.mark.parametrize("throttle", [0, 1])
def test_after_a_crash_from_top_gear_one_shift_finds_first(reference, throttle):
    trace = drive(reference, 3, World(terrain=Wall(x_m=50)), at(48), throttle=throttle)
    hit = first(trace["impact_m_per_s"] > 0)
    assert gears_of(trace) == [5, 1]
    assert first(trace["gear"] == 1) - hit <= 2


def test_a_light_throttle_cruises_in_top_gear():
    trace = drive(tuned("hatch"), 10, start=at(28), throttle=0.35)
    assert gears_of(trace) == [3, 4, 5]


def test_flooring_it_kicks_down_past_a_gear(reference):
    inputs = {"brake": lambda t: 0.38 * (t < 4), "throttle": lambda t: t >= 4}
    trace = drive(reference, 6, start=at(46), **inputs)
    assert speed_at(2200, 5) < trace["forward_m_per_s"][200] < 0.8 * speed_at(5800, 3)
    assert gears_of(trace) == [5, 3]
    # The lagged pedal passes 0.7.
    assert trace["time_s"][first(trace["gear"] < 5)] == approx(4 - 0.3 * np.log(0.3), abs=0.025)


def test_without_the_cruise_share_a_light_throttle_shifts_where_a_full_one_does():
    for share, rpm in ((0, 5800), (1, 2200 / 0.9 * 3.6 / 2.1)):
        car = reference_car({"gearbox.cruise_share": share, "gearbox.gear_hold_s": 1})
        car = set_dials(car, {"engine.braking_nm": 0})
        trace = drive(car, 60, throttle=0.1)
        shifted = trace["forward_m_per_s"][first(trace["gear"] > 1)]
        assert shifted == approx(speed_at(rpm, 1), rel=0.015)


@pytest.mark.parametrize("grade_pct", [0, -8])
def test_the_gear_is_kept_through_a_lift_the_brakes_and_a_corner(grade_pct):
    inputs = {
        "throttle": lambda t: np.select([t < 1, t < 4], [1, 0], 0.2),
        "brake": lambda t: 0.3 * ((t > 3) & (t < 4)),
        "steer": lambda t: 1.0 * (t > 3.5),
    }
    trace = drive(tuned("coupe"), 8, World(grade_pct=grade_pct), at(18), **inputs)
    assert trace["gear"].max() == trace["gear"][0]


def test_wheelspin_and_flight_change_no_gear(reference):
    assert gears_of(drive(reference, 4, World(friction=0.05), throttle=1)) == [1]
    # Nose down, a fall adds to the forward speed.
    start = at(0.98 * speed_at(5800, 1)) | {"position_m": (0, 0, 30)}
    trace = drive(reference_car({"air.leveling_strength": 0}), 2, World(grade_pct=-40), start)
    assert trace["forward_m_per_s"][-1] > speed_at(5800, 1)
    assert gears_of(trace) == [1]


@functools.cache
def _fleet_program():
    def one(car, grade_pct, speed, throttle):
        world = changed(World(), grade_pct=grade_pct)
        state = diffcar.spawn(car, world, speed_m_per_s=speed)
        trace = diffcar.rollout(car, world, state, Inputs(throttle=throttle))[1]
        return trace["gear"], trace["forward_m_per_s"]

    return jax.jit(jax.vmap(one))


COUNT, TIME_S = 224, np.arange(4500) / 50


def fleet(seed, throttle, steepest_pct=45):
    """Cars of every class with other engines and shift points, on any grade and from any speed."""
    random = np.random.default_rng(seed)
    cars = jax.tree.map(
        lambda *leaves: jnp.repeat(jnp.stack(leaves), COUNT // len(CLASSES), axis=0),
        *map(tuned, CLASSES),
    )

    def varied(car, torque, down, time, cruise):
        factors = {"engine.peak_torque_nm": torque, "gearbox.shift_down_rpm": down}
        factors |= {"gearbox.shift_time_s": time, "gearbox.cruise_share": cruise}
        return set_dials(car, {path: x * get_dial(car, path) for path, x in factors.items()})

    factors = random.uniform([0.5, 0.7, 0.5], [1.2, 1.7, 3], (COUNT, 3)).T
    cars = jax.vmap(varied)(cars, *factors, random.integers(0, 2, COUNT))
    grade = random.choice([0, 1, 1], COUNT) * (steepest_pct * random.random(COUNT) ** 2 - 4)
    speed = random.choice([0, 1], COUNT) * random.uniform(0, 35, COUNT)
    pedal = np.broadcast_to(throttle(random), (COUNT, len(TIME_S))).astype(np.float32)
    gear, forward = map(np.asarray, _fleet_program()(cars, grade, speed, pedal))
    return cars, gear, forward


def returns(gear, after_s):
    """For each car, how often a shift goes against the one before it."""
    moves = [row[row != 0] for row in np.sign(np.diff(gear[:, after_s < TIME_S]))]
    return np.array([np.sum(np.diff(row) != 0) for row in moves])


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_no_steady_throttle_hunts_on_any_grade(seed):
    _, gear, _ = fleet(seed, lambda random: np.minimum(random.uniform(0.05, 1.4, (COUNT, 1)), 1))
    assert not returns(gear, after_s=3).any()


def test_a_tapped_key_does_not_shuffle_the_gears():
    def taps(random):
        period, duty = random.uniform([0.15, 0.15], [0.8, 0.9], (COUNT, 2)).T[..., None]
        return TIME_S / period % 1 < duty

    assert returns(fleet(3, taps, steepest_pct=25)[1], after_s=3).max() <= 1


def test_no_downshift_over_revs_or_is_taken_back_at_once():
    def restless(random):
        steps = np.clip(random.uniform(-0.5, 1.5, (COUNT, 30)), 0, 1)
        return np.repeat(steps, len(TIME_S) // 30, axis=1)

    cars, gear, forward = fleet(4, restless)
    car, tick = np.nonzero(np.diff(gear) < 0)
    assert len(car) > COUNT
    box, new = jax.tree.map(np.asarray, cars.gearbox), gear[car, tick + 1].astype(int)
    gearing = box.ratios[car, new - 1] * box.final_drive[car] / np.asarray(cars.tire.radius_m)[car]
    assert (forward[car, tick] * gearing / RPM <= 0.901 * box.shift_up_rpm[car]).all()
    # With the pedal left where it is, that is.
    steady = tick % 150 < 100
    assert (gear[car[steady], tick[steady] + 45] <= new[steady]).all()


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
