"""What in a graph uses what."""

import collections
from collections.abc import Iterator
from typing import Any

from diffcar.compiler.ir.graph import Node, Region, Storage

WRITES = ("set", "store", "allocate")

Kept = Node | Storage


def walk(region: Region) -> Iterator[Node]:
    for node in region.steps:
        yield node
        yield from within(node)


def within(node: Node) -> Iterator[Node]:
    for region in node.detail if node.op in ("loop", "switch") else ():
        yield from walk(region)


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
