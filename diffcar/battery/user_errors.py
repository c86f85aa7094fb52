"""A fault in a user's own code is bad input, and names its place."""

import contextlib
import sys
import traceback
from collections.abc import Iterator

from diffcar.base.errors import InputError, gist, suggest
from diffcar.physics.observe import COLUMNS


def is_builtin(kind: type) -> bool:
    return kind.__module__.startswith("diffcar.")


@contextlib.contextmanager
def user_code_of(kind: type) -> Iterator[None]:
    """Report what a user's class raises as bad input. A bundled one's error passes through."""
    try:
        yield
    except Exception as error:
        if is_builtin(kind):
            raise
        source = getattr(sys.modules.get(kind.__module__), "__file__", None)
        raise as_input_error(error, source or kind.__name__, f"{kind.__name__}: ") from error


def as_input_error(error: Exception, source: str, prefix: str = "") -> InputError:
    lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == source]
    if isinstance(error, SyntaxError):
        lines.append(error.lineno)
    place = f"{source}, line {lines[-1]}" if lines else source
    if isinstance(error, InputError):
        return InputError(f"{place}: {prefix}{error}")
    what = gist(error)
    traced = "Tracer" in type(error).__name__ or "Concretization" in type(error).__name__
    fix = (
        "Values are JAX arrays here: use jax.numpy, and jnp.where for if." if traced else "Fix it."
    )
    if isinstance(error, KeyError) and error.args:
        fix = f"If it is a column of the trace: {suggest(str(error.args[0]), COLUMNS)}"
    return InputError(f"{place}: {prefix}{what}. {fix}")
