"""A tiny program, run as a kernel and by XLA, to learn whether kernels can be trusted here.

It runs in a process of its own, since code that is wrong for a machine may well crash.
"""

import contextlib
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from diffcar.base.branching import if_any
from diffcar.base.errors import gist
from diffcar.base.fusion import materialize
from diffcar.base.jax_internals import check_ffi_version
from diffcar.compiler.kernel import compiled, source_of
from diffcar.runtime import backend, primitive

_ANSWER_PREFIX = "trial: "
_TIMEOUT_S = 120
_TABLE = np.cos(np.arange(64, dtype=np.float32))
# As by a system that is short of memory, which says nothing of kernels.
_KILLED = (-9, -15)


def run_self_test() -> tuple[str, bool]:
    """What is wrong with kernels, if anything, and whether the test ran to an answer."""
    # Where Python is embedded, its executable is the host's.
    if Path(sys.executable or "").name.lower().startswith("python"):
        with contextlib.suppress(OSError):
            return _in_a_child()
    return _fault(), True


def _in_a_child() -> tuple[str, bool]:
    own = {"JAX_PLATFORMS": "cpu", "PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    try:
        ran = subprocess.run(
            [sys.executable, "-P", "-m", __name__], env=os.environ | own, timeout=_TIMEOUT_S,
            stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace",
            # Out of reach of Ctrl-C, after which a fit still has its best car to measure.
            start_new_session=True, creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )  # fmt: skip
    except subprocess.TimeoutExpired:
        return f"a trial of it took over {_TIMEOUT_S} s", False
    if _ANSWER_PREFIX in ran.stdout:
        return ran.stdout.rpartition(_ANSWER_PREFIX)[2].partition("\n")[0], True
    last = "".join(ran.stderr.strip().splitlines()[-1:])[:200]
    fault = f"a trial of it crashed with status {ran.returncode}" + f" ({last})" * bool(last)
    return fault, ran.returncode not in _KILLED


def _program(x: Array, scale: Array) -> tuple[Array, Array]:
    """A little of all that the step does: loops, a branch, look-ups, and the C library."""

    def tick(state: Array, row: Array) -> tuple[Array, Array]:
        near = lax.dynamic_slice(_TABLE, [jnp.floor(row * 8).astype(np.int32) + 20], [4])
        state = materialize(
            jnp.sin(state * scale) + jnp.arctan2(near, 2 + row) + jnp.exp(-row * row)
        )
        state += jnp.fmod(row, 0.3)  # The one function that the step takes from the C library.
        state = if_any(row > 0, lambda s: jnp.where(row > 0, s.at[1].add(row), s), state)
        return state, jnp.sqrt(state @ state + 1)

    last, sizes = lax.scan(tick, x[:4], x)
    return sizes.sum() + jnp.clip(last, 0, 1).max(), jnp.round(x * 4) > 1


def _fault() -> str:
    backend.forbid_fallback()
    try:
        check_ffi_version()
        with jax.enable_x64(False), jax.disable_jit(False):
            return _disagreement()
    except Exception as error:
        return gist(error)


def _disagreement() -> str:
    # No whole number of vectors, and enough for a second thread.
    rows, scale = np.sin(np.arange(19 * 6, dtype=np.float32)).reshape(19, 6), np.float32(0.7)

    def with_slopes(program: Callable[..., Any]) -> list[Array]:
        both = jax.value_and_grad(program, has_aux=True)
        return jax.tree.leaves(jax.jit(jax.vmap(both, (0, None)))(rows, scale))

    wanted = with_slopes(_program)
    alone = compiled(source_of(jax.make_jaxpr(_program)(rows[0], scale), [True, False]))
    found = [
        *alone(len(rows), [rows, np.asarray(scale)]),
        *with_slopes(lambda *args: primitive.run_as_kernels([lambda: _program(*args)])[0]),
    ]
    for ours, theirs in zip(found, [*wanted[:2], *wanted], strict=True):
        if not np.allclose(ours, theirs, rtol=1e-4, atol=1e-4):
            return "in a trial, its results were not those of XLA"
    return ""


if __name__ == "__main__":
    print(_ANSWER_PREFIX + _fault().encode("ascii", "replace").decode(), flush=True)
    # A normal exit takes longer than the answer is worth.
    os._exit(0)
