"""A program as operations on single numbers, inside nested loops and branches."""

import contextlib
import dataclasses
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

# LLVM's names for the types.
F32, F64, I32, I64, BOOL = "float", "double", "i32", "i64", "i1"
DTYPES = {F32: np.float32, F64: np.float64, I32: np.int32, I64: np.int64, BOOL: np.bool_}
FLOATS = (F32, F64)
COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")

_FOLDED = {
    "add": operator.add, "sub": operator.sub, "mul": operator.mul, "neg": operator.neg,
    "and": operator.and_, "or": operator.or_, "xor": operator.xor, "fabs": abs, "sqrt": np.sqrt,
    **{name: getattr(operator, name) for name in COMPARISONS},
}  # fmt: skip
# The second operand that leaves the first as it is.
_NEUTRAL = {"add": 0, "sub": 0, "mul": 1, "div": 1, "or": 0}
_COMMUTING = ("add", "mul", "and", "or")


class Unsupported(Exception):
    """What has no translation. A kernel leaves such a function to XLA."""


class Region:
    """The whole program, a loop's body or a branch."""

    def __init__(self, graph: "Graph", parent: "Region | None", repeats: bool) -> None:
        self.graph, self.repeats = graph, repeats
        self.steps: list[Node] = []
        self.owner: Node | None = None
        # Of a loop: its variables, and the most rounds, if the first of those counts them.
        self.variables: list[Node] = []
        self.rounds: int | None = None
        self.has_checkpoint = False
        # Whether so little of a run is spent here that it should rather compile quickly.
        self.is_cold = False
        self.path: list[Region] = [*(parent.path if parent else ()), self]
        self.depth = len(self.path) - 1
        # Where work goes whose operands are known at each depth: before every loop that it can.
        self.homes = [
            next((self.path[r.depth - 1] for r in self.path[depth + 1 :] if r.repeats), self)
            for depth in range(len(self.path))
        ]

    def sees(self, other: "Region") -> bool:
        return other.depth <= self.depth and self.path[other.depth] is other


@dataclasses.dataclass(eq=False)
class Storage:
    """An array: in the kernel's frame, unless it is the caller's or has fixed content."""

    kind: str
    size: int
    argument: int | None = None
    content: np.ndarray | None = None


def _operator(op: str) -> Callable[["Node", "Number"], "Node"]:
    return lambda node, other: node.to(op, other)


class Node:
    """A number, or a statement. A "phi" is a variable, which "set" statements write."""

    __slots__ = ("args", "detail", "kind", "op", "region")

    def __init__(
        self, op: str, kind: str, args: tuple["Node", ...], region: Region, detail: Any = None
    ) -> None:
        self.op, self.kind, self.args, self.region, self.detail = op, kind, args, region, detail

    def to(self, op: str, *others: "Number") -> "Node":
        return self.region.graph.op(op, self, *others)

    def like(self, value: "Number") -> "Node":
        return value if isinstance(value, Node) else self.region.graph.constant(value, self.kind)

    def pick(self, chosen: "Number", other: "Number") -> "Node":
        typed = chosen if isinstance(chosen, Node) else other
        assert isinstance(typed, Node)
        chosen, other = typed.like(chosen), typed.like(other)
        if self.op == "constant" or chosen is other:
            return chosen if self.detail else other
        return self.region.graph.pure("select", typed.kind, (self, chosen, other))

    def with_slope_of(self, other: "Number") -> "Node":
        """This value with the other's derivative. It is only for a graph that will be reversed."""
        if self.kind not in FLOATS or self.op == (other := self.like(other)).op == "constant":
            return self
        return self.region.graph.pure("sloped", self.kind, (_bare(self), other))

    def __rsub__(self, other: float) -> "Node":
        return self.like(other) - self

    def __neg__(self) -> "Node":
        return self.to("neg")

    __add__ = __radd__ = _operator("add")
    __sub__ = _operator("sub")
    __mul__ = __rmul__ = _operator("mul")
    __truediv__ = _operator("div")
    __lt__ = _operator("lt")
    __gt__ = _operator("gt")
    __and__ = _operator("and")
    __or__ = _operator("or")


Number = Node | float


def _bare(node: Node) -> Node:
    return node.args[0] if node.op == "sloped" else node


class Graph:
    """Builds a program. It folds constants, computes nothing twice, and hoists out of loops."""

    def __init__(self) -> None:
        self.root = self.here = Region(self, None, repeats=False)
        self._known: dict[Any, Node] = {}
        self.hoisted: set[Node] = set()

    def constant(self, value: Any, kind: str) -> Node:
        value = DTYPES[kind](value)
        key = kind, value.tobytes()
        if key not in self._known:
            self._known[key] = Node("constant", kind, (), self.root, value)
        return self._known[key]

    def index(self, place: Node | int) -> Node:
        return place if isinstance(place, Node) else self.constant(place, I32)

    def op(self, op: str, first: Node, *others: Number) -> Node:
        args = (first, *map(first.like, others))
        kind = BOOL if op in COMPARISONS else first.kind
        if first.op == "constant":
            if op in _FOLDED and args[-1].op == "constant":
                return self.constant(_FOLDED[op](*(arg.detail for arg in args)), kind)
            args = args[::-1] if op in _COMMUTING else args
        neutral = args[0].like(-1).detail if op == "and" else _NEUTRAL.get(op)
        if args[-1].op == "constant" and args[-1].detail == neutral:
            return args[0]
        if kind in FLOATS and op in ("add", "sub"):
            return self._sum(op, *args)
        return self.pure(op, kind, args)

    def _sum(self, op: str, left: Node, right: Node) -> Node:
        if any(x.op == "sloped" and x.args[0].op == "mul" for x in (left, right)):
            # It must round as it does in the graph that is not reversed.
            plain = self.pure(op, left.kind, (left, right))
            return self._sum(op, _bare(left), _bare(right)).with_slope_of(plain)
        # Two products stay apart, or the forces of a left and a right wheel would not cancel.
        if (left.op == "mul") == (right.op == "mul"):
            return self.pure(op, left.kind, (left, right))
        if left.op == "mul":
            return self.pure(f"mul_{op}", left.kind, (*left.args, right))
        return self.pure("mul_add" if op == "add" else "sub_mul", left.kind, (*right.args, left))

    def pure(
        self, op: str, kind: str, args: tuple[Node, ...], detail: Any = None, depth: int = 0
    ) -> Node:
        """An operation with no effect. It goes no farther out than `depth`."""
        key = op, kind, args, detail
        node = self._known.get(key)
        if node is None or not self.here.sees(node.region):
            home = self.here.homes[max([depth, *(arg.region.depth for arg in args)])]
            node = self._known[key] = Node(op, kind, args, home, detail)
            home.steps.append(node)
            if home is not self.here:
                self.hoisted.add(node)
        return node

    def state(self, op: str, *args: Node, detail: Any = None) -> Node:
        """Add a statement here."""
        node = Node(op, args[0].kind if args else BOOL, args, self.here, detail)
        self.here.steps.append(node)
        return node

    def variable(self, kind: str) -> Node:
        return Node("phi", kind, (), self.here)

    def assign(self, variables: Sequence[Node], values: Sequence[Node]) -> None:
        """All at once, so that two can swap."""
        pairs = [pair for pair in zip(variables, values, strict=True) if pair[0] is not pair[1]]
        written = {variable for variable, _ in pairs}
        pairs = [(to, self.state("copy", x) if x in written else x) for to, x in pairs]
        for variable, value in pairs:
            self.state("set", value, detail=variable)

    @contextlib.contextmanager
    def inside(self, region: Region) -> Iterator[Region]:
        outer, self.here = self.here, region
        yield region
        self.here = outer

    @contextlib.contextmanager
    def loop(self, start: Sequence[Node], rounds: int | None = None) -> Iterator[list[Node]]:
        """Variables that start so. The body must `leave_unless`, and `assign` them last of all."""
        variables = [self.variable(value.kind) for value in start]
        self.assign(variables, start)
        with self.inside(Region(self, self.here, repeats=True)) as body:
            body.variables, body.rounds = variables, rounds
            for variable in variables:
                variable.region = body
            yield variables
        for variable in variables:
            variable.region = self.here
        body.owner = self.state("loop", detail=[body])

    def leave_unless(self, condition: Node) -> None:
        self.state("leave", condition)

    def branches(self, index: Node, count: int) -> Iterator[int]:
        """Enters each branch in turn. The last is also taken by any index out of range."""
        regions = [Region(self, self.here, repeats=False) for _ in range(count)]
        for number, region in enumerate(regions):
            with self.inside(region):
                yield number
        owner = self.state("switch", index, detail=regions)
        for region in regions:
            region.owner = owner
