"""Which of a graph's work is needed, which differs between lanes, and where each value is kept.

The program is cut into short blocks, and a value that leaves its block goes through the frame. So
LLVM only ever allocates registers within a block, and its time grows in step with the program.
"""

import collections
import heapq
from collections.abc import Iterator
from typing import Any

import numpy as np

from diffcar.native.graph import DTYPES, Graph, Node, Region, Storage, Unsupported

# The table of the caller's arrays, the first row, and the last.
HEADER_BYTES = 64
_BLOCK_STEPS = 400
_CONTROL = ("loop", "switch", "leave")

Kept = Node | Storage


class Layout:
    def __init__(self, graph: Graph, lanes: int) -> None:
        self.lanes = lanes
        self.live, readers = needed(graph)
        self.varying: set[Kept] = _varying(self.live, readers) if lanes > 1 else set()
        self.block: dict[Node, int] = {}
        self._count = 0
        # The first and last blocks of each loop, and the loops around each block.
        self._loops: list[list[int]] = []
        self._around: dict[int, list[list[int]]] = {}
        self._cut(graph.root)
        self.offset, self.frame_bytes = self._place(self._spans())

    def steps(self, region: Region) -> list[Node]:
        return [node for node in region.steps if node in self.live]

    def _cut(self, region: Region) -> None:
        room = 0
        for node in self.steps(region):
            if not room:
                self._count, room = self._count + 1, _BLOCK_STEPS
                self._around[self._count] = list(self._loops)
            self.block[node], room = self._count, room - 1
            if node.op in _CONTROL:
                room = 0
                if node.args and node.args[0] in self.varying:
                    raise Unsupported("a loop or a branch that goes differently in each row")
            if node.op == "loop":
                self._loops.append([self._count + 1, 0])
                self._cut(node.detail[0])
                self._loops.pop()[1] = self._count
            elif node.op == "switch":
                for branch in node.detail:
                    self._cut(branch)

    def _spans(self) -> dict[Kept, list[int]]:
        """The first and last blocks in which each thing in the frame must be whole."""
        spans: dict[Kept, list[int]] = {}
        for node, block in self.block.items():
            for kept in _touched(node):
                if isinstance(kept, Storage):
                    if kept.argument is not None or kept.content is not None:
                        continue
                elif kept.op == "constant" or self.block.get(kept) == block:
                    continue
                span = spans.setdefault(kept, [self.block.get(kept, block), block])  # pyright: ignore
                ends = (end for start, end in self._around[block] if start > span[0])
                span[1] = max(span[1], next(ends, block))
        return spans

    def _place(self, spans: dict[Kept, list[int]]) -> tuple[dict[Kept, int], int]:
        """Things of one size share a place when their spans do not meet, to stay in the cache."""
        by_size = collections.defaultdict(list)
        for kept in spans:
            size = np.dtype(DTYPES[kept.kind]).itemsize * (
                self.lanes if kept in self.varying else 1
            )
            by_size[size * (kept.size if isinstance(kept, Storage) else 1)].append(kept)
        offsets, end = {}, HEADER_BYTES
        for size in sorted(by_size):
            end += -end % HEADER_BYTES
            taken: list[tuple[int, int]] = []
            free: list[int] = []
            for kept in sorted(by_size[size], key=lambda kept: spans[kept][0]):
                while taken and taken[0][0] < spans[kept][0]:
                    free.append(heapq.heappop(taken)[1])
                if not free:
                    free, end = [end], end + size
                offsets[kept] = free.pop()
                heapq.heappush(taken, (spans[kept][1], offsets[kept]))
        return offsets, end + -end % HEADER_BYTES


def _touched(node: Node) -> tuple[Kept, ...]:
    if node.op == "load":
        return *node.args, node.detail.storage
    return (*node.args, node.detail) if node.op in ("set", "store", "allocate") else node.args


def _walk(region: Region) -> Iterator[Node]:
    for node in region.steps:
        yield node
        if node.op in ("loop", "switch"):
            for inner in node.detail:
                yield from _walk(inner)


def needed(graph: Graph) -> tuple[set[Kept], dict[Kept, list[Kept]]]:
    """All that the outputs depend on, and for each, what takes its value."""
    writers: dict[Any, list[Node]] = collections.defaultdict(list)
    for node in _walk(graph.root):
        if node.op in ("set", "store", "allocate"):
            writers[node.detail].append(node)
        elif node.op == "leave":
            writers[node.region.owner].append(node)
    waiting: list[Kept] = [x for x in writers if isinstance(x, Storage) and x.argument is not None]
    live, readers = set(waiting), collections.defaultdict(list)
    while waiting:
        item = waiting.pop()
        sources: list[Any] = list(writers.get(item, ()))
        if isinstance(item, Node):
            sources += _touched(item) if item.op == "load" else item.args
        for source in sources:
            readers[source].append(item)
        if isinstance(item, Node) and item.op != "phi" and item.region.owner:
            sources.append(item.region.owner)
        for source in sources:
            if source not in live:
                live.add(source)
                waiting.append(source)
    return live, readers


def _varying(live: set[Kept], readers: dict[Kept, list[Kept]]) -> set[Kept]:
    waiting: list[Kept] = [x for x in live if isinstance(x, Node) and x.op == "row"]
    varying = set(waiting)
    while waiting:
        for reader in readers[waiting.pop()]:
            stops = reader.op == "any" if isinstance(reader, Node) else reader.argument is not None
            if not stops and reader not in varying:
                varying.add(reader)
                waiting.append(reader)
    return varying
