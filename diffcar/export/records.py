"""The structures of the generated code, and where each leaf of a pytree lies in one."""

import dataclasses
import functools
import inspect
import math
import re
import typing
from collections.abc import Callable, Iterator
from typing import Annotated, Any, Generic, TypeVar

import equinox as eqx
import jax
import numpy as np
from jax import Array

from diffcar.base.dial import Dial
from diffcar.compiler.ir.graph import BOOL, F32, I32
from diffcar.compiler.ir.scalars import kind_of

Flag = Annotated[Array, BOOL]
Whole = Annotated[Array, I32]
# The count of an array that has an entry for each wheel slot.
PER_WHEEL = -1
_Type = TypeVar("_Type", bound="Record | str", covariant=True)


@dataclasses.dataclass(frozen=True)
class Field(Generic[_Type]):
    name: str
    type: _Type  # a record, or the kind of a number
    doc: str = ""
    count: int = 0  # of an array
    # Of an array that the game fills only in part. A function sees its last entry repeated.
    fewest: int = 0
    default: Any = 0
    dial: Dial | None = None

    @property
    def array(self) -> str:
        return self.name.partition("[")[0]


# A field of numbers, however deep. Its name is its whole path, with {} where an index goes.
Leaf = Field[str]


@dataclasses.dataclass(frozen=True, eq=False)
class Record:
    name: str
    doc: str
    fields: tuple[Field["Record | str"], ...]
    # What JAX gets, from the fields by name. An array of records is one record of arrays.
    make: Callable[..., Any]

    @functools.cached_property
    def leaves(self) -> list[Leaf]:
        found = []
        for field in self.fields:
            path = field.name + "[{}]" * bool(field.count)
            if isinstance(field.type, str):
                found.append(dataclasses.replace(field, name=path))
                continue
            for leaf in field.type.leaves:
                sizes = field.count or leaf.count, field.fewest or leaf.fewest
                more = leaf.default, field.dial or leaf.dial
                found.append(Field(f"{path}.{leaf.name}", leaf.type, leaf.doc, *sizes, *more))
        return found

    def filled(self, leaves: Iterator[Any]) -> Any:
        values = {
            field.name: next(leaves) if isinstance(field.type, str) else field.type.filled(leaves)
            for field in self.fields
        }
        return self.make(**values)

    def parts(self) -> Iterator["Record"]:
        """The records inside it, innermost first."""
        for field in self.fields:
            if isinstance(field.type, Record):
                yield from (*field.type.parts(), field.type)


class Opaque(eqx.Module):
    """A structure that declares no fields for a game. Its record comes from its first value."""


def documented(doc: str = "", default: Any = 0, *, count: int = 0, dial: Dial | None = None) -> Any:
    """A module's field, with what the generated code says of it."""
    return eqx.field(metadata={"documented": Field("", "", doc, count, default=default, dial=dial)})


@functools.cache
def type_of(annotation: Any, wheels: int) -> Record | str:
    """The record of a module, or the kind of a number."""
    if not dataclasses.is_dataclass(annotation):
        return next((x for x in typing.get_args(annotation) if isinstance(x, str)), F32)
    fields = []
    for field in dataclasses.fields(annotation):
        given = field.metadata.get("documented", Field("", ""))
        count = wheels if given.count == PER_WHEEL else given.count
        kind = type_of(field.type, wheels)
        fields.append(dataclasses.replace(given, name=field.name, type=kind, count=count))
    module: Any = annotation
    # A dataclass with no docstring has its signature for one.
    doc = "" if module.__doc__.startswith(f"{module.__name__}(") else module.__doc__
    return Record(module.__name__, inspect.cleandoc(doc), tuple(fields), module)


def flat_record(like: Any) -> Record:
    """For a pytree whose fields are private: one field for each leaf, named by its path."""
    paths, structure = jax.tree.flatten_with_path(like)
    fields = [
        Field(
            "_".join(re.findall(r"\w+", jax.tree_util.keystr(path))),
            kind_of(leaf.dtype),
            count=math.prod(leaf.shape) if leaf.shape else 0,
        )
        for path, leaf in paths
    ]

    def make(**values: np.ndarray) -> Any:
        pairs = zip(values.values(), paths, strict=True)
        return jax.tree.unflatten(structure, [x.reshape(leaf.shape) for x, (_, leaf) in pairs])

    return Record(type(like).__name__, inspect.cleandoc(like.__doc__), tuple(fields), make)
