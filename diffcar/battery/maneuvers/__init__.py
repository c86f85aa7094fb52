"""The battery, a file per maneuver. A class here that has a `kind` is found by itself."""

import importlib
import inspect
import math
import pkgutil
from collections.abc import Iterator
from types import MappingProxyType

from diffcar.battery.maneuver import Maneuver


def _discover() -> Iterator[type[Maneuver]]:
    for file in pkgutil.iter_modules(__path__):
        module = importlib.import_module(f"{__name__}.{file.name}")
        for _, item in inspect.getmembers(module, inspect.isclass):
            is_own = item.__module__ == module.__name__
            if is_own and issubclass(item, Maneuver) and "kind" in vars(item):
                yield item


# By `vars`, so that a maneuver that builds on another takes neither its place nor its role.
_FOUND = sorted(_discover(), key=lambda item: (vars(item).get("_order", math.inf), item.kind))
KINDS = MappingProxyType({item.kind: item for item in _FOUND})
CORE = MappingProxyType({item.kind: item for item in _FOUND if vars(item).get("_core")})
