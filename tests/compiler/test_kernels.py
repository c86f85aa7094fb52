"""Native kernels against XLA, which is another implementation of the same operations."""

import itertools
import operator
import subprocess
import sys

import jax
import jax.numpy as jnp
import llvmlite.binding
import numpy as np
import pytest
from jax import lax

from diffcar.base.branching import if_any
from diffcar.compiler.ir.graph import Unsupported
from diffcar.compiler.kernel import compiled, source_of
from diffcar.compiler.llvm import machine
from diffcar.world import spline

ROWS = 19  # no whole number of vectors
FLOATS = np.float32([0, -0.0, 0.5, -0.5, 1, -1, 1.5, 2.5, -3.7, 40, 3e9, np.inf, -np.inf, np.nan])
INTEGERS = np.int32([0, 1, -1, 2, 3, -7, 12, 2**31 - 1, -(2**31)])
BOOLS = np.array([False, True])
COMPARE = [lax.eq, lax.ne, lax.lt, lax.le, lax.gt, lax.ge, lax.max, lax.min]
ARITHMETIC = [lax.add, lax.sub, lax.mul, lax.div, lax.rem]
BITS = [operator.and_, operator.or_, operator.xor]


@pytest.fixture(autouse=True)
def on_the_cpu():
    """A kernel stands in for XLA on a CPU. A GPU has its own rounding, and its own edge cases."""
    with jax.default_device(jax.devices("cpu")[0]):
        yield


def natively(function, *args, mapped=None):
    mapped = mapped or [True] * len(args)
    args = [np.asarray(x, order="C") for x in args]
    one = [x[0] if each else x for x, each in zip(args, mapped, strict=True)]
    closed = jax.make_jaxpr(lambda *args: jax.tree.leaves(function(*args)))(*one)
    rows = next((len(x) for x in itertools.compress(args, mapped)), 1)
    return compiled(source_of(closed, mapped))(rows, args)


def assert_agrees(function, *args, mapped=None, rtol=2e-6, atol=1e-6):
    mapped = mapped or [True] * len(args)
    axes = [0 if each else None for each in mapped]
    by_xla = jax.jit(jax.vmap(function, axes, axis_size=None if any(mapped) else 1))(*args)
    found = natively(function, *args, mapped=mapped)
    for number, (ours, theirs) in enumerate(zip(found, jax.tree.leaves(by_xla), strict=True)):
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        tolerances = {"rtol": rtol, "atol": atol} if ours.dtype.kind == "f" else {"rtol": 0}
        np.testing.assert_allclose(ours, theirs, err_msg=f"result {number}", **tolerances)


@pytest.mark.parametrize(
    ("values", "operations"),
    [
        (FLOATS, [*COMPARE, *ARITHMETIC]),
        (INTEGERS, [*COMPARE, *ARITHMETIC, *BITS]),
        (BOOLS, [*COMPARE, *BITS]),
    ],
    ids=["floats", "integers", "bools"],
)
def test_every_pair_of_awkward_values_as_variables_and_as_constants(values, operations):
    x, y = (grid.ravel() for grid in np.meshgrid(values, values))
    table = jax.jit(lambda x, y: [op(x, y) for op in operations])(x, y)
    assert_agrees(lambda x, y: [op(x, y) for op in operations], x, y)

    def with_constants(x):
        return [
            jnp.stack([jnp.stack(each) for each in (left, right, both)])
            for op in operations
            for left in [[op(x, y) for y in values]]
            for right in [[op(y, x) for y in values]]
            for both in [[op(y, values[1]) for y in values]]
        ]

    for found, wanted in zip(natively(with_constants, values), table, strict=True):
        wanted = np.reshape(wanted, (len(values), -1))
        rtol = 2e-7 if wanted.dtype.kind == "f" else 0
        for ours, theirs in zip(found.swapaxes(0, 1), (wanted.T, wanted), strict=False):
            np.testing.assert_allclose(ours, theirs, rtol)
        np.testing.assert_allclose(found[0, 2], wanted[1], rtol)


def test_functions_of_one_awkward_value():
    on_floats = [
        jnp.abs, jnp.sign, jnp.floor, jnp.ceil, jnp.round, lax.round, jnp.sqrt, lax.rsqrt, jnp.exp,
        jnp.log, jnp.log1p, jnp.expm1, jnp.tanh, jnp.arctan, jnp.arcsin, jnp.arccos, jnp.cbrt,
        jnp.square, jnp.isfinite, jnp.isnan, jax.nn.sigmoid, jax.nn.relu, jax.nn.softplus,
        lambda x: (x**3, x**-2, x**0, x**1.7, jnp.clip(x, -1, 2), lax.clamp(-1.0, x, 2.0)),
        lambda x: (x.astype(bool), x.astype(jnp.int32)),
    ]  # fmt: skip
    assert_agrees(lambda x: [f(x) for f in on_floats], FLOATS, rtol=1e-5)
    assert_agrees(lambda n: (-n, ~n, abs(n), jnp.sign(n), n // 3, n % 3, n * 1.0), INTEGERS)
    assert_agrees(lambda b: (~b, b * 2, b * 0.5, jnp.where(b, 1, 2)), BOOLS)


def test_trigonometry_is_good_to_the_last_digits():
    x, y = np.random.default_rng(0).uniform(-1, 1, (2, 4000)).astype(np.float32)
    x *= np.float32(np.geomspace(1e-3, 1e4, len(x)))
    found = natively(lambda x, y: (jnp.sin(x), jnp.cos(x), jnp.arctan2(y, x), jnp.arcsin(y)), x, y)
    x, y = x.astype(float), y.astype(float)
    np.testing.assert_allclose(
        found, [np.sin(x), np.cos(x), np.arctan2(y, x), np.arcsin(y)], 5e-7, 1e-7
    )
    y, x = (grid.ravel() for grid in np.meshgrid(FLOATS[:10], FLOATS[:10]))
    np.testing.assert_allclose(natively(jnp.arctan2, y, x)[0], np.arctan2(y, x), 5e-7)
    assert np.abs(natively(jnp.sin, np.float32([1e9, -1e12, 1e30]))).max() <= 1


def test_so_are_powers_and_logarithms():
    sizes = np.float32(np.geomspace(2e-38, 3e38, 20_001))
    near_one = np.linspace(0.5, 2, 4001, dtype=np.float32)
    both = np.concatenate([sizes, -sizes, near_one])
    ranges = {
        "exp": both[(both > -87) & (both < 88.7)], "expm1": both[both < 88.7],
        "log": both[both > 0], "log1p": both[both > -1], "cbrt": both,
    }  # fmt: skip
    for name, x in ranges.items():
        wanted = getattr(np, name)(x.astype(float))
        np.testing.assert_allclose(natively(getattr(jnp, name), x)[0], wanted, 3e-7, err_msg=name)


def test_a_long_sum_keeps_its_digits():
    (mean,) = natively(jnp.mean, np.full((2, 1024, 1024), 1000.1, np.float32))
    np.testing.assert_allclose(mean, 1000.1, 3e-7)


def test_an_update_in_the_test_of_a_loop_stays_there():
    def going(carry):
        return (carry[0] < 2) & (carry[1].at[0].set(99).sum() > 0)

    def function(x):
        return lax.while_loop(going, lambda carry: (carry[0] + 1, x * carry[0]), (0, x))

    assert_agrees(function, np.ones(20, np.float32), mapped=[False])


def scanned(x, at):
    def step(carry, row):
        a, b, big = carry
        return (b, a + row.sum(), jnp.roll(big, 1, 0) * 0.9 + row), (a, big[0])

    return [lax.scan(step, (x[0, 0], x[0, 1], x), x, reverse=back) for back in (False, True)]


def updated(x, at):
    """An update in place must not show in the array that it was made from."""
    y = x * 2
    z = lax.dynamic_update_slice(y, y[::-1][:2], (at, 0))
    w = lax.fori_loop(0, 3, lambda i, w: w.at[i].set(w[i + 1] + w[at]), z)
    return z, y, w, z.at[at].add(z[0]) + z


ARRAYS = {
    "views": lambda x, at: (
        x.T, x[::-1, 1::2], x.reshape(-1)[1:], x.T.reshape(x.shape), jnp.tile(x, (2, 1)),
        x[None] + x[:, None], *jnp.unstack(x), *jnp.split(x, [1], 1), jnp.arange(len(x)) * x[:, 0],
    ),
    "joins": lambda x, at: (
        jnp.concatenate([x, x[:1] * 2]), jnp.stack([x, -x], 1), jnp.pad(x, ((1, 0), (2, 1))),
        jnp.pad(x, 1, "edge"), lax.pad(x, 7.0, [(0, 1, 1), (0, 0, 0)]),
    ),
    "reductions": lambda x, at: (
        x.sum(), x.mean(0), x.max(1), x.min(), x[0].prod(), x.argmax(0), x.argmin(1),
        (x > 1).any(0), (x > -1).all(1), x.cumsum(0), lax.cummax(x, 1, reverse=True), x @ x.T,
        jnp.einsum("ij,ij->i", x, x), (x > 0).sum(),
    ),
    "places": lambda x, at: (
        x[at], x[jnp.stack([at, 1]), 1:], lax.dynamic_slice(x, (at, at - 1), (2, 2)),
        x.at[at].get(mode="fill", fill_value=9), jnp.take_along_axis(x, x.argmin(0)[None], 0),
        x.at[at].set(0), x.at[jnp.stack([at, at, 0]), 1].add(x[0, :3]),
        x.at[at].add(1, mode="clip"), lax.select_n(jnp.clip(at, 0, 2), x, -x, 2 * x),
    ),
    "scan": scanned,
    "updates": updated,
}  # fmt: skip


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(4, 3), (6, 7)], ids=["unrolled", "looped"])
@pytest.mark.parametrize("name", ARRAYS)
def test_arrays_and_their_gradients_whichever_arguments_are_rows(name, shape):
    def with_gradient(x, at):
        def total(x):
            return sum(jnp.sin(y * 1.0).sum() for y in jax.tree.leaves(ARRAYS[name](x, at)))

        return ARRAYS[name](x, at), jax.grad(total)(x)

    x = np.random.default_rng(1).normal(size=(ROWS, *shape)).astype(np.float32)
    at = np.arange(ROWS, dtype=np.int32) - 9
    for mapped in itertools.product((True, False), repeat=2):
        args = [y if each else y[10] for y, each in zip((x, at), mapped, strict=True)]
        assert_agrees(with_gradient, *args, mapped=mapped, rtol=1e-4, atol=2e-4)


@pytest.mark.parametrize("vector_bytes", [16, 32, 64])
def test_a_shared_grid_is_read_alike_at_every_vector_width(monkeypatch, vector_bytes):
    monkeypatch.setattr(machine, "vector_bytes", lambda: vector_bytes)
    random = np.random.default_rng(2)
    grid, places = random.normal(size=(7, 9)), random.uniform(-3, 11, (70, 2, 4))

    def read(grid, at):
        return spline.sample_with_slopes(grid, *at), lax.dynamic_slice(
            grid, at[:, 0].astype(int), (5, 5)
        )

    assert_agrees(read, np.float32(grid), np.float32(places), mapped=[False, True])


def test_branches_and_loops_that_all_rows_share():
    def function(x, which):
        y = lax.switch(which, [jnp.sin, lambda x: x[::-1], lambda x: x * x.sum()], x)
        y = lax.while_loop(lambda c: c[0] < which, lambda c: (c[0] + 1, c[1] + x), (0, y))[1]
        return if_any(x > 2.5, lambda y: jnp.where(x > 2.5, 0.0, y), y)

    x = np.random.default_rng(3).normal(size=(ROWS, 20)).astype(np.float32)
    for which in (-1, 1, 2, 5):
        assert_agrees(function, x, np.array(which, np.int32), mapped=[True, False], atol=1e-5)


def random_program(x, seed):
    random = np.random.default_rng(seed)

    def grow(values, steps, depth):
        values = list(values)
        for _ in range(steps):
            a, b, c = (values[i] for i in random.integers(len(values), size=3))
            kind = random.integers(40 if depth else 38)
            if kind == 38:
                body = lambda own, _: (grow([*own, *values[-9:]], 15, depth - 1)[-2:], None)  # noqa: B023, E731
                values += lax.scan(body, [a, b], length=3)[0]
            elif kind == 39:
                work = lambda _: grow(values, 15, depth - 1)[-1]  # noqa: B023, E731
                values.append(lax.cond(bool(random.integers(2)), work, lambda a: a, a))
            else:
                choices = [a * b - c, jnp.minimum(a, b) + c, jnp.roll(a, 1) + b, a - b.max()]
                values.append(jnp.sin(choices[kind % 4] * 0.7 + 0.3))
        return values

    return grow([x, -x], 80, 2)[-20:]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_a_random_program_long_enough_for_many_blocks(seed):
    x = np.random.default_rng(seed).normal(size=(ROWS, (3, 20)[seed % 2])).astype(np.float32)
    assert_agrees(lambda x: random_program(x, seed), x, atol=1e-4)


def test_float64(float64):
    x = np.random.default_rng(4).normal(size=(ROWS, 5))
    function = lambda x: (jnp.sin(x).cumsum(), x[x.argmax()], jnp.float32(x) > 0)  # noqa: E731
    assert_agrees(function, x, rtol=1e-13, atol=1e-14)


@pytest.mark.parametrize(
    "function",
    [
        jnp.sort, jnp.fft.fft, lambda x: lax.cond(x[0] > 0, jnp.sin, jnp.cos, x), jnp.float16,
        lambda x: (x > 0) @ (x > 0), lambda x: lax.map(lambda y: jnp.ones(10**6).sum() * y, x),
    ],
    ids=["operation", "complex", "a branch for each row", "type", "booleans", "a sum in a loop"],
)  # fmt: skip
def test_what_it_cannot_do_is_refused(function):
    with pytest.raises(Unsupported):
        natively(function, np.ones((ROWS, 4), np.float32))


@pytest.mark.parametrize(
    ("triple", "cpu", "magic"),
    [
        ("arm64-apple-darwin24.0.0", "apple-m1", b"\xcf\xfa\xed\xfe\x0c"),
        ("aarch64-unknown-linux-gnu", "neoverse-n1", b"\x7fELF"),
        ("x86_64-pc-windows-msvc", "x86-64", b"\x64\x86"),
    ],
)
def test_a_kernel_compiles_for_other_systems(monkeypatch, triple, cpu, magic):
    llvmlite.binding.initialize_all_targets()
    llvmlite.binding.initialize_all_asmprinters()
    monkeypatch.setattr(machine, "triple", lambda: triple)
    monkeypatch.setattr(machine, "processor", lambda: (cpu, ""))
    monkeypatch.setattr(machine, "_machine", machine._machine.__wrapped__)
    traced = jax.make_jaxpr(lambda x: [jnp.cbrt(jnp.sin(x)).cumsum()])(np.ones(4, np.float32))
    code = machine.object_code(source_of(traced, [True]).text)
    assert code.startswith(magic)
    assert (b"pthread_create" in code) == ("windows" not in triple)


SCATTERED = """
import mmap, jax, numpy as np
from diffcar.compiler.kernel import compiled, source_of

def source(factor):
    return source_of(jax.make_jaxpr(lambda x: [x * factor + 0.5])(np.float32(0)), [True])

def reserve(size):
    return mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE, prot=0)

compiled(source(2))
sources = [source(factor) for factor in (3, 4, 5)]
# The system fills the highest gap that fits. In the end those are single pages, 3 GB apart.
kept, holes = [reserve(size) for size in (2**20, mmap.PAGESIZE) for _ in range(8000)], []
for _ in range(20):
    kept.append(reserve(3 << 30))
    holes.append(reserve(mmap.PAGESIZE))
    kept += [reserve(mmap.PAGESIZE) for _ in range(600)]
del holes
print(*(compiled(each)(1, [np.ones(1, np.float32)])[0][0] for each in sources))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it lays out memory as Linux does")
def test_a_kernel_loads_where_free_pages_are_far_apart():
    ran = subprocess.run([sys.executable, "-c", SCATTERED], capture_output=True, timeout=300)
    assert ran.stdout.split() == [b"3.5", b"4.5", b"5.5"], ran.stderr
