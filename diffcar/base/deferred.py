"""A module whose fields can be left unmade until something looks at it."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

import equinox as eqx

_MAKE = "make fields"
# Past the hooks of this class and of Equinox.
_own = object.__getattribute__


class Deferred(eqx.Module):
    @classmethod
    def later(cls, make: Callable[[], Self]) -> Self:
        """Stands for `make()`, which is called when it is first read, flattened or copied."""
        self = object.__new__(cls)
        _own(self, "__dict__")[_MAKE] = make
        return self

    if not TYPE_CHECKING:
        # Not `__getattr__`, because Equinox flattens a module through its `__dict__`.
        def __getattribute__(self, name: str) -> Any:
            fields = _own(self, "__dict__")
            if name != "__class__" and (make := fields.get(_MAKE)):
                fields.update(vars(make()))
                fields.pop(_MAKE, None)
            return super().__getattribute__(name)
