"""The same step through native kernels and through XLA: alone, sharded, and lowered for CUDA."""

import os
import re
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import diffcar
from diffcar import InputError, Inputs, World
from diffcar.battery import programs
from diffcar.battery.batched import BatchedBattery
from diffcar.battery.measure import select
from diffcar.compiler.kernel import Kernel
from diffcar.runtime import sharded
from diffcar.runtime.primitive import run_each_natively, run_natively
from diffcar.runtime.program import Program
from diffcar.runtime.rollout import drive
from diffcar.terrain import Heightfield, Patch
from harness.sampling import as_car, nearby, space_of

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(jax.default_backend() != "cpu", reason="kernels are for CPUs"),
]

INPUTS = Inputs(throttle=0.7, steer=0.2)
ROUGH = World(
    terrain=Heightfield(
        heights_m=np.random.default_rng(0).normal(0, 0.04, (40, 30)), x_m=-8, y_m=-15
    )
)
MUDDY = World(terrain=Patch(surface="mud", length_m=20, width_m=20))


def is_kernel(function, *args):
    return "@diffcar_" in jax.jit(function).lower(*args).as_text()


def child(code, *arguments, **environment):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    ran = subprocess.run(command, env=os.environ | environment, capture_output=True, timeout=300)
    assert ran.returncode == 0, ran.stderr.decode()


@pytest.mark.exhaustive
def test_a_batch_on_rough_ground_drives_as_under_xla():
    space = space_of("hatch")
    cars = as_car(space, nearby(space, 19, 0))
    states = jax.vmap(lambda car: diffcar.spawn(car, ROUGH, speed_m_per_s=8.0))(cars)
    ours, plain = (
        jax.jit(jax.vmap(lambda car, state, run=run: run(car, ROUGH, state, INPUTS, 60)[1]))
        for run in (diffcar.rollout, drive)
    )
    assert is_kernel(ours, cars, states)
    found, wanted = ours(cars, states), plain(cars, states)
    for name in ("x_m", "y_m", "z_m", "speed_m_per_s"):
        np.testing.assert_allclose(found[name], wanted[name], atol=2e-3, err_msg=name)


@pytest.mark.parametrize("world", [World(), MUDDY], ids=["level", "ruts"])
def test_a_python_loop_over_step_runs_on_the_kernel_and_gives_a_rollout_to_the_digit(world):
    car = diffcar.load_car("hatch")
    state = start = diffcar.spawn(car, world, speed_m_per_s=5.0)
    steers = np.linspace(0, 1, 40)
    last, trace = diffcar.rollout(car, world, start, Inputs(throttle=1, steer=steers))
    for steer in steers:
        state = diffcar.step(car, world, state, Inputs(throttle=1, steer=steer))
    assert state == last
    assert all(grid.any() for grid in state.ruts)
    assert diffcar.observe(car, world, state) == {name: x[-1] for name, x in trace.items()}
    # With nothing traced, this lowers the very call that the loop makes.
    assert is_kernel(lambda: diffcar.step(car, world, start, INPUTS))


def test_a_scan_over_step_is_a_kernel_with_the_gradient_of_a_rollout():
    world = World(terrain=Patch(surface="mud"))

    def scanned(car, start):
        return lax.scan(lambda s, _: (diffcar.step(car, world, s, INPUTS), None), start, length=9)

    car = diffcar.load_car("hatch")
    start = diffcar.spawn(car, world, speed_m_per_s=5.0)

    def slope(run):
        def result(torque):
            last = run(diffcar.set_dials(car, {"engine.peak_torque_nm": torque}), start)[0]
            return last.body.position_m.x + last.ruts[0].sum()

        return jax.jit(jax.grad(result)).lower(150.0)

    ours, theirs = slope(scanned), slope(lambda c, s: diffcar.rollout(c, world, s, INPUTS, 9))
    assert "@diffcar_" in ours.as_text()
    np.testing.assert_allclose(ours.compile()(150.0), theirs.compile()(150.0), rtol=1e-3)


def test_a_brief_kernel_leaves_the_update_of_a_large_grid_and_its_slopes_to_xla():
    def dig(grid, x):
        at = jnp.floor(x).astype(int) + jnp.arange(2)
        return grid.at[at].add(jnp.sin(x * grid[at])), at

    def ours(grid, x):
        return run_natively(lambda: dig(grid, x), single_tick=True)

    def with_slopes(f):
        both = jax.value_and_grad(lambda *args: f(*args)[0][:9].sum(), (0, 1))
        return jax.jit(jax.vmap(both, (None, 0)))

    given = np.linspace(1, 2, 5000, dtype=np.float32), SCALES + 3
    text = jax.jit(ours).lower(given[0], 1.0).as_text()
    assert "@diffcar_" in text
    assert "stablehlo.scatter" in text
    assert not is_kernel(with_slopes(ours), *given)
    for change in (with_slopes, lambda f: jax.jit(jax.vmap(f, (None, 0)))):
        found, wanted = (jax.tree.leaves(change(f)(*given)) for f in (ours, dig))
        for x, y in zip(found, wanted, strict=True):
            np.testing.assert_allclose(x, y, rtol=1e-5)


def test_a_kernel_takes_in_the_kernels_that_it_calls():
    def outer(f):
        return lambda x: run_natively(lambda: jax.vmap(f, (None, 0))(x, SCALES)[0] + f(x, 0.5)[0])

    assert jax.jit(outer(toy_kernel)).lower(X[0]).as_text().count("@diffcar_") == 1
    found, wanted = (jax.jit(outer(f))(X[0]) for f in (toy_kernel, toy))
    np.testing.assert_array_equal(found, wanted)


def test_the_battery_is_native_and_no_row_feels_its_neighbors():
    space = space_of("hatch")
    battery, rows = BatchedBattery(space.dials_given, World(), select(None)), nearby(space, 21, 1)
    together = battery.values(rows)
    np.testing.assert_array_equal(battery.values(rows[::-3]), together[::-3])
    calls = [runner.prepare(False) for chain in battery._chains.values() for runner in chain]
    assert {type(call.compiled.result()) for call in calls} == {Kernel}


def toy(x, scale):
    """A loop, with results of two types."""
    last, each = lax.scan(lambda y, row: (jnp.sin(y * scale + row), y), scale, x)
    return last * each, last > 0


def toy_kernel(x, scale):
    return run_natively(lambda: toy(x, scale))


def first(function):
    return lambda *args: function(*args)[0].sum()


TRANSFORMS = {
    "vmap": lambda f: lambda x, s: jax.vmap(f, (1, None))(x, s[0]),
    "vmap of vmap": lambda f: jax.vmap(lambda _, s: jax.vmap(f, (0, None))(X, s), (None, 0)),
    "jacfwd": lambda f: lambda x, s: jax.jacfwd(first(f), (0, 1))(x[0], s[0]),
    "jacrev": lambda f: lambda x, s: jax.jacrev(lambda x: f(x, s[0])[0])(x[0]),
    "grad of vmap": lambda f: lambda x, s: jax.grad(first(jax.vmap(f, (0, None))), (0, 1))(x, s[0]),
    "vmap of grad": lambda f: lambda x, s: jax.vmap(jax.grad(first(f), 1), (None, 0))(x[0], s),
    "hessian": lambda f: lambda x, s: jax.hessian(first(f))(x[0], s[0]),
    "grad of grad": lambda f: lambda x, s: jax.grad(jax.grad(first(f), 1), 1)(x[0], s[0]),
    "a transpose of vjp": lambda f: lambda x, s: jax.linear_transpose(
        jax.vjp(lambda x: f(x, s[0])[0], x[0])[1], x[0]
    )((x[1],)),
    "checkpoint in a scan": lambda f: lambda x, s: jax.grad(
        lambda s: lax.scan(jax.checkpoint(lambda s, x: (first(f)(x, s) / 9, None)), s, x[:3])[0]
    )(s[0]),
}  # fmt: skip
X = np.random.default_rng(1).normal(size=(37, 5)).astype(np.float32)
SCALES = np.float32([0.7, -0.4, 1.1])


@pytest.mark.parametrize("name", TRANSFORMS)
def test_a_kernel_transforms_like_its_function(name):
    ours, plain = TRANSFORMS[name](toy_kernel), TRANSFORMS[name](toy)
    assert is_kernel(ours, X, SCALES)
    found, wanted = (jax.tree.leaves(jax.jit(f)(X, SCALES)) for f in (ours, plain))
    for x, y in zip(found, wanted, strict=True):
        np.testing.assert_allclose(x, y, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("name", ["vmap", "jacfwd", "grad of vmap", "vmap of grad", "grad of grad"])
def test_so_do_kernels_side_by_side_of_which_one_may_be_left_to_xla(name):
    def joined(run):
        def function(x, scale):
            works = lambda: x * scale, lambda: jnp.cos(scale), lambda: jnp.sort(x), lambda: x**2
            product, cosine, in_order, _ = run(works)
            return product * cosine * in_order, product > 0

        return TRANSFORMS[name](function)

    ours, plain = joined(run_each_natively), joined(lambda works: [work() for work in works])
    assert is_kernel(ours, X, SCALES)
    found, wanted = (jax.tree.leaves(jax.jit(f)(X, SCALES)) for f in (ours, plain))
    for x, y in zip(found, wanted, strict=True):
        np.testing.assert_allclose(x, y, rtol=1e-4, atol=1e-5)


def test_what_no_kernel_can_do_is_left_to_xla():
    def in_order(x):
        return run_natively(lambda: jnp.sort(x))

    assert not is_kernel(in_order, X[0])
    np.testing.assert_array_equal(jax.jit(in_order)(X[0]), np.sort(X[0]))
    (found,) = Program(jnp.sort).bind(row=[X[0]])(rows=[X])
    np.testing.assert_array_equal(found, np.sort(X))


def test_a_callback_is_still_called():
    seen = []
    jax.jit(lambda x: run_natively(lambda: jax.debug.callback(seen.append, x)))(3.0)
    jax.effects_barrier()
    assert seen == [3]


def test_the_engine_can_be_chosen(monkeypatch):
    monkeypatch.setenv("DIFFCAR_ENGINE", "xla")
    assert not is_kernel(lambda x: toy_kernel(x, 1.0), X[0])
    monkeypatch.setenv("DIFFCAR_ENGINE", "llvm")
    with pytest.raises(InputError, match="native or xla"):
        toy_kernel(X[0], 1.0)


def assert_stays_on_a_gpu(traced):
    text = traced.lower(lowering_platforms=("cuda",)).as_text()
    assert "stablehlo.while" in text
    assert not re.findall(r"custom_call|callback|infeed|outfeed|stablehlo\.(?:send|recv)", text)


def test_rollouts_and_their_gradients_lower_for_cuda_with_no_call_to_the_host():
    def distance(car):
        state = diffcar.spawn(car, ROUGH)
        return diffcar.rollout(car, ROUGH, state, INPUTS, 50)[1]["x_m"][-1]

    cars = diffcar.stack_cars([diffcar.load_car("hatch")] * 2)
    assert_stays_on_a_gpu(jax.jit(jax.vmap(jax.value_and_grad(distance))).trace(cars))


@pytest.mark.exhaustive
def test_so_do_the_programs_of_the_battery_and_the_fit():
    runner = programs.ManeuverRunner(
        select("brake")["brake"], [], space_of("hatch").dials_given, World(), {}
    )
    place, row = runner._places[0], [np.zeros(size, np.float32) for size in runner._programs.sizes]
    for function, shared in ((programs._values, [place]), (programs._slopes, [place, *row])):
        mapped = [False] * len(shared) + [True] * len(row)
        one = lambda *args, f=function: jax.tree.leaves(f(runner._programs._setup, *args))  # noqa: E731
        assert_stays_on_a_gpu(sharded.traced(one, [*shared, *row], mapped))


SHARDED = """
import os, sys, jax, numpy as np
from jax.sharding import NamedSharding, PartitionSpec
from diffcar.cli.dispatch import dispatch
from diffcar.runtime.primitive import run_natively
from diffcar.runtime.program import Program

x = np.arange(40, dtype=np.float32)
mesh = jax.sharding.Mesh(jax.devices(), ["cars"])
spread = jax.device_put(x, NamedSharding(mesh, PartitionSpec("cars")))
doubled = jax.jit(jax.vmap(lambda x: run_natively(lambda: 2 * x)))(spread)
assert len(doubled.sharding.device_set) == 2 and (doubled == 2 * x).all()

os.environ["DIFFCAR_ENGINE"] = "xla"
def device(_):
    return jax.lax.axis_index("rows")
assert set(Program(device, foreign=True).bind(row=[x[0]])(rows=[x])[0]) == {0, 1}
sys.exit(dispatch(sys.argv[1:]))
"""


@pytest.mark.exhaustive
def test_rows_sharded_over_two_devices_are_those_of_the_kernels(cli):
    sweep = [
        "sweep",
        "hatch",
        "--only",
        "brake",
        "--grid",
        "brakes.torque_nm=2000:6000:37",
        "--out",
    ]
    assert cli(*sweep, "native.csv")[0] == 0
    child(SHARDED, *sweep, "sharded.csv", JAX_NUM_CPU_DEVICES="2")
    ours, theirs = (
        np.genfromtxt(name, delimiter=",", names=True)["brakedistance_m"]
        for name in ("native.csv", "sharded.csv")
    )
    assert len(ours) == 37
    np.testing.assert_allclose(theirs, ours, rtol=1e-4, equal_nan=False)


INTERRUPTED = """
import faulthandler, gc, itertools, sys
import numpy as np
from diffcar.base import threads
from diffcar.runtime.program import Program

# Each first task leaves its workers behind, and a collection's callback would swallow an interrupt.
threads.cores = lambda: 2
gc.disable()

def first_task():
    threads._queue.cache_clear()
    return lambda: threads.start(abs, -2).result()

def later_task():
    return lambda: threads.start(abs, -2).result()

def first_call():
    program = Program(abs)
    return lambda: program(np.float32(-2))[0]

def interrupted(call, place):
    # Python hears a signal as it enters a function, and as it comes back from C.
    places = itertools.count()
    def hear(frame, event, argument):
        if event in ("call", "c_return") and next(places) == place:
            raise KeyboardInterrupt
    try:
        sys.setprofile(hear)
        call()
    except KeyboardInterrupt:
        return True
    finally:
        sys.setprofile(None)
    assert next(places) <= place, "an interrupt was lost"
    return False

for make in (first_task, later_task, first_call):
    for place in itertools.count():
        faulthandler.dump_traceback_later(120, exit=True)
        if not interrupted(call := make(), place):
            break
        assert call() == 2
    assert place > 5
"""


def test_the_workers_go_on_wherever_an_interrupt_lands():
    child(INTERRUPTED)


ABANDONED = """
import pathlib, sys, threading, time
from diffcar.base import threads

class Slow:
    def __call__(self):
        begun.set()
        time.sleep(0.2)

    def __del__(self):
        time.sleep(0.2)
        pathlib.Path(sys.argv[2]).touch()

begun = threading.Event()
getattr(threads, sys.argv[1])(Slow())
begun.wait()
"""


@pytest.mark.parametrize("way", ["start", "start_thread"])
def test_an_exit_waits_until_work_that_has_begun_is_done_and_freed(tmp_path, way):
    child(ABANDONED, way, tmp_path / "done")
    assert (tmp_path / "done").exists()
