"""Python's garbage collector, which would take a third of the time to trace and to compile."""

import contextlib
import gc
from collections.abc import Iterator


@contextlib.contextmanager
def without_collections() -> Iterator[None]:
    """For work that makes millions of small objects, and keeps most of them until it ends."""
    was_on = gc.isenabled()
    try:
        gc.disable()
        yield
    finally:
        if was_on:
            gc.enable()
