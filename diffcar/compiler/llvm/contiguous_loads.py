"""Finds loads of neighboring elements, where each lane reads a shared array at its own place."""

import collections
import dataclasses
from collections.abc import Sequence

from diffcar.compiler.ir.graph import F32, I32, Node, Storage
from diffcar.compiler.llvm.layout import Layout

RUN = 4


@dataclasses.dataclass(frozen=True, eq=False)
class Run:
    """`RUN` elements in a row, from `start` past each lane's index."""

    storage: Storage
    index: Node
    start: int


def runs_of(block: Sequence[Node], layout: Layout) -> dict[Node, Run]:
    families = collections.defaultdict(dict)
    for node in block:
        if node.op == "load" and (node.kind, node.args[0].kind) == (F32, I32):
            index, shift = node.args
            if index in layout.varying and node.detail.storage not in layout.varying:
                families[node.detail, index][int(shift.detail)] = node
    found = {}
    for (array, index), loads in families.items():
        # Only what lies between two loads is known to be inside the array.
        run, last = None, max(loads) - RUN + 1
        if last >= min(loads) and layout.lanes % RUN == 0:
            for shift in sorted(loads):
                if run is None or shift >= run.start + RUN:
                    run = Run(array.storage, index, min(shift, last))
                found[loads[shift]] = run
    return found
