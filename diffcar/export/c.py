"""The runtime as C99."""

import re
from collections.abc import Iterator, Mapping

import numpy as np

from diffcar.compiler.ir.graph import I64
from diffcar.export import dials, driver_file, elementary
from diffcar.export.boundary import ENGINES
from diffcar.export.records import Record
from diffcar.export.routines import Parameter, Routine, records, routines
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

C = Dialect(
    member="->",
    length="{}_count",
    array="{0} {1}[{2}];",
    table="static const {0} {1}[{2}] = {{{3}}};",
    infinity="HUGE_VAL",
    engine=lambda key: f"DIFFCAR_{key.upper()}",
    functions={
        **MATH,
        **{name: name + "({})" for name in ("ceil", "fabs", "floor", "sqrt")},
        **{name: name + "({}, {})" for name in ("at_least", "at_most", "fmod", "lesser")},
        "is_nan": "(isnan({}) != 0)",
        "is_number": "(isnan({}) == 0)",
        "roundeven": "rint({})",
    },
    # A long has 32 bits on Windows.
    types=TYPES | {I64: "long long"},
)


def files(
    car: Mapping[str, np.ndarray], name: str, world: World, wheels: int = 0
) -> dict[str, str]:
    wheels = wheels or wheels_for(car)
    known, found = records(wheels), routines(wheels).values()
    public = [routine for routine in found if routine.doc]
    read = {p.type for routine in found for p in routine.parameters if not p.written}
    plain = [r for r in known.values() if r in read and any(leaf.default for leaf in r.leaves)]
    header = filled(
        "diffcar.h",
        name,
        wheels=[str(wheels)],
        engines=(f"{C.engine(key)}, /* {engine.doc} */" for key, engine in ENGINES.items()),
        structures=(line for record in known.values() for line in structure(record)),
        defaults=(f"DIFFCAR_API {_default_head(record)};" for record in plain),
        functions=(line for r in public for line in declaration(r)),
    )
    source = filled(
        "diffcar.c",
        name,
        dials=_dials(car),
        worlds=world_cases(C, "world->", known["World"], world),
        defaults=(line for record in plain for line in _defaults(record)),
        dial_faults=[*faults(C, "dials", dials.RECORD), *axle_faults(C, "dials", wheels)],
        world_faults=faults(C, "world", known["World"]),
        places=_places(),
        driver_places=_driver_places(known["Driver"]),
        driver_format=[str(driver_file.FORMAT)],
        elementary=elementary.source("static inline"),
        functions=(line for routine in found for line in function(routine)),
    )
    return {"diffcar.h": header, "diffcar.c": source}


def _comment(doc: str) -> Iterator[str]:
    lines = list(wrapped(doc))
    for number, line in enumerate(lines, 1):
        yield f"{'/*' if number == 1 else '  '} {line}{' */' * (number == len(lines))}".rstrip()


def type_name(kind: Record | str) -> str:
    return C.types[kind] if isinstance(kind, str) else f"Diffcar{kind.name}"


def structure(record: Record) -> Iterator[str]:
    yield from (*_comment(record.doc), f"typedef struct {type_name(record)} {{")
    for field in record.fields:
        yield from indented(_comment(dials.described(field)))
        yield f"    {type_name(field.type)} {field.name}{f'[{field.count}]' * bool(field.count)};"
        if field.fewest:
            yield f"    int {C.length.format(field.name)}; /* How many of those are in use */"
    yield from (f"}} {type_name(record)};", "")


def _parameter(p: Parameter) -> str:
    kind = type_name(p.type)
    return f"{kind} {p.name}" if p.by_value else f"{'const ' * (not p.written)}{kind} *{p.name}"


def _head(routine: Routine) -> str:
    start = "void diffcar_" if routine.doc else "static void "
    return f"{start}{routine.name}(\n    {', '.join(map(_parameter, routine.parameters))})"


def declaration(routine: Routine) -> list[str]:
    return [*_comment(routine.doc), f"DIFFCAR_API {_head(routine)};", ""]


def function(routine: Routine) -> Iterator[str]:
    lines = Writer(routine, C).body()
    used = set(re.findall(r"\w+", " ".join(lines)))
    idle = [f"(void){p.name};" for p in routine.parameters if p.name not in used]
    yield from (*block(_head(routine), [*idle, *lines]), "")


def _default_head(record: Record) -> str:
    return f"void diffcar_default_{record.name.lower()}({type_name(record)} *{record.name.lower()})"


def _defaults(record: Record) -> Iterator[str]:
    name = record.name.lower()
    lines = f"memset({name}, 0, sizeof *{name});", *assignments(C, f"{name}->", record)
    yield from (*block(_default_head(record), lines), "")


def _dials(car: Mapping[str, np.ndarray]) -> Iterator[str]:
    yield from assignments(C, "dials->", dials.RECORD, dials.by_leaf(car))
    for path, (leaf, *_) in dials.LISTS.items():
        yield f"{C.count('dials', leaf)} = {len(car[path])};"


def _places() -> Iterator[str]:
    for leaf in dials.SINGLES:
        yield f'{{"{leaf.name}", AT({leaf.name}), 0, 0, 0, {unset(leaf, C, "MISSING")}}},'
    for path, leaves in dials.LISTS.items():
        count = C.length.format(path)
        yield f'{{"{path}", AT({path}), AT({count}), {len(leaves)}, {leaves[0].count}, MISSING}},'


def _driver_places(record: Record) -> Iterator[str]:
    for leaf in driver_file.singles(record):
        yield f'{{"{leaf.name}", IN_DRIVER({leaf.name}), 0, 0, 0, MISSING}},'
    for name, row in driver_file.tables(record).items():
        sizes = f"{len(row)}, {row[0].count}"
        yield f'{{"{name}", IN_DRIVER({name}), IN_DRIVER({name}_used), {sizes}, MISSING}},'
