"""A function compiled once for each structure of its arguments."""

import contextlib
import dataclasses
import functools
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Lock, Semaphore, Thread
from typing import Any

import jax
import numpy as np

from diffcar.runtime import cache
from diffcar.runtime.kernel import with_large_kernels

# The step is many tiny kernels. Handing them to other threads costs more than running them.
_CPU_OPTIONS = {"xla_cpu_enable_concurrency_optimized_scheduler": False}
# Where XLA still has its older code generator, that takes half the time and a sixth of the memory
# to compile, for code that runs at 0.6 of the speed.
_LIGHT_OPTIONS = _CPU_OPTIONS | {
    "xla_cpu_use_fusion_emitters": False,
    "xla_backend_optimization_level": 1,
}

# Tracing holds the interpreter, so programs take turns, in the order that they were asked for.
# Then one compiles while the next is traced.
_TRACING = ThreadPoolExecutor(1, "tracing")
# A program loads on one core. If the largest had to share its core, the others would end up idle.
_LOADING = Semaphore(os.cpu_count() or 1)


@dataclasses.dataclass(frozen=True)
class Bound:
    """A compiled call that can be made from any thread."""

    compiled: "Future[Any]"
    leaves: list[Any]
    wide: bool

    def wait(self) -> None:
        self.compiled.result()

    def __call__(self, *arrays: Any) -> Any:
        with jax.enable_x64(self.wide):
            return self.compiled.result()(*self.leaves, *arrays)


class Program:
    """Like `jax.jit`, but it compiles in the background and goes through the cache on disk.

    It returns the leaves of the function's result: a module's structure does not survive pickling.
    A `light` one is quicker to compile than to run. A `joined` one has large kernels. One that runs
    `foreign` code is traced every time, because the cache knows only this package's source.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        *,
        light: bool = False,
        joined: bool = False,
        foreign: bool = False,
    ) -> None:
        self._function, self._joined, self._foreign = function, joined, foreign
        self._options = (_LIGHT_OPTIONS, _CPU_OPTIONS) if light else (_CPU_OPTIONS,)
        self._compiled: dict[Any, Future[Any]] = {}
        self._lock = Lock()

    def prepare(self, *args: Any) -> "Future[Any]":
        """Start to compile for arguments like these, unless that is done or under way."""
        leaves, structure = jax.tree.flatten(args)
        types = tuple(jax.ShapeDtypeStruct(np.shape(leaf), leaf.dtype) for leaf in leaves)
        with self._lock:
            if (structure, types) not in self._compiled:
                future = self._compiled[structure, types] = Future()
                # In threads: Ctrl-C is heard at once, and two programs can use two cores.
                _TRACING.submit(self._trace, future, structure, types, _is_float64())
            return self._compiled[structure, types]

    def bind(self, *args: Any, like: Sequence[np.ndarray] = ()) -> "Bound":
        """Start to compile the call with these first arguments, and then arrays `like` those."""
        return Bound(self.prepare(*args, *like), jax.tree.leaves(args), _is_float64())

    def __call__(self, *args: Any) -> Any:
        return self.bind(*args)()

    def _trace(self, future: "Future[Any]", structure: Any, types: Any, wide: bool) -> None:
        @functools.cache
        def lowered(joined: bool = self._joined) -> Any:
            def flat(*leaves: jax.Array) -> list[jax.Array]:
                return jax.tree.leaves(self._function(*jax.tree.unflatten(structure, leaves)))

            return jax.jit(with_large_kernels(flat) if joined else flat).lower(*types)

        def build(signature: str) -> None:
            with _reporting_to(future), jax.enable_x64(wide):
                with _LOADING:
                    compiled = cache.load(signature)
                if compiled is None:
                    compiled = _compile(lowered(), self._options) or lowered(False).compile()
                    cache.store(signature, compiled)
                future.set_result(compiled)

        with _reporting_to(future), jax.enable_x64(wide):
            signature = repr((self._function.__name__, self._joined, structure, types))
            signature += lowered().as_text() if self._foreign else ""
            if not cache.has(signature):
                lowered()
            Thread(target=build, args=(signature,)).start()


@contextlib.contextmanager
def _reporting_to(future: "Future[Any]") -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        future.set_exception(error)


def _is_float64() -> bool:
    # The setting may be this thread's alone, so other threads are told it.
    return bool(jax.dtypes.canonicalize_dtype(float) == np.float64)


def _compile(lowered: Any, choices: Sequence[dict[str, Any]]) -> Any:
    # The options are XLA's own, and another release may not know them.
    for options in choices:
        with contextlib.suppress(jax.errors.JaxRuntimeError):
            return lowered.compile(options)
    return None
