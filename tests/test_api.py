"""The public Python names."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from pytest import approx

import diffcar
from diffcar import InputError, Inputs, World, get_dial, load_car, set_dials, stack_cars
from diffcar.car.paths import DIALS
from diffcar.terrain import Ridges
from tests.driving import at, drive, scaled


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


def test_no_dial_is_dead():
    """A drive that uses everything, and is changed by each dial in turn."""
    lively = {
        "gearbox.layout": 0.2,
        "assists.level": 0.9,
        "assists.traction_strength": 0.3,
        "assists.traction_floor": 0.9,
        "engine.peak_torque_nm": 900,
        "gearbox.shift_up_rpm": 5500,
        "gearbox.shift_down_rpm": 3500,
        "gearbox.shift_lockout_s": 2,
        "gearbox.final_drive": 6,
        "brakes.torque_nm": 9000,
        "steering.rear_share": 0.1,
        "suspension.travel_m": 0.11,
        "suspension.rest_length_scale": 1,
        "suspension.load_cap_scale": 1.8,
        "suspension.anti_roll_n_per_m": 5000,
        "chassis.downforce_area_m2": 0.3,
    }
    car, world = set_dials(load_car("hatch"), lively), World(terrain=Ridges(x_m=20, count=5))

    def ending(car):
        trace = drive(
            car,
            20,
            world,
            throttle=lambda t: 1.0 * ((t < 7) | (t > 14)),
            brake=lambda t: 1.0 * ((t > 8) & (t < 14)),
            handbrake=lambda t: 0.3 * ((t > 7) & (t < 7.5)),
            steer=lambda t: 0.6 * np.sin(t) * (t > 3),
            selector=lambda t: np.where((t > 13) & (t < 15), -1, 1),
        )
        return trace["x_m"][-1], trace["y_m"][-1]

    usual = ending(car)
    assert [path for path in DIALS if ending(scaled(car, path, 0.8)) == usual] == []
