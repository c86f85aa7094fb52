"""The compiler's own reverse mode, against JAX's under XLA."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from diffcar.base.branching import if_any, while_any
from diffcar.compiler.ir import reverse_plan, translate
from diffcar.runtime.primitive import run_natively
from diffcar.runtime.program import Program
from tests.compiler.test_kernels import ARRAYS, random_program

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(jax.default_backend() != "cpu", reason="kernels are for CPUs"),
]


@pytest.fixture
def plans(monkeypatch):
    """The plan of each graph that the compiler reverses."""
    found, pull_back = [], translate.pull_back

    def spy(graph, plan, given):
        found.append(plan)
        return pull_back(graph, plan, given)

    monkeypatch.setattr(translate, "pull_back", spy)
    return found


def total(results):
    return sum(jnp.sin(y * 1.0).sum() for y in jax.tree.leaves(results))


def assert_same_gradient(function, x, *others, rows=False, tolerance=2e-4, by=jax.grad):
    def slope(run, by=jax.grad):
        one = by(lambda x, *others: total(run(lambda: function(x, *others))))
        return jax.jit(jax.vmap(one) if rows else one)

    ours = slope(run_natively).lower(x, *others)
    assert "@diffcar_" in ours.as_text()
    wanted = slope(lambda plain: plain(), by)(x, *others)
    assert np.isfinite(wanted).all()
    assert wanted.any()
    np.testing.assert_allclose(ours.compile()(x, *others), wanted, tolerance, tolerance)


def numbers(*shape):
    return np.random.default_rng(1).normal(size=shape).astype(np.float32)


UNROLLED = pytest.param((4, 3), marks=pytest.mark.exhaustive)


@pytest.mark.parametrize("shape", [UNROLLED, (6, 7)], ids=["unrolled", "looped"])
@pytest.mark.parametrize("name", ARRAYS)
def test_arrays_with_a_place_for_each_row(plans, name, shape):
    at = np.arange(19, dtype=np.int32) - 9
    # For a place out of range, JAX reads the nearest element, and only its forward mode knows that.
    by = jax.jacfwd if name == "places" else jax.grad
    assert_same_gradient(ARRAYS[name], numbers(19, *shape), at, rows=True, by=by)
    assert plans


def test_ties_kinks_and_rules_of_ones_own_have_the_slopes_that_jax_gives_them(plans):
    doubled = jax.custom_jvp(lambda x: x)
    doubled.defjvp(lambda x, along: (x[0], 2 * jnp.cos(x[0]) * along[0]))

    def function(x):
        return (
            x.max(), x.min(), lax.cummax(x), jnp.maximum(x, 1), jnp.minimum(x, x[::-1]), abs(x),
            jnp.sign(x), lax.clamp(0.0, x, 1.0), jnp.floor(x), x % 0.75, doubled(x), jax.nn.relu(x),
            jax.nn.softplus(x), x * lax.stop_gradient(x * x) + x, (x + 2) ** x, (x + 2) ** -2,
            jnp.arctan2(x, 0.5), jnp.tanh(x), jnp.exp(x), jnp.log1p(x * x), jnp.sqrt(x + 2) / 3,
        )  # fmt: skip

    assert_same_gradient(function, np.float32([1, 0, 1, -1, 0.3, 1, -1]), tolerance=1e-5)
    assert plans


def test_a_branch_that_is_not_taken_adds_nothing_though_its_work_is_hoisted(plans):
    def function(x):
        def tick(y, _):
            return lax.cond(y > 99, lambda: y / x[0] + jnp.sqrt(x[0]), lambda: y * x[1]), None

        return lax.scan(tick, x[1], length=3)[0]

    assert_same_gradient(function, np.float32([0, 0.7]))
    assert plans


def test_a_cotangent_passes_a_loop_that_leaves_its_value_alone(plans):
    def function(x):
        return lax.fori_loop(0, 3, lambda _, y: y * np.float32([1, 2]), x)[0]

    assert_same_gradient(function, np.float32([0.5, 0.7]))
    assert plans


def nested_loops(x):
    """As the battery has them, with a carried grid, a table that each leg makes, and a trace."""

    def leg(earlier, row):
        table = jnp.cos(x * earlier).ravel()

        @jax.checkpoint
        def tick(carry, _):
            y, grid = carry
            at = jnp.floor(abs(y) * 7).astype(int) % 20
            y = while_any(lambda _, y: y > 0.3, lambda n, y: y * 0.6 * table[n], y + 0.4, 4)
            y = if_any(y < 0.1, lambda y: jnp.where(y < 0.1, y + row[0] ** 2, y), y)
            return (jnp.sin(y + table[at] * grid[at]), grid.at[at].add(0.1 * y)), y

        @jax.checkpoint
        def stretch(carry, _):
            return lax.scan(tick, carry, length=3)

        (y, grid), trace = lax.scan(stretch, (earlier, x.ravel()), length=6)
        return y + table.at[3].add(y)[grid.argmax()], trace.mean() + grid

    return lax.scan(leg, x[0, 0], x)


@pytest.mark.parametrize(("most", "depths"), [(2**21, {3}), (3000, {1, 3}), (100, {1, 2, 3})])
def test_loops_give_one_gradient_however_little_they_may_keep(monkeypatch, plans, most, depths):
    monkeypatch.setattr(reverse_plan, "_MOST_TAPED", most)
    assert_same_gradient(nested_loops, numbers(3, 4, 5) / 2, rows=True, tolerance=1e-3)
    redone = {body.depth for body in plans[0].redone if body.has_checkpoint or body.depth == 1}
    assert redone == depths


@pytest.mark.exhaustive
@pytest.mark.parametrize("seed", range(6))
def test_a_random_program(monkeypatch, plans, seed):
    monkeypatch.setattr(reverse_plan, "_MOST_TAPED", (2**21, 50)[seed // 3])
    assert_same_gradient(lambda x: random_program(x, seed), numbers((3, 20)[seed % 2]))
    assert plans


def test_a_custom_vjp_is_left_to_jax(plans):
    halved = jax.custom_vjp(jnp.sin)
    halved.defvjp(lambda x: (jnp.sin(x), None), lambda _, back: (back / 2,))
    assert_same_gradient(halved, numbers(3))
    assert not plans


def test_a_program_takes_it_in(plans):
    def slope(x):
        return jax.grad(lambda x: run_natively(lambda: jnp.sin(x).cumsum())[-1] ** 2)(x)

    rows = numbers(3, 20)
    (found,) = Program(slope, foreign=True).bind(row=[rows[0]])(rows=[rows])
    wanted = 2 * np.sin(rows).sum(axis=1, keepdims=True) * np.cos(rows)
    np.testing.assert_allclose(found, wanted, 1e-4, 1e-5)
    assert plans
