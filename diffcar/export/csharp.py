"""The runtime as C# 9. What a function takes is a class, and its parts are structs."""

import html
from collections.abc import Iterator, Mapping

import numpy as np

from diffcar.export import dials, driver_file, elementary
from diffcar.export.boundary import ENGINES
from diffcar.export.records import Field, Record
from diffcar.export.routines import Routine, records, routines
from diffcar.export.sizes import wheels_for
from diffcar.export.statements import MATH, TYPES, Dialect, Writer, block, indented
from diffcar.export.templating import (
    assignments,
    axle_faults,
    faults,
    filled,
    unset,
    world_cases,
    wrapped,
)
from diffcar.world import World

CSHARP = Dialect(
    member=".",
    length="({}?.Length ?? 0)",
    array="var {1} = new {0}[{2}];",
    table="var {1} = new {0}[] {{{3}}};",
    infinity="double.PositiveInfinity",
    engine=lambda key: f"Engine.{key.title()}",
    functions={
        **MATH,
        "fabs": "Math.Abs({})",
        "sqrt": "Math.Sqrt({})",
        "at_least": "AtLeast({}, {})",
        "at_most": "AtMost({}, {})",
        "ceil": "Math.Ceiling({})",
        "floor": "Math.Floor({})",
        "fmod": "fmod({}, {})",
        "is_nan": "double.IsNaN({})",
        "is_number": "(!double.IsNaN({}))",
        "lesser": "Math.Min({}, {})",
        "roundeven": "Math.Round({})",
    },
    types=TYPES,
)
# It shows the dials in Unity's inspector. It is not on the list of what s&box allows.
_FOR_UNITY = ("#if UNITY_5_3_OR_NEWER", "[Serializable]", "#endif")


def files(
    car: Mapping[str, np.ndarray], name: str, world: World, wheels: int = 0
) -> dict[str, str]:
    wheels = wheels or wheels_for(car)
    known, found = records(wheels), routines(wheels).values()
    classes = {p.type for r in found for p in r.parameters if not p.by_value}
    types = (
        _class(record, car, world) if record in classes else _struct(record)
        for record in known.values()
    )
    singles = driver_file.singles(known["Driver"])
    text = filled(
        "Diffcar.cs",
        name,
        wheels=[str(wheels)],
        engines=(
            line for key, x in ENGINES.items() for line in (*_comment(x.doc), f"{key.title()},")
        ),
        structures=(line for lines in types for line in lines),
        dial_faults=[*faults(CSHARP, "dials", dials.RECORD), *axle_faults(CSHARP, "dials", wheels)],
        world_faults=faults(CSHARP, "world", known["World"]),
        singles=(f'case "{x.name}": dials.{x.name} = x; break;' for x in dials.SINGLES),
        paths=(f'"{leaf.name}",' for leaf in dials.SINGLES),
        unset=(f"dials.{x.name} = {unset(x, CSHARP, 'float.NaN')};" for x in dials.SINGLES),
        lists=_lists(),
        driver_format=[str(driver_file.FORMAT)],
        driver_values=_driver_values(known["Driver"]),
        driver_keys=[str(len([*singles, *driver_file.tables(known["Driver"])]))],
        elementary=elementary.source("static"),
        empty_lists=(f"dials.{path} = {_new(path, 0)};" for path in dials.LISTS),
        functions=(line for routine in found for line in function(routine)),
    )
    return {"Diffcar.cs": text}


def _comment(doc: str) -> list[str]:
    lines = list(wrapped(html.escape(doc, quote=False)))
    if len(lines) == 1:
        return [f"/// <summary>{lines[0]}</summary>"]
    return [f"/// {line}".rstrip() for line in ("<summary>", *lines, "</summary>")] * bool(lines)


def type_name(kind: Record | str) -> str:
    return TYPES[kind] if isinstance(kind, str) else kind.name


def method_name(name: str) -> str:
    return name.title().replace("_", "")


def _fields(record: Record) -> Iterator[str]:
    access = "internal" if record.name == "Rig" else "public"
    for field in record.fields:
        kind, declared = type_name(field.type), f"{type_name(field.type)} {field.name}"
        if field.count:
            fixed = f"readonly {kind}[] {field.name} = new {kind}[{field.count}]"
            declared = f"{kind}[] {field.name}" if field.fewest else fixed
        yield from (*_comment(dials.described(field)), f"{access} {declared};")


def _struct(record: Record) -> Iterator[str]:
    lines = list(_fields(record))
    if all(isinstance(field.type, str) and not field.doc for field in record.fields):
        given = ", ".join(f"{type_name(field.type)} {field.name}" for field in record.fields)
        kept = " ".join(f"this.{field.name} = {field.name};" for field in record.fields)
        lines.append(f"public {record.name}({given}) {{ {kept} }}")
    yield from (*_comment(record.doc), *_FOR_UNITY)
    yield from (*block(f"public struct {record.name}", lines), "")


def _class(record: Record, car: Mapping[str, np.ndarray], world: World) -> Iterator[str]:
    name, methods = record.name, []
    if name == "Dials":
        lists = (f"{path} = {_new(path, len(car[path]))};" for path in dials.LISTS)
        values = assignments(CSHARP, "", record, dials.by_leaf(car))
        methods += _comment("The car that this file was exported with.")
        methods += block("public Dials()", [*lists, *values])
    elif name == "World":
        cases = block("switch (engine)", world_cases(CSHARP, "", record, world))
        methods = block("public World(Engine engine)", [*cases, ""])
    elif name in ("State", "Racer"):
        methods = block(f"public void CopyFrom({name} other)", map(_copy, record.fields))
    elif defaults := list(assignments(CSHARP, "", record)):
        methods = block(f"public {name}()", defaults)
    lines = [*_fields(record), "", *methods] if methods else _fields(record)
    yield from (*_comment(record.doc), *_FOR_UNITY * (name == "Dials"))
    yield from (*block(f"public sealed partial class {name}", lines), "")


def _copy(field: Field) -> str:
    name = field.name
    return f"other.{name}.CopyTo({name}, 0);" if field.count else f"{name} = other.{name};"


def _new(path: str, count: object) -> str:
    return f"new {type_name(dials.entry_type(path))}[{count}]"


def _lists() -> Iterator[str]:
    for path, leaves in dials.LISTS.items():
        stores = (
            f"{CSHARP.place('dials', leaf, 'i')} = numbers[{len(leaves)} * i + {n}];"
            for n, leaf in enumerate(leaves)
        )
        lines = [
            f"numbers = List({len(leaves)}, {leaves[0].count});",
            f"dials.{path} = {_new(path, f'numbers.Count / {len(leaves)}')};",
            *block(f"for (int i = 0; i < dials.{path}.Length; i++)", stores),
            "return true;",
        ]
        yield from (f'case "{path}":', *indented(lines))


def _driver_values(record: Record) -> Iterator[str]:
    for leaf in driver_file.singles(record):
        yield f'case "{leaf.name}": driver.{leaf.name} = Number(); break;'
    for name, row in driver_file.tables(record).items():
        stores = (
            f"{CSHARP.place('driver', leaf, 'i')} = numbers[{len(row)} * i + {n}];"
            for n, leaf in enumerate(row)
        )
        lines = [
            f"numbers = List({len(row)}, {row[0].count});",
            f"driver.{name}_used = numbers.Count / {len(row)};",
            *block(f"for (int i = 0; i < driver.{name}_used; i++)", stores),
            "break;",
        ]
        yield from (f'case "{name}":', *indented(lines))


def function(routine: Routine) -> Iterator[str]:
    given = ", ".join(f"{type_name(p.type)} {p.name}" for p in routine.parameters)
    access = "public" if routine.doc else "private"
    head = f"{access} static void {method_name(routine.name)}({given})"
    yield from (*_comment(routine.doc), *block(head, Writer(routine, CSHARP).body()), "")
