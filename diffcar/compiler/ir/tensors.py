"""Arrays of a graph's numbers. Small ones are unrolled, and large ones are walked by loops."""

import abc
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from diffcar.compiler.ir.graph import DTYPES, I64, Graph, Node, Storage
from diffcar.compiler.ir.scalars import convert

SMALL = 16

Shape = tuple[int, ...]
Place = Any  # an int, or a Node
Index = tuple[Place, ...]


def indices(shape: Sequence[int]) -> list[Index]:
    return list(itertools.product(*map(range, shape)))


def offset(index: Index, shape: Shape) -> Place:
    found = 0
    for place, size in zip(index, shape, strict=True):
        found = found * size + (place if size > 1 else 0)
    return plain(found)


def plain(place: Place) -> Place:
    return int(place.detail) if isinstance(place, Node) and place.op == "constant" else place


def _split(place: Place) -> tuple[Place, int]:
    if not isinstance(place := plain(place), Node):
        return 0, place
    if place.op == "add" and place.args[1].op == "constant":
        return place.args[0], plain(place.args[1])
    return place, 0


def fold(
    graph: Graph, shape: Shape, start: list[Node], step: Callable[[Index, list[Node]], list[Node]]
) -> list[Node]:
    """Carry numbers through `step`, over each index in order."""
    if math.prod(shape) <= SMALL:
        for index in indices(shape):
            start = step(index, start)
        return start

    def nested(outer: Index, carried: list[Node]) -> list[Node]:
        if len(outer) == len(shape):
            return step(outer, carried)
        if shape[len(outer)] == 1:
            return nested((*outer, 0), carried)
        with graph.loop([graph.index(0), *carried], shape[len(outer)]) as variables:
            count, *carried = variables
            graph.leave_unless(count < shape[len(outer)])
            graph.assign(variables, [count + 1, *nested((*outer, count), carried)])
        return carried

    return nested((), start)


def each(graph: Graph, shape: Shape, work: Callable[[Index], object]) -> None:
    fold(graph, shape, [], lambda index, _: [work(index)][:0])  # pyright: ignore[reportArgumentType]


class Tensor(abc.ABC):
    def __init__(self, graph: Graph, shape: Shape, kind: str) -> None:
        self.graph, self.shape, self.kind, self.size = graph, shape, kind, math.prod(shape)

    @abc.abstractmethod
    def at(self, index: Index) -> Node:
        """The number at an index, which must be in range."""

    def numbers(self) -> list[Node]:
        return [self.at(index) for index in indices(self.shape)]

    def unrolled(self) -> "Table":
        return Table(self.graph, self.shape, self.kind, self.numbers())

    def stored(self) -> "Stored":
        """A copy in memory."""
        copy = Stored.blank(self.graph, self.shape, self.kind)
        copy.write(self)
        return copy


class View(Tensor):
    """Computed where it is read."""

    def __init__(self, graph: Graph, shape: Shape, kind: str, at: Callable[[Index], Node]) -> None:
        super().__init__(graph, shape, kind)
        self._at, self._known = at, {}

    def at(self, index: Index) -> Node:
        node = self._known.get(index)
        if node is None or not self.graph.here.sees(node.region):
            node = self._known[index] = self._at(index)
        return node


class Unset(View):
    """Stands in for what only another branch makes. Nothing reads it, so it is not copied."""

    def __init__(self, graph: Graph, shape: Shape, kind: str) -> None:
        super().__init__(graph, shape, kind, lambda _: graph.constant(0, kind))


class Table(Tensor):
    def __init__(self, graph: Graph, shape: Shape, kind: str, nodes: Sequence[Node]) -> None:
        super().__init__(graph, shape, kind)
        self._nodes = list(nodes)
        self.in_memory: Stored | None = None

    def numbers(self) -> list[Node]:
        return self._nodes

    def at(self, index: Index) -> Node:
        if len(self._nodes) == 1:
            return self._nodes[0]
        place = offset(index, self.shape)
        if not isinstance(place, Node):
            return self._nodes[place]
        if len(set(self._nodes)) == 1:
            return self._nodes[0]
        if self.in_memory is None:
            with self.graph.inside(max((x.region for x in self._nodes), key=lambda r: r.depth)):
                self.in_memory = self.stored()
        return self.in_memory.at(index)


class Stored(Tensor):
    """What an array in memory holds, from when it was written until it is written again."""

    def __init__(
        self, graph: Graph, shape: Shape, storage: Storage, row: Node | None = None
    ) -> None:
        super().__init__(graph, shape, storage.kind)
        self.storage, self.region, self.row = storage, graph.here, row
        # Called if this is read after an update that took its memory.
        self.on_stale_read: Callable[[], None] | None = None

    @staticmethod
    def blank(graph: Graph, shape: Shape, kind: str) -> "Stored":
        storage = Storage(kind, math.prod(shape))
        graph.state("allocate", detail=storage)
        return Stored(graph, shape, storage)

    def again(self) -> "Stored":
        """The same memory, with what it holds now."""
        return Stored(self.graph, self.shape, self.storage, self.row)

    def at(self, index: Index) -> Node:
        if self.on_stale_read:
            self.on_stale_read()
        # Neighbors share one address, and differ by a constant.
        moving, steady = zip(*map(_split, index), strict=True) if index else ((), ())
        args = self._place(moving), self.graph.index(offset(steady, self.shape))
        return self.graph.pure("load", self.kind, args, self, self.region.depth)

    def unrolled(self) -> Table:
        table = super().unrolled()
        # What one loop stacks, the next reads in place. The caller's rows would need gathers.
        table.in_memory = self if self.row is None else None
        return table

    def put(self, index: Index, value: Node) -> None:
        self.graph.state("store", value, self._place(index), detail=self.storage)

    def write(self, part: Tensor, where: Callable[[Index], Index] = lambda index: index) -> None:
        if not isinstance(part, Unset):
            each(self.graph, part.shape, lambda index: self.put(where(index), part.at(index)))

    def _place(self, index: Index) -> Node:
        place = self.graph.index(offset(index, self.shape))
        return place if self.row is None else self.row * self.size + convert(place, I64)


def fixed(graph: Graph, values: np.ndarray, kind: str) -> Tensor:
    values = values.astype(DTYPES[kind])
    if values.size <= SMALL:
        return Table(graph, values.shape, kind, [graph.constant(x, kind) for x in values.flat])
    with graph.inside(graph.root):
        return Stored(graph, values.shape, Storage(kind, values.size, content=values))
