"""Statements about whole structures, the same in both languages: defaults, and checks."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from diffcar.base.dial import Dial
from diffcar.car.model import ORDERED
from diffcar.compiler.ir.graph import F32
from diffcar.export.boundary import ENGINES
from diffcar.export.dials import allowed
from diffcar.export.records import Leaf, Record
from diffcar.export.statements import INDENT, Dialect
from diffcar.export.templating import indented
from diffcar.world.model import World


def assignments(
    dialect: Dialect, prefix: str, record: Record, values: Iterable[Any] | None = None
) -> Iterator[str]:
    """Sets a structure of zeros to a value for each leaf, or to its defaults."""
    defaults = (np.full((x.count,) * bool(x.count), x.default) for x in record.leaves)
    for leaf, value in zip(record.leaves, defaults if values is None else values, strict=True):
        for index, number in enumerate(np.ravel(value)):
            if number:
                yield f"{prefix}{leaf.path.format(index)} = {dialect.number(number, leaf.kind)};"


def world_cases(dialect: Dialect, prefix: str, record: Record, world: World) -> Iterator[str]:
    """Of a switch that sets each engine's unit and axes, and the rest from this world."""
    for key, engine in ENGINES.items():
        given = (
            getattr(engine if hasattr(engine, x.name) else world, x.name) for x in record.fields
        )
        values = (number for field in given for number in np.ravel(field))
        yield f"case {dialect.engine(key)}:"
        yield from indented([*assignments(dialect, prefix, record, values), "break;"])


def faults(dialect: Dialect, name: str, record: Record) -> Iterator[str]:
    """Returns the message for the first number that is out of range, or of order."""
    for leaf in record.leaves:
        if leaf.dial is None:
            continue
        shown = leaf.path.replace("[{}]", "")
        place = dialect.place(name, leaf, "i")
        message = f"{shown} is missing or out of range. Use {allowed(leaf.dial)}."
        line = _unless(_valid(dialect, place, leaf, leaf.dial), message)
        if leaf.count:
            count, most = dialect.count(name, leaf), leaf.count
            fix = f"Use {leaf.fewest} to {most} entries."
            sizes = f"{leaf.array} is missing, too short or too long. {fix}"
            yield _unless(f"{count} >= {leaf.fewest} && {count} <= {most}", sizes)
            yield from (f"for (int i = 0; i < {count}; i++)", INDENT + line)
        else:
            yield line
    leaves = {leaf.path: leaf for leaf in record.leaves}
    for low, high in (pair for pair in ORDERED if pair[0] in leaves):
        test = " < ".join(dialect.place(name, leaves[path]) for path in (low, high))
        yield _unless(test, f"{low} is not below {high}. Lower the first or raise the second.")
    for path, sign, message in (rule for rule in _MONOTONIC if rule[0] in leaves):
        now, before = (dialect.place(name, leaves[path], index) for index in ("i", "i - 1"))
        yield f"for (int i = 1; i < {dialect.count(name, leaves[path])}; i++)"
        yield INDENT + _unless(sign.format(now, before), message)


_MONOTONIC = (
    (
        "gearbox.ratios[{}]",
        "{0} < {1}",
        "gearbox.ratios do not fall. List the gears from first to top, each below the one before.",
    ),
    (
        "engine.torque_curve[{}].position",
        "{0} > {1} && {0} <= 1",
        "engine.torque_curve has positions out of order. Make them rise, from 0 to at most 1.",
    ),
)


def _valid(dialect: Dialect, place: str, leaf: Leaf, spec: Dial) -> str:
    low, high = (dialect.number(end, leaf.kind) for end in spec.valid)
    alone = spec.shape == "choice"
    words = [x for x in spec.choices.values() if alone or not spec.valid[0] <= x <= spec.valid[1]]
    tests = [f"{place} == {dialect.number(number, F32)}" for number in words]
    span = f"{place} >= {low} && {place} <= {high}"
    return " || ".join(tests if alone else [*tests, f"({span})"]) if tests else span


def _unless(test: str, message: str) -> str:
    return f'if (!({test})) return "{message}";'
