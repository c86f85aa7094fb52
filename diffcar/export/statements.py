"""A routine's graph as statements. C and C# differ only in a `Dialect`."""

import collections
import dataclasses
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from diffcar.compiler.ir.graph import (
    BOOL,
    DTYPES,
    F32,
    F64,
    FLOATS,
    I32,
    I64,
    Node,
    Region,
    Storage,
)
from diffcar.compiler.ir.uses import needed
from diffcar.export.records import Leaf
from diffcar.export.routines import Routine, untranslatable

TYPES = {F32: "float", F64: "double", I32: "int", I64: "long", BOOL: "bool"}
INDENT = "    "
# From elementary.py. A dialect adds only functions that are exact, so any other stops the export.
MATH = {
    **{x: f"portable_{x}({{}})" for x in ("sin", "cos", "tan", "asin", "atan", "expm1", "cbrt")},
    "atan2": "portable_atan2({}, {})",
}

_SUM, _PRODUCT, _ATOM = 1, 2, 3
_ARITHMETIC = {
    "add": ("+", _SUM), "sub": ("-", _SUM),
    "mul": ("*", _PRODUCT), "div": ("/", _PRODUCT), "rem": ("%", _PRODUCT),
}  # fmt: skip
_TESTS = {
    "eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">=",
    "and": "&", "or": "|", "xor": "^",
}  # fmt: skip
_BOUNDS = {"lt": "at_least", "gt": "at_most"}
_STATEMENTS = ("set", "store", "allocate", "leave", "loop", "switch")
# A value with one reader is written where it is read, up to this length.
_LONGEST = 60


@dataclasses.dataclass(frozen=True)
class Dialect:
    member: str  # of a parameter that is not passed by value
    length: str  # of a partly filled array
    array: str  # a local one
    table: str  # a local one, with its values
    infinity: str
    engine: Callable[[str], str]  # its constant, from its key
    functions: Mapping[str, str]
    types: Mapping[str, str]

    def number(self, value: Any, kind: str) -> str:
        value = DTYPES[kind](value)
        if kind not in FLOATS:
            return str(value).lower()
        if np.isinf(value):
            return f"{'-' * bool(value < 0)}({self.types[kind]}){self.infinity}"
        return str(value) + "f" * (kind == F32)

    def place(self, name: str, leaf: Leaf, index: object = "", by_value: bool = False) -> str:
        return name + ("." if by_value else self.member) * bool(leaf.name) + leaf.name.format(index)

    def count(self, name: str, leaf: Leaf) -> str:
        return self.length.format(name + self.member + leaf.array)


@dataclasses.dataclass(frozen=True)
class _Text:
    code: str
    rank: int = _ATOM

    def within(self, rank: int) -> str:
        return self.code if self.rank >= rank else f"({self.code})"


def indented(lines: Iterable[str]) -> Iterator[str]:
    return (INDENT + line if line else line for line in lines)


def block(head: str, lines: Iterable[str]) -> list[str]:
    return [f"{head} {{", *indented(lines), "}"]


class Writer:
    def __init__(self, routine: Routine, dialect: Dialect) -> None:
        self._routine, self._dialect = routine, dialect
        self._texts: dict[Node | Storage, _Text] = {}
        self._names = itertools.count()
        self._declared: list[str] = []
        self._live = needed(routine.graph.root)[0]
        self._readers: dict[Node, list[Node]] = collections.defaultdict(list)
        # Statements cut the steps into stretches. No value may move from one to another.
        self._stretch: dict[Node, int] = {}
        self._survey(routine.graph.root, itertools.count())

    def body(self) -> list[str]:
        lines = list(self._region(self._routine.graph.root))
        return [*self._declared, *lines]

    def _survey(self, region: Region, stretches: Iterator[int]) -> None:
        """From the end, so that each value's readers are known before it is."""
        stretch = next(stretches)
        for node in reversed(region.steps):
            is_statement = node.op in _STATEMENTS
            if node not in self._live or self._is_idle(node):
                continue
            if node.op in ("loop", "switch"):
                for inner in node.detail:
                    self._survey(inner, stretches)
            if is_statement or self._readers[node]:
                stretch = next(stretches) if is_statement else stretch
                self._stretch[node] = stretch
                for operand in _operands(node):
                    self._readers[operand].append(node)

    def _is_idle(self, node: Node) -> bool:
        """Whether it writes a field back as it was read."""
        if node.op != "store" or (value := node.args[0]).op != "load":
            return False
        source, target = value.detail.storage.argument, node.detail.argument
        if source is None or target is None or {x.op for x in value.args} != {"constant"}:
            return False
        same = node.args[1].detail == sum(x.detail for x in value.args)
        return same and self._routine.places[source] == self._routine.places[target]

    def _region(self, region: Region) -> Iterator[str]:
        for node in region.steps:
            if node in self._stretch:
                yield from self._statement(node) if node.op in _STATEMENTS else self._value(node)

    def _statement(self, node: Node) -> Iterator[str]:
        if node.op == "set":
            yield f"{self._text(node.detail).code} = {self._text(node.args[0]).code};"
        elif node.op == "store":
            yield f"{self._element(node.detail, node.args[1:])} = {self._text(node.args[0]).code};"
        elif node.op == "leave":
            yield f"if (!{self._text(node.args[0]).within(_ATOM)}) break;"
        elif node.op != "allocate":
            heads = ["for (;;)"]
            if node.op == "switch":
                which, tested = self._text(node.args[0]).code, range(len(node.detail) - 1)
                heads = [f"{'else ' * bool(n)}if ({which} == {n})" for n in tested] + ["else"]
            for head, region in zip(heads, node.detail, strict=True):
                yield from block(head, self._region(region))

    def _value(self, node: Node) -> Iterator[str]:
        text, readers = self._expression(node), self._readers[node]
        is_read_once = len(readers) == 1 and self._stretch[readers[0]] == self._stretch[node]
        # A copy holds a variable's old value, and a switch reads its index for each branch.
        movable = is_read_once and node.op != "copy" and readers[0].op != "switch"
        if self._is_steady(node) or (movable and len(text.code) <= _LONGEST):
            self._texts[node] = text
        else:
            self._texts[node] = _Text(f"v{next(self._names)}")
            yield f"{self._dialect.types[node.kind]} {self._texts[node].code} = {text.code};"

    def _is_steady(self, node: Node) -> bool:
        """Whether it reads a field that no statement writes."""
        if node.op != "load" or (argument := node.detail.storage.argument) is None:
            return False
        fixed = all(index.op == "constant" for index in node.args)
        return fixed and not self._routine.places[argument][0].written

    def _text(self, node: Node) -> _Text:
        if node.op == "constant":
            if node.detail != node.detail:
                raise untranslatable(self._routine.name, "a NaN")
            code = self._dialect.number(node.detail, node.kind)
            return _Text(code, 0 if code.startswith("-") else _ATOM)
        if node.op == "phi" and node not in self._texts:
            self._texts[node] = _Text(name := f"c{next(self._names)}")
            zero = self._dialect.number(0, node.kind)
            self._declared.append(f"{self._dialect.types[node.kind]} {name} = {zero};")
        return self._texts[node]

    def _expression(self, node: Node) -> _Text:
        if node.op == "load":
            return _Text(self._element(node.detail.storage, node.args))
        op, args = node.op, [self._text(operand) for operand in _operands(node)]
        if op in _ARITHMETIC:
            return _arithmetic(op, *args)
        if op in ("mul_add", "mul_sub", "sub_mul"):
            pair = _arithmetic("mul", *args[:2]), args[2]
            return (
                _arithmetic("sub", *pair[::-1]) if op == "sub_mul" else _arithmetic(op[4:], *pair)
            )
        if op in ("copy", "any"):
            return args[0]
        if op in ("neg", "convert") or (op == "xor" and node.kind == BOOL and len(args) == 1):
            sign = {"neg": "-", "xor": "!"}.get(op) or f"({self._dialect.types[node.kind]})"
            return _Text(sign + args[0].within(_ATOM), 0)
        if op in _TESTS and len(args) == 2:
            return _Text(f" {_TESTS[op]} ".join(arg.within(_SUM) for arg in args), 0)
        if op == "select" and len(args) == 3:
            return _Text("{} ? {} : {}".format(*(x.within(_SUM) for x in args)), 0)
        name = _function(node)
        if name not in self._dialect.functions:
            raise untranslatable(self._routine.name, f"the function {name}")
        return _Text(self._dialect.functions[name].format(*(arg.code for arg in args)), _ATOM)

    def _element(self, storage: Storage, indices: tuple[Node, ...]) -> str:
        steady = sum(int(x.detail) for x in indices if x.op == "constant")
        moving = [self._text(x).within(_SUM) for x in indices if x.op != "constant"]
        index = " + ".join([*moving, *[str(steady)] * (bool(steady) or not moving)])
        if storage.argument is None:
            return f"{self._array(storage)}[{index}]"
        parameter, leaf = self._routine.places[storage.argument]
        if leaf.fewest:
            last = f"{self._dialect.count(parameter.name, leaf)} - 1"
            index = self._dialect.functions["lesser"].format(index, last)
        return self._dialect.place(parameter.name, leaf, index, parameter.by_value)

    def _array(self, storage: Storage) -> str:
        if storage not in self._texts:
            self._texts[storage] = _Text(name := f"a{next(self._names)}")
            dialect, content = self._dialect, storage.content
            values = (
                [] if content is None else [dialect.number(x, storage.kind) for x in content.flat]
            )
            form = dialect.table if values else dialect.array
            kind = dialect.types[storage.kind]
            self._declared.append(form.format(kind, name, storage.size, ", ".join(values)))
        return self._texts[storage].code


def _arithmetic(op: str, left: _Text, right: _Text) -> _Text:
    # Floats do not associate, so the order of the work stays as it was traced.
    sign, rank = _ARITHMETIC[op]
    return _Text(f"{left.within(rank)} {sign} {right.within(rank + 1)}", rank)


def _operands(node: Node) -> tuple[Node, ...]:
    """Its arguments, less those that a shorter form leaves out."""
    args = node.args
    if node.op == "select":
        test, bound, value = args
        if node.kind == F64 and test.op in _BOUNDS and test.args == (value, bound):
            return value, bound
    negation = (
        node.op == "xor" and node.kind == BOOL and args[1].op == "constant" and args[1].detail
    )
    return args[:1] if negation or (node.op in ("eq", "ne") and args[0] is args[1]) else args


def _function(node: Node) -> str:
    if node.op == "select":
        return _BOUNDS[node.args[0].op]
    if node.op in ("eq", "ne"):
        return "is_nan" if node.op == "ne" else "is_number"
    return node.detail if node.op == "call" else node.op
