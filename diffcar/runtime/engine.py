"""What runs a traced function: a native kernel on a CPU, and otherwise XLA."""

import contextlib
import functools
import hashlib
import logging
import os
from collections.abc import Iterator

import jax
import numpy as np

from diffcar.base.errors import InputError
from diffcar.native.graph import Unsupported
from diffcar.native.kernel import Kernel, Source, compiled
from diffcar.runtime import cache

_LOG = logging.getLogger("diffcar")


def is_native() -> bool:
    engine = os.environ.get("DIFFCAR_ENGINE") or "native"
    if engine not in ("native", "xla"):
        raise InputError(f"DIFFCAR_ENGINE is {engine}. Use native or xla, or unset it.")
    return engine == "native" and jax.default_backend() == "cpu"


def is_float64() -> bool:
    # The setting may be this thread's alone, so other threads must be told it.
    return bool(jax.dtypes.canonicalize_dtype(float) == np.float64)


@contextlib.contextmanager
def unless_unsupported() -> Iterator[None]:
    """What follows this block is the way through XLA."""
    try:
        yield
    except (Unsupported, RecursionError) as reason:
        _LOG.info("No native kernel, so XLA runs it: %s", reason)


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
