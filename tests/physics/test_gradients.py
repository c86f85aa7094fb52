"""Gradients against central differences. `benchmarks.gradients` runs the full sample."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.flatten_util import ravel_pytree
from pytest import approx

import diffcar
from benchmarks.gradients import compare, good_shares, median_cosine
from diffcar import Inputs, World, get_dial, set_dials
from diffcar.battery.batched import BatchedBattery
from diffcar.battery.maneuvers import CORE, KINDS
from diffcar.battery.measure import battery_for
from diffcar.battery.programs import BATCH
from diffcar.car.build import plain_dials
from diffcar.car.paths import from_vector, to_vector
from harness.driving import hasty_jit
from harness.sampling import CLASSES, EVERY_FIT_DIAL, anywhere, nearby, space_of

pytestmark = pytest.mark.slow

TICKS = 100


def ending(car, state, inputs):
    """A sum of everything that the trace shows at its end, each in a unit of its own size."""
    trace = diffcar.rollout(car, World(), state, inputs)[1]
    sizes = {"rpm": 1000} | {name: 1000 for name in trace if name.startswith("load")}
    return sum(column[-1] / sizes.get(name, 1) for name, column in trace.items())


ending_slopes = hasty_jit(jax.value_and_grad(ending, argnums=(0, 1, 2)))
ending_value = hasty_jit(ending)


def held(**inputs):
    return jax.tree.map(lambda value: jnp.broadcast_to(value, TICKS), Inputs(**inputs))


def runs_of(name, kinds):
    return {key: run for key, run in diffcar.load_bands(name).maneuvers.items() if key in kinds}


def test_every_core_gradient_points_where_central_differences_do(float64):
    pooled, checked = [], set()
    for seed, name in enumerate(CLASSES):
        runs, space = runs_of(name, CORE), space_of(name)
        # On Sim, because traction control leaves no wheelspin to differentiate.
        runs["launch"] = dataclasses.replace(runs["launch"], assist="sim")
        for metric, points in compare(space, runs, nearby(space, 10, seed)).items():
            if points:
                assert median_cosine(points) >= 0.99, (name, metric)
                checked.add(metric)
                pooled += points
    assert checked == {f"{name}.{key}" for name, kind in CORE.items() for key in kind.metrics}
    fine, coarse = good_shares(pooled)
    assert fine >= 0.97
    assert coarse >= 0.85


def test_so_do_those_of_the_other_maneuvers(float64):
    # The wall and the course are each two more programs, and are left to the benchmark.
    names, space = {*battery_for(None)} - {*CORE, "wall", "course"}, space_of("coupe-tuned")
    found = compare(space, runs_of("coupe", names), nearby(space, 5, 0, 0.1))
    medians = {metric: median_cosine(points) for metric, points in found.items() if points}
    assert {metric.partition(".")[0] for metric in medians} >= names - {"park"}
    assert min(medians.values()) >= 0.9, medians
    assert np.mean(np.array(list(medians.values())) >= 0.99) >= 0.9, medians


@pytest.mark.parametrize("name", ["hatch", "coupe"])
@pytest.mark.parametrize("argument", ["dials", "state", "inputs"])
def test_reverse_gradients_of_a_rollout(float64, name, argument):
    car, wave = diffcar.load_car(name), np.sin(np.arange(TICKS) / 9)
    pedals = {"throttle": 0.6 + 0.2 * wave, "brake": 0.05 + 0.02 * wave, "handbrake": 0.01}
    inputs = held(steer=0.3 + 0.1 * wave, **pedals)
    # Under way, so that no spring or slip sits exactly on a corner.
    state = diffcar.rollout(car, World(), diffcar.spawn(car, World(), speed_m_per_s=9.0), inputs)[0]
    arguments, index = [car, state, inputs], ["dials", "state", "inputs"].index(argument)
    here, rebuild = ravel_pytree(arguments[index])
    slope = ravel_pytree(ending_slopes(*arguments)[1][index])[0]

    def value(point):
        return float(ending_value(*arguments[:index], rebuild(point), *arguments[index + 1 :]))

    # Whole numbers are gears, selectors and the ends of ranges.
    movable = np.where(here == np.round(here), np.abs(here) > 5, True) * np.asarray(here)
    for direction in movable * np.random.default_rng(0).normal(size=(5, len(here))):
        central = (value(here + 1e-6 * direction) - value(here - 1e-6 * direction)) / 2e-6
        assert abs(central) > 1e-3
        assert slope @ direction == approx(central, rel=1e-3)


@pytest.mark.parametrize("precision", ["float32", "float64"])
@pytest.mark.parametrize("lift_m", [0.0, 1.0, 50.0], ids=["at rest", "landing", "in the air"])
def test_values_and_gradients_are_finite_where_nothing_moves_or_touches(precision, lift_m):
    with jax.enable_x64(precision == "float64"):
        for car in map(diffcar.load_car, ("hatch", "coupe")):
            state = diffcar.spawn(car, World(), position_m=(0.0, 0.0, lift_m))
            for inputs in (held(), held(brake=1, handbrake=1), held(throttle=1, steer=1)):
                numbers = ravel_pytree(ending_slopes(car, state, inputs))[0]
                assert numbers.dtype == precision
                assert np.isfinite(numbers).all()


@pytest.mark.parametrize("name", CLASSES)
def test_cars_from_anywhere_in_the_fit_bounds_stay_finite(name):
    space, bands = space_of(name, EVERY_FIT_DIAL), diffcar.load_bands(name)
    runs = runs_of(name, KINDS.keys() - {"wall", "course", "lap"})
    battery = BatchedBattery(from_vector(space.vector, space.shapes), bands.world, runs)
    cars = anywhere(space, 2 * BATCH, seed=1)
    assert np.isfinite(battery.values(cars)).all()
    assert all(np.isfinite(battery.slopes(car, car[None])).all() for car in cars[:4])


def test_a_car_that_flips_under_braking_keeps_a_modest_gradient():
    bands = diffcar.load_bands("kart")
    flips = {
        "chassis.com_height_m": 0.7,
        "tire.longitudinal.peak_grip": 1.6,
        "brakes.torque_nm": 3000,
    }
    dials = plain_dials(set_dials(diffcar.load_car("kart"), flips))
    battery, car = BatchedBattery(dials, bands.world, runs_of("kart", CORE)), to_vector(dials)
    values, slopes = battery.values(car[None])[0], battery.slopes(car, np.diag(car))
    assert values[battery.columns.index("brake.rolled")]
    assert np.abs(slopes).max() < 1e6


def test_measure_has_a_reverse_gradient_that_physics_predicts(reference):
    @hasty_jit
    @jax.value_and_grad
    def distance(car):
        return diffcar.measure(car, ["brake"])["brake.distance_m"]

    car = set_dials(reference, {"brakes.torque_nm": 2000, "tire.rolling_resistance": 0})
    meters, slopes = distance(car)
    # Distance goes as mass over torque.
    assert get_dial(slopes, "brakes.torque_nm") == approx(-float(meters) / 2000, rel=0.02)
    assert get_dial(slopes, "chassis.mass_kg") == approx(float(meters) / 1244, rel=0.02)
    assert np.isfinite(ravel_pytree(slopes)[0]).all()


def test_an_unfinished_run_slopes_toward_finishing(reference):
    def launch(torque_nm):
        results = diffcar.measure(
            set_dials(reference, {"engine.peak_torque_nm": torque_nm}), "launch"
        )
        return results["launch.time_s"], results["launch.finished"]

    slope, finished = hasty_jit(jax.jacfwd(launch, has_aux=True))(20.0)
    assert not finished
    assert slope < -0.1
