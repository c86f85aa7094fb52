"""A function compiled once for each structure of its arguments, and run over rows of some."""

import contextlib
import dataclasses
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from threading import Lock
from typing import Any

import jax
import numpy as np

from diffcar.base.threads import Task, start_thread
from diffcar.compiler.kernel import Call, compiled, source_of
from diffcar.runtime import cache, sharded
from diffcar.runtime.backend import falling_back_to_xla, is_float64, is_native

# Tracing holds the interpreter, so programs take turns, in the order that they were asked for.
# Then one compiles while the next is traced.
_TRACING = ThreadPoolExecutor(1, "tracing")


@dataclasses.dataclass
class Bound:
    """A program with its first arguments given. It can be called from any thread."""

    compiled: Task
    leaves: list[np.ndarray]
    types: Sequence[jax.ShapeDtypeStruct]  # of the arguments that follow those
    x64: bool
    _call: Call | None = None

    def wait(self) -> None:
        self.compiled.result()

    def __call__(self, *shared: np.ndarray, rows: Sequence[np.ndarray] = ()) -> list[np.ndarray]:
        """Return the leaves of the result, each with an entry for each row (one without rows)."""
        count = len(rows[0]) if rows else 1
        given = [
            np.asarray(x, like.dtype, "C")
            for x, like in zip((*shared, *rows), self.types, strict=True)
        ]
        shapes = [(count,) * (n >= len(shared)) + like.shape for n, like in enumerate(self.types)]
        # A kernel would read past the end.
        if [x.shape for x in given] != shapes:
            raise ValueError(f"the program takes {shapes}, not {[x.shape for x in given]}")
        call = self._call = self._call or self.compiled.result().given(self.leaves)
        with jax.enable_x64(self.x64):
            return call(count, given)


class Program:
    """Like `jax.jit` of `jax.vmap`, but it compiles in the background, through the cache on disk.

    One that runs `foreign` code is traced every time: the cache knows only this package's source.
    """

    def __init__(self, function: Callable[..., Any], *, foreign: bool = False) -> None:
        self._function, self._foreign = function, foreign
        self._compiled: dict[Any, Task] = {}
        self._lock = Lock()

    def bind(
        self, *args: Any, shared: Sequence[np.ndarray] = (), row: Sequence[np.ndarray] = ()
    ) -> Bound:
        """Fix the first arguments and start to compile. `shared` and `row` show the later ones."""
        leaves, structure = jax.tree.flatten((*args, *shared, *row))
        leaves = [np.asarray(leaf, order="C") for leaf in leaves]
        types = tuple(jax.ShapeDtypeStruct(leaf.shape, leaf.dtype) for leaf in leaves)
        job = _Job(
            self._function, self._foreign, structure, types, len(row), is_native(), is_float64()
        )
        with self._lock:
            if job not in self._compiled:
                # In threads: Ctrl-C is heard at once, and two programs can use two cores.
                tracing = start_thread(_TRACING.submit, job.prepare).result()
                self._compiled[job] = start_thread(lambda: tracing.result()())
        first = len(leaves) - len(shared) - len(row)
        return Bound(self._compiled[job], leaves[:first], types[first:], job.x64)

    def __call__(self, *args: Any) -> list[np.ndarray]:
        """The leaves of the result: a module's structure does not survive the cache."""
        return [x[0] for x in self.bind(*args)()]


@dataclasses.dataclass(frozen=True)
class _Job:
    function: Callable[..., Any]
    foreign: bool
    structure: Any
    types: tuple[jax.ShapeDtypeStruct, ...]
    rows: int  # how many of the last arguments
    native: bool
    x64: bool

    def prepare(self) -> Callable[[], Any]:
        """Load it from the cache, or else trace it. The function that this returns compiles it."""
        key = repr((self.function.__name__, self.structure, self.types, self.rows, self.native))
        # What XLA compiles is kept apart, so that a later run tries for a kernel, and says why not.
        for_xla = dataclasses.replace(self, native=False)
        with jax.enable_x64(self.x64):
            if not self.foreign and (found := cache.load(key)):
                return lambda: found
            if not (traced := self.traced()):
                return for_xla.prepare()
            text, build = traced
            if self.foreign and (found := cache.load(key := key + text)):
                return lambda: found

        def finish() -> Any:
            attempt = falling_back_to_xla if self.native else contextlib.nullcontext
            with jax.enable_x64(self.x64), attempt():
                return cache.store(key, build())
            return for_xla.prepare()()

        return finish

    def traced(self) -> tuple[str, Callable[[], Any]] | None:
        """Its code as text, and a function that compiles it. None if no kernel can be made."""

        def flat(*leaves: jax.Array) -> list[jax.Array]:
            return jax.tree.leaves(self.function(*jax.tree.unflatten(self.structure, leaves)))

        mapped = [False] * (len(self.types) - self.rows) + [True] * self.rows
        if not self.native:
            lowered = sharded.traced(flat, self.types, mapped).lower()
            return lowered.as_text(), lambda: sharded.Sharded(lowered.compile(), mapped)
        jaxpr = jax.make_jaxpr(flat)(*self.types)
        with falling_back_to_xla():
            source = source_of(jaxpr, mapped)
            return source.text, lambda: compiled(source)
