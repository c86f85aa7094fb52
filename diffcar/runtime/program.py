"""A function compiled once for each structure of its arguments."""

import contextlib
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from threading import Lock, Thread
from typing import Any

import jax
import numpy as np

from diffcar.runtime import cache

# The step is many tiny kernels. Handing them to other threads costs more than running them.
_CPU_OPTIONS = {"xla_cpu_enable_concurrency_optimized_scheduler": False}
# Where XLA still has its older code generator, that takes half the time and a sixth of the memory
# to compile, for code that runs at 0.6 of the speed.
_LIGHT_OPTIONS = _CPU_OPTIONS | {"xla_cpu_use_fusion_emitters": False}

# Tracing holds the interpreter. In turn, one program compiles while the next is traced.
_TRACING = Lock()


class Program:
    """Like `jax.jit`, but it compiles in the background and goes through the cache on disk.

    It returns the leaves of the function's result: a module's structure does not survive pickling.
    A `light` one is quicker to compile than to run.
    """

    def __init__(self, function: Callable[..., Any], *, light: bool = False) -> None:
        self._function = function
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
                # In a thread: Ctrl-C is heard at once, and two programs can use two cores.
                Thread(target=self._build, args=(future, structure, types, _is_float64())).start()
            return self._compiled[structure, types]

    def bind(self, *args: Any) -> Callable[[], Any]:
        """The compiled call, ready to be made from any thread."""
        compiled, wide = self.prepare(*args).result(), _is_float64()

        def call() -> Any:
            with jax.enable_x64(wide):
                return compiled(*jax.tree.leaves(args))

        return call

    def __call__(self, *args: Any) -> Any:
        return self.bind(*args)()

    def _build(self, future: "Future[Any]", structure: Any, types: Any, wide: bool) -> None:
        def flat(*leaves: jax.Array) -> list[jax.Array]:
            return jax.tree.leaves(self._function(*jax.tree.unflatten(structure, leaves)))

        try:
            signature = repr((self._function.__name__, structure, types))
            with jax.enable_x64(wide):
                compiled = cache.load(signature)
                if compiled is None:
                    with _TRACING:
                        lowered = jax.jit(flat).lower(*types)
                    compiled = _compile(lowered, self._options)
                    cache.store(signature, compiled)
            future.set_result(compiled)
        except BaseException as error:
            future.set_exception(error)


def _is_float64() -> bool:
    # The setting may be this thread's alone, so other threads are told it.
    return bool(jax.dtypes.canonicalize_dtype(float) == np.float64)


def _compile(lowered: Any, choices: Sequence[dict[str, bool]]) -> Any:
    # The options are XLA's own, and another release may not know them.
    for options in choices:
        with contextlib.suppress(jax.errors.JaxRuntimeError):
            return lowered.compile(options)
    return lowered.compile()
