"""Chooses what runs a traced function: a native kernel on a CPU that passes a test, or else XLA."""

import contextlib
import functools
import hashlib
import logging
import os
import threading
from collections.abc import Iterator

import jax
import numpy as np

from diffcar.base.errors import InputError, gist
from diffcar.base.threads import Task, start_thread
from diffcar.compiler.ir.graph import Unsupported
from diffcar.compiler.kernel import Kernel, Source, compiled
from diffcar.runtime import cache

_LOG = logging.getLogger("diffcar")
_LOCK = threading.Lock()
_THREAD = threading.local()
_PASSED = "Native kernels agree with XLA here."
_warned: set[str] = set()
_kernels: dict[str, Kernel] = {}


def is_native() -> bool:
    """Whether native kernels are to be used. The first call may run the self-test."""
    engine = os.environ.get("DIFFCAR_ENGINE") or "native"
    if engine not in ("native", "xla"):
        raise InputError(f"DIFFCAR_ENGINE is {engine}. Use native or xla, or unset it.")
    if engine == "xla" or jax.default_backend() != "cpu":
        return False
    with _LOCK:
        verdict = _verdict()
    return verdict.result()


def is_float64() -> bool:
    # The setting may be this thread's alone, so other threads must be told it.
    return bool(jax.dtypes.canonicalize_dtype(float) == np.float64)


@functools.cache
def _verdict() -> Task:
    # On a thread of its own, which is outside whatever the caller is tracing.
    return start_thread(_passes_self_test)


def _passes_self_test() -> bool:
    answer, note = cache.load_self_test()
    if not answer:
        from diffcar.runtime.self_test import run_self_test

        fault, is_final = run_self_test()
        answer = fault or _PASSED
        if is_final:
            cache.store_self_test(answer)
        note = None
    if answer != _PASSED:
        _warn_once("fault", answer + (f". To try it again, delete {note}" if note else ""))
    return answer == _PASSED


def forbid_fallback() -> None:
    """For the self-test's own thread: a kernel that fails there raises its error."""
    _THREAD.without_fallback = True


@contextlib.contextmanager
def falling_back_to_xla() -> Iterator[None]:
    """Turn an error in this block into a warning. The code after the block then uses XLA."""
    try:
        yield
    except Exception as error:
        if getattr(_THREAD, "without_fallback", False):
            raise
        if isinstance(error, Unsupported):
            _warn_once(str(error), f"it cannot take {error}")
        else:
            _warn_once("fault", gist(error))


def _warn_once(topic: str, reason: str) -> None:
    with _LOCK:
        is_new = topic not in _warned
        _warned.add(topic)
    if is_new:
        _LOG.warning("No native kernel, so XLA runs it, which is slower: %s.", reason)


def kernel_of(source: Source) -> Kernel:
    """Compile it only once, because programs that are traced apart often come to the same code."""
    digest = hashlib.sha256(source.text.encode()).hexdigest()
    if digest not in _kernels:
        _kernels[digest] = cache.load(digest) or cache.store(digest, compiled(source))
    return _kernels[digest]
