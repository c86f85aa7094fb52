"""A car's dials as one structure that holds any car, and as JSON."""

import dataclasses
import json
from collections.abc import Iterator, Mapping
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from diffcar.base.dial import AXLES, MAX_LIST_LENGTH, Dial, plain
from diffcar.car import DIALS, Car
from diffcar.car.paths import flatten
from diffcar.compiler.ir.graph import F32
from diffcar.export.records import Field, Record

FORMAT = 1

Dials = Mapping[str, Array]
_ASCII = str.maketrans({"·": " ", "²": "^2", "³": "^3", "°": "deg"})


def _pair(name: str, *fields: str) -> Record:
    def make(**two: Array) -> Array:
        return jnp.stack(list(two.values()), axis=-1)

    return Record(name, "", tuple(Field(field, F32) for field in fields), make)


_SHAPES: dict[str, tuple[Record | str, int, int]] = {
    "axle": (_pair("Axles", *AXLES), 0, 0),
    "list": (F32, MAX_LIST_LENGTH, 1),
    "curve": (_pair("Point", "position", "share"), MAX_LIST_LENGTH, 2),
}


def _record(module: Any, name: str, doc: str = "") -> Record:
    fields = []
    for field in dataclasses.fields(module):
        if spec := field.metadata.get("dial"):
            kind, count, fewest = _SHAPES.get(spec.shape, (F32, 0, 0))
            fields.append(Field(field.name, kind, spec.meaning, count, fewest, dial=spec))
        else:
            fields.append(Field(field.name, _record(field.type, f"{field.name.title()}Dials")))
    return Record(name, doc, tuple(fields), lambda **parts: dict(flatten(parts)))


RECORD = _record(
    Car, "Dials", "Every dial of a car, by its path in a car file, in the unit that its name gives."
)
SINGLES = [leaf for leaf in RECORD.leaves if not leaf.count]
# Each array by its path, with the leaves of one entry.
LISTS = {
    path: [leaf for leaf in RECORD.leaves if leaf.array == path]
    for path, spec in DIALS.items()
    if spec.shape in ("list", "curve")
}


def entry_type(path: str) -> Record | str:
    return _SHAPES[DIALS[path].shape][0]


def allowed(spec: Dial) -> str:
    """In ASCII, which no compiler misreads."""
    words = ", ".join(f"{number:g} ({word})" for word, number in spec.choices.items())
    span = f"{spec.valid[0]:g} to {spec.valid[1]:g} {spec.unit}".rstrip().translate(_ASCII)
    if spec.shape == "choice":
        return " or ".join(words.rsplit(", ", 1))
    return f"{words}, or {span}" if words else span


def described(field: Field) -> str:
    text = f"{field.doc}. Use {allowed(field.dial)}" if field.dial else field.doc
    return text.replace("; a change recompiles", "").translate(_ASCII)


def by_leaf(dials: Mapping[str, np.ndarray]) -> Iterator[np.ndarray]:
    """A car's numbers, for each leaf of the record."""
    for name, spec in DIALS.items():
        yield from dials[name].T if spec.shape in ("axle", "curve") else [dials[name]]


def json_text(dials: Mapping[str, np.ndarray], name: str) -> str:
    """The record's fields, with a dial on each line."""
    values = iter(dials[path] for path in DIALS)

    def lines(record: Record, indent: str) -> Iterator[str]:
        for field in record.fields:
            if field.dial:
                value = plain(next(values))
                pair = field.dial.shape == "axle"
                text = json.dumps(dict(zip(AXLES, value, strict=True)) if pair else value)
            else:
                assert isinstance(field.type, Record)
                text = "{\n" + ",\n".join(lines(field.type, indent + "  ")) + f"\n{indent}}}"
            yield f'{indent}"{field.name}": {text}'

    head = f'  "format": {FORMAT}', f'  "name": {json.dumps(name)}'
    return "{\n" + ",\n".join([*head, *lines(RECORD, "  ")]) + "\n}\n"
