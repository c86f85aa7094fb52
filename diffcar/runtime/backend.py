"""What runs a traced function: a native kernel on a CPU where that is sound, and otherwise XLA."""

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
_SOUND = "Native kernels agree with XLA here."
_said: set[str] = set()


def is_native() -> bool:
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
    return start_thread(_is_sound)


def _is_sound() -> bool:
    answer, note = cache.recall("kernels")
    if not answer:
        from diffcar.runtime.self_test import outcome

        fault, is_final = outcome()
        answer = fault or _SOUND
        if is_final:
            cache.remember("kernels", answer)
        note = None
    if answer != _SOUND:
        _say("fault", answer + (f". To try it again, delete {note}" if note else ""))
    return answer == _SOUND


@contextlib.contextmanager
def on_trial() -> Iterator[None]:
    """In this block, a failure is raised."""
    _THREAD.on_trial = True
    try:
        yield
    finally:
        _THREAD.on_trial = False


@contextlib.contextmanager
def unless_it_fails() -> Iterator[None]:
    """What follows this block is the way through XLA."""
    try:
        yield
    except Exception as error:
        if getattr(_THREAD, "on_trial", False):
            raise
        if isinstance(error, Unsupported):
            _say(str(error), f"it cannot take {error}")
        else:
            _say("fault", gist(error))


def _say(topic: str, reason: str) -> None:
    """Once, however many programs meet the same."""
    with _LOCK:
        is_new = topic not in _said
        _said.add(topic)
    if is_new:
        _LOG.warning("No native kernel, so XLA runs it, which is slower: %s.", reason)


def kernel_of(source: Source) -> Kernel:
    """Programs that are traced apart often come to the same code."""
    digest = hashlib.sha256(source.text.encode()).hexdigest()
    kept = _kept(digest)
    if not kept:
        kept.append(cache.load(digest) or cache.store(digest, compiled(source)))
    return kept[0]


@functools.cache
def _kept(_: str) -> list[Kernel]:
    return []
