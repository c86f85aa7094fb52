"""What in a graph uses what."""

import collections
from typing import Any

from diffcar.compiler.ir.graph import Node, Region, Storage

WRITES = ("set", "store", "allocate")

Kept = Node | Storage


def walk(region: Region) -> list[Node]:
    """Its steps in order, each loop or switch followed by its own."""
    found = []
    for node in region.steps:
        found.append(node)
        if node.op in ("loop", "switch"):
            for inner in node.detail:
                found += walk(inner)
    return found


def touched(node: Node) -> tuple[Kept, ...]:
    if node.op == "load":
        return *node.args, node.detail.storage
    return (*node.args, node.detail) if node.op in WRITES else node.args


def needed(root: Region) -> tuple[set[Kept], dict[Kept, list[Kept]]]:
    """All that the outputs depend on, and for each, what takes its value."""
    writers: dict[Any, list[Node]] = collections.defaultdict(list)
    for node in walk(root):
        if node.op in WRITES:
            writers[node.detail].append(node)
        elif node.op == "leave":
            writers[node.region.owner].append(node)
    waiting: list[Kept] = [x for x in writers if isinstance(x, Storage) and x.argument is not None]
    live, readers = set(waiting), collections.defaultdict(list)
    while waiting:
        item = waiting.pop()
        sources: list[Any] = list(writers.get(item, ()))
        if isinstance(item, Node):
            sources += touched(item) if item.op == "load" else item.args
        for source in sources:
            readers[source].append(item)
        if isinstance(item, Node) and item.op != "phi" and item.region.owner:
            sources.append(item.region.owner)
        for source in sources:
            if source not in live:
                live.add(source)
                waiting.append(source)
    return live, readers
