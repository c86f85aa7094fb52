"""The public Python names."""

import copy
import dataclasses
import pickle

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from pytest import approx

import diffcar
from diffcar import InputError, Inputs, World, get_dial, load_car, set_dials, stack_cars
from harness.driving import at, drive


def test_every_leaf_of_a_car_is_a_strong_float_array():
    for car in (load_car("kart"), set_dials(load_car("kart"), {"chassis.mass_kg": 300})):
        assert {(leaf.dtype.name, leaf.weak_type) for leaf in jax.tree.leaves(car)} == {
            ("float32", False)
        }


def test_paths_name_a_dial_an_axle_or_an_entry():
    hatch = load_car("hatch")
    car = set_dials(
        hatch,
        {
            "suspension.spring_n_per_m.front": 1000,
            "suspension.bump_ns_per_m": 7,
            "tire.grip_scale": {"rear": 2},
            "gearbox.ratios.0": 4,
            "gearbox.layout": "rwd",
        },
    )
    assert get_dial(car, "suspension.spring_n_per_m").tolist() == [1000, 34000]
    assert get_dial(car, "suspension.bump_ns_per_m.rear") == 7
    assert get_dial(car, "tire.grip_scale").tolist() == [1, 2]
    assert (get_dial(car, "gearbox.ratios.0"), get_dial(car, "gearbox.layout")) == (4, 0)
    both = stack_cars([hatch, car])
    assert get_dial(both, "suspension.spring_n_per_m.front").tolist() == [34000, 1000]
    with pytest.raises(InputError, match="gearbox.ratios differs in length"):
        stack_cars([hatch, set_dials(hatch, {"gearbox.ratios": [3, 2]})])


def test_steps_make_a_rollout_and_a_batch_makes_its_cars():
    cars, world = [load_car("hatch"), load_car("kart")], World()

    @jax.jit
    @jax.vmap
    def ten_steps(car):
        def once(state, _):
            return diffcar.step(car, world, state, Inputs(throttle=0.5, steer=0.3)), None

        start = diffcar.spawn(car, world, speed_m_per_s=10.0)
        return diffcar.observe(car, world, jax.lax.scan(once, start, length=10)[0])

    seen = ten_steps(stack_cars(cars))
    for index, car in enumerate(cars):
        trace = drive(car, 0.2, start=at(10), throttle=0.5, steer=0.3)
        for name, column in trace.items():
            assert seen[name][index] == approx(column[-1], rel=1e-3, abs=1e-4), name


def test_a_state_is_whole_however_it_is_first_looked_at():
    car, world = load_car("hatch"), World()
    start = diffcar.spawn(car, world, speed_m_per_s=10.0)

    def fresh():
        return diffcar.step(car, world, start, Inputs(steer=1))

    def closed_over(state):
        jax.jit(lambda x: x + state.ticks)(1.0)
        return state

    wanted = jax.tree.map(np.asarray, fresh())
    for way in (
        copy.copy, copy.deepcopy, dataclasses.replace, closed_over, jax.jit(lambda x: x),
        lambda state: pickle.loads(pickle.dumps(state)),
    ):  # fmt: skip
        jax.tree.map(np.testing.assert_array_equal, way(fresh()), wanted)
    moved = eqx.tree_at(lambda state: state.body.position_m.x, fresh(), jnp.array(7.0))
    assert diffcar.observe(car, world, moved)["x_m"] == 7


def test_each_call_sees_the_car_and_the_state_that_it_is_given():
    car, world = load_car("hatch"), World()
    start = diffcar.spawn(car, world)
    # Each takes the place in memory of one that has just gone.
    for ticks in range(20):
        seen = diffcar.observe(car, world, dataclasses.replace(start, ticks=jnp.float32(ticks)))
        assert seen["time_s"] == approx(ticks / 50)
    plain = jax.tree.map(np.array, start)
    for x_m in (1, 2):
        plain.body.position_m.x[()] = x_m
        assert diffcar.observe(car, world, plain)["x_m"] == x_m


def test_a_policy_drives_from_what_it_sees():
    class Cruise(eqx.Module):
        target: jax.Array

        def __call__(self, seen):
            return Inputs(throttle=2 * (self.target - seen["speed_m_per_s"]))

    car, world = load_car("hatch"), World()
    start = diffcar.spawn(car, world)
    trace = diffcar.rollout(car, world, start, Cruise(jnp.array(8.0)), ticks=400)[1]
    assert trace["speed_m_per_s"][-1] == approx(8, abs=0.2)
    with pytest.raises(InputError, match="ticks is not given"):
        diffcar.rollout(car, world, start, Inputs())


def test_one_cars_output_is_not_anothers_own(tmp_path):
    hatch, kart, bands = load_car("hatch"), load_car("kart"), diffcar.load_bands("hatch")
    for write in (
        lambda car: diffcar.export_car(car, to="json", out=tmp_path),
        lambda car: diffcar.fit(car, bands, max_steps=0, out=tmp_path / "tuned.toml"),
    ):
        write(hatch)
        write(hatch)
        with pytest.raises(InputError, match="holds something else"):
            write(kart)


def test_a_report_never_replaces_the_car_that_its_fit_saved(tmp_path):
    result = diffcar.fit("hatch", max_steps=0, out=tmp_path / "tuned.toml")
    with pytest.raises(InputError, match="is the tuned car's file"):
        diffcar.write_report(result, result.out, replace=True)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: diffcar.car_from_sheet({}), "a dict names no file"),
        (lambda: diffcar.revise_band(diffcar.load_bands("hatch"), "", reason=""), "names no file"),
        (lambda: diffcar.run_battery(diffcar.car_from_sheet("mx5")), "Give its .car"),
        (lambda: diffcar.run_battery("hatch", plugins="mine.py"), "mine.py: cannot be read"),
    ],
)
def test_an_argument_of_the_wrong_kind_gets_its_fix(call, message):
    with pytest.raises(InputError, match=message):
        call()
