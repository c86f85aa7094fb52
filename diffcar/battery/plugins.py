"""A user's own maneuvers. Loading a plugin runs it. A fault in one is reported as bad input."""

import contextlib
import hashlib
import inspect
import sys
import traceback
import types
from collections.abc import Iterable, Iterator
from pathlib import Path

from diffcar.base.errors import InputError, gist, located, suggest
from diffcar.battery.maneuver import Maneuver, Metric
from diffcar.io import read_text
from diffcar.physics import COLUMNS

LIMIT_MB = 1

Kinds = dict[str, type[Maneuver]]


def load_plugins(paths: Iterable[Path]) -> Kinds:
    """The maneuvers that these files define, by kind. One may take a bundled one's place."""
    kinds: Kinds = {}
    for path in dict.fromkeys(paths):
        module = _run(path)
        with located(path):
            defined = [
                item
                for item in vars(module).values()
                if inspect.isclass(item) and issubclass(item, Maneuver)
                if item.__module__ == module.__name__ and not item.__name__.startswith("_")
            ]
            if not defined:
                raise InputError("it defines no maneuver. Subclass diffcar.maneuvers.Custom.")
            for kind in defined:
                check_kind(kind)
                if inspect.isabstract(kind):
                    raise InputError(f"{kind.__name__} has no pilot. Define pilot(self, seen).")
                if kinds.setdefault(kind.kind, kind) is not kind:
                    raise InputError(f"two maneuvers have the kind {kind.kind}. Rename one.")
    return kinds


def _run(path: Path) -> types.ModuleType:
    with located(path):
        text = read_text(path, LIMIT_MB)
    module = types.ModuleType(f"plugin_{hashlib.sha256(text.encode()).hexdigest()[:16]}")
    module.__file__ = str(path)
    # A dataclass looks its module up as it is defined.
    sys.modules[module.__name__] = module
    try:
        exec(compile(text, str(path), "exec"), vars(module))
    except Exception as error:
        raise _as_input_error(error, str(path)) from error
    return module


def check_kind(kind: type[Maneuver]) -> None:
    """Refuse a subclass that does not say what it is and what it measures."""
    name, metrics = getattr(kind, "kind", None), getattr(kind, "metrics", None)
    if not (isinstance(name, str) and name.isidentifier()):
        raise InputError(f'{kind.__name__} has no name. Add one word, such as kind = "coast".')
    if not (isinstance(metrics, dict) and metrics) or not all(
        isinstance(key, str) and key.isidentifier() and isinstance(metric, Metric)
        for key, metric in metrics.items()
    ):
        example = 'metrics = {"distance_m": Metric("m", "Distance to rest")}'
        raise InputError(f"{kind.__name__} has no metrics, or a faulty one. Write {example}.")
    for key in metrics.keys() & {"shortfall", "detour", "rolled", "finished", *kind._numbers()}:
        if not is_builtin(kind):
            raise InputError(f"{kind.__name__}: the name {key} is taken. Rename that metric.")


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
        raise _as_input_error(error, source or kind.__name__, f"{kind.__name__}: ") from error


def _as_input_error(error: Exception, source: str, prefix: str = "") -> InputError:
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
