"""Which of a graph's work is needed, which differs between lanes, and where each value is kept.

The program is cut into short blocks, and a value that leaves its block, or its register, goes
through the frame. So LLVM works on one block at a time, and its time grows as the program does.
"""

import collections
import heapq

import numpy as np

from diffcar.compiler.ir.graph import BOOL, DTYPES, FLOATS, I32, Node, Region, Storage, Unsupported
from diffcar.compiler.ir.uses import Kept, needed, touched
from diffcar.compiler.llvm import schedule
from diffcar.compiler.llvm.schedule import CONTROL

# The table of the caller's arrays, the first row, and the last.
HEADER_BYTES = 64
_BLOCK_STEPS = 1000


class Layout:
    def __init__(self, root: Region, lanes: int, registers: int) -> None:
        schedule.join_extremes(root)
        self.lanes, self._registers = lanes, registers
        self.live, readers = needed(root)
        self.varying: set[Kept] = _varying(self.live, readers) if lanes > 1 else set()
        self.blocks: dict[Region, list[list[Node]]] = {}
        # After a step, the values that must be read from the frame again.
        self.evicted: dict[Node, list[Node]] = {}
        # Each step's number, and the first and last numbers of each loop around it.
        self._numbers: dict[Node, int] = {}
        self._around: dict[Node, list[list[int]]] = {}
        self._framed: set[Kept] = set()
        self._used_inside: dict[Node, set[Node]] = {}
        self._cut(root, [])
        self.offset, self.frame_bytes = self._place(self._spans())

    def cell(self, kept: Kept) -> str:
        """A truth in each lane stays the mask that a comparison makes and a select takes."""
        if kept.kind != BOOL:
            return kept.kind
        return I32 if isinstance(kept, Node) and kept in self.varying else "i8"

    def _cut(self, region: Region, loops: list[list[int]]) -> None:
        blocks = self.blocks[region] = []
        # The others are for what LLVM needs within one step.
        for node in schedule.ordered(region, self.live, self._registers - 2, self._used_inside):
            if not blocks or len(blocks[-1]) == _BLOCK_STEPS or blocks[-1][-1].op in CONTROL:
                blocks.append([])
            blocks[-1].append(node)
            self._numbers[node], self._around[node] = len(self._numbers), loops
            if node.op in CONTROL and node.args and node.args[0] in self.varying:
                raise Unsupported("a loop or a branch that goes differently in each row")
            if node.op == "loop":
                self._cut(node.detail[0], [*loops, extent := [len(self._numbers), 0]])
                extent[1] = len(self._numbers) - 1
            elif node.op == "switch":
                for branch in node.detail:
                    self._cut(branch, loops)
        for block in blocks:
            self._framed |= set().union(*map(touched, block)) - {*block}
        for block in () if region.is_cold else blocks:
            self.evicted |= schedule.evictions(
                block, self._registers - 1, self._is_in_a_vector, self._framed
            )

    def _is_in_a_vector(self, node: Node) -> bool:
        return node.kind in FLOATS or node in self.varying

    def _spans(self) -> dict[Kept, list[int]]:
        """The first and last steps at which each thing in the frame must be whole."""
        spans: dict[Kept, list[int]] = {}
        for node, number in self._numbers.items():
            for kept in touched(node):
                if isinstance(kept, Storage):
                    if kept.argument is not None or kept.content is not None:
                        continue
                elif kept.op == "constant" or kept not in self._framed:
                    continue
                span = spans.setdefault(kept, [self._numbers.get(kept, number), -1])  # pyright: ignore
                if span[1] < number:
                    ends = (end for start, end in self._around[node] if start > span[0])
                    span[1] = next(ends, number)
        return spans

    def _place(self, spans: dict[Kept, list[int]]) -> tuple[dict[Kept, int], int]:
        """Things of one size share a place when their spans do not meet, to stay in the cache."""
        by_size = collections.defaultdict(list)
        for kept in spans:
            size = np.dtype(DTYPES.get(self.cell(kept), np.int8)).itemsize
            size *= self.lanes if kept in self.varying else 1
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
