"""The gearbox, by hand and automatic: closed forms, and what a driver expects."""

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
from harness.driving import KMH, G, at, drive, first, metrics, reference_car
from tests.physics.common import FLAT, MANUAL, NO_ROLLING, RATIOS, RPM

WHEEL_KG = 1.0 / 0.3**2
CLASSES = ("hatch", "coupe", "pickup", "kart", "cop", "chase", "offroader")
COUNT, TIME_S = 224, np.arange(4500) / 50


def pressed(*moments, for_s=0.02):
    return lambda t: sum((t > moment - 0.001) & (t < moment + for_s - 0.001) for moment in moments)


def shifts(trace):
    changed = np.flatnonzero(np.diff(trace["gear"]))
    return [(round(trace["time_s"][i], 2), trace["gear"][i + 1]) for i in changed]


def speed_at(rpm, gear):
    """Of the reference car."""
    return rpm * RPM * 0.3 / RATIOS[gear - 1]


def gears_of(trace, after_s=0.0):
    """In the order that they were in."""
    gear = trace["gear"][trace["time_s"] > after_s]
    return gear[np.append(True, np.diff(gear) != 0)].tolist()


def tuned(name, changes=None):
    return set_dials(diffcar.load_car(f"{name}-tuned"), changes or {})


@functools.cache
def _fleet_program():
    def one(car, grade_pct, speed, throttle):
        world = changed(World(), grade_pct=grade_pct)
        state = diffcar.spawn(car, world, speed_m_per_s=speed)
        trace = diffcar.rollout(car, world, state, Inputs(throttle=throttle))[1]
        return trace["gear"], trace["forward_m_per_s"]

    return jax.jit(jax.vmap(one))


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


def test_drive_force_is_torque_through_the_gears(frictionless):
    flat = {"engine.torque_curve": [[0, 1], [1, 1]], "gearbox.ratios": [1.4]}
    trace = drive(
        set_dials(frictionless, flat | {"gearbox.efficiency": 0.9}), 1, None, at(25), throttle=1
    )
    gearing = 1.4 * 4 / 0.3
    mass = 1200 + 4 * WHEEL_KG + 0.15 * gearing**2
    assert trace["longitudinal_g"][-1] * G == approx(200 * 0.9 * gearing / mass, rel=0.01)


def test_reverse_goes_backward_and_neutral_goes_nowhere(reference):
    back = drive(reference, 2, throttle=0.5, selector="R")
    assert back["forward_m_per_s"][-1] < -3
    assert set(back["gear"]) == {-1}
    assert drive(reference, 2, throttle=1, selector="N")["speed_m_per_s"].max() < 1e-4


def test_it_shifts_where_ground_speed_implies_and_cuts_the_torque(reference):
    trace = drive(set_dials(reference, {"engine.peak_torque_nm": 120}), 22, throttle=1)
    shifts = np.flatnonzero(np.diff(trace["gear"]))
    expected = 5800 * np.pi / 30 * 0.3 / (4 * np.array([3.6, 2.1, 1.4]))
    assert trace["forward_m_per_s"][shifts[:3]] == approx(expected, rel=0.01)
    after = trace["longitudinal_g"][shifts[1] : shifts[1] + 25]
    assert np.sum(after < after[-1] / 2) * 0.02 == approx(0.15, abs=0.03)


def test_hard_braking_shifts_down_no_faster_than_the_lockout(reference):
    trace = drive(reference, 8, start=at(55), brake=1)
    times = trace["time_s"][1:][np.diff(trace["gear"]) != 0]
    assert len(times) == 4
    assert np.diff(times).min() == approx(0.8, abs=0.021)


def test_a_held_request_shifts_once_and_ignores_the_lockout():
    trace = drive(reference_car(MANUAL), 6, throttle=1, shift_up=pressed(1, 1.4, for_s=0.3))
    assert shifts(trace) == [(1, 2), (1.4, 3)]
    assert set(trace["manual"]) == {1}


def test_a_manual_shift_has_the_torque_cut_and_a_press_during_it_waits():
    trace = drive(reference_car(MANUAL), 3, throttle=0.5, shift_up=pressed(2))
    after = trace["longitudinal_g"][100:125]
    assert np.sum(after < after[-1] / 2) * 0.02 == approx(0.15, abs=0.03)
    assert shifts(drive(reference_car(MANUAL), 3, shift_up=pressed(2, 2.06))) == [(2, 2), (2.2, 3)]


@pytest.mark.parametrize(("share", "gear"), [(0.98, 1), (1.02, 2)])
def test_a_downshift_past_the_redline_is_refused(share, gear):
    speed = share * 6500 * np.pi / 30 * 0.3 / (3.6 * 4)
    trace = drive(reference_car(MANUAL), 1, start=at(speed), shift_down=pressed(0.02))
    assert (trace["gear"][0], trace["gear"][-1]) == (2, gear)


def test_the_gears_end_at_first_and_top():
    every = lambda t: t % 0.4 < 0.2  # noqa: E731
    assert set(drive(reference_car(MANUAL), 4, shift_down=every)["gear"]) == {1}
    assert drive(reference_car(MANUAL), 4, shift_up=every)["gear"].max() == 5


def test_the_mode_request_hands_the_gears_over_and_back(reference):
    trace = drive(reference, 12, throttle=1, shift_mode=pressed(0, 8, for_s=1))
    assert shifts(trace)[0] == (8, 2)
    assert list(trace["manual"][[0, 399, 400]]) == [1, 1, 0]


def test_direct_drive_pulls_through_one_ratio_either_way():
    flat = {"engine.torque_curve": [[0, 1]] + [[x, 1] for x in (0.25, 0.5, 0.75, 1)]}
    changes = {"gearbox.mode": "direct", "gearbox.direct_ratio": 1.5, "engine.inertia_kg_m2": 0}
    for selector, sign in (("D", 1), ("R", -1)):
        car = reference_car(NO_ROLLING | flat | changes)
        trace = drive(car, 12, throttle=1, selector=selector, shift_mode=1, shift_up=pressed(1))
        assert trace["longitudinal_g"][100] * G == approx(sign * 200 * 6 / 0.3 / 1244.4, rel=0.01)
        assert set(trace["gear"]) == {sign}
        assert not trace["manual"].any()


def test_the_battery_drives_a_manual_two_key_car_as_usual(reference):
    other = reference_car(MANUAL | {"pedals.mapping": "two_key"})
    assert metrics(other) == metrics(reference)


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
