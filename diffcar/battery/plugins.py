"""Plugins: Python files that define maneuvers. Loading one runs it."""

import hashlib
import inspect
import sys
import types
from collections.abc import Iterable
from pathlib import Path

from diffcar.base.errors import InputError, located
from diffcar.battery.maneuver import Maneuver
from diffcar.battery.measure import check_kind
from diffcar.battery.user_errors import as_input_error
from diffcar.io.text import read_text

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
        raise as_input_error(error, str(path)) from error
    return module
