"""For the reverse of a graph: what has a cotangent, and which loops do each round again."""

import collections
from collections.abc import Iterable, Mapping, Sequence

from diffcar.compiler.ir.graph import FLOATS, Graph, Node, Region, Storage, Unsupported
from diffcar.compiler.ir.uses import Kept, needed, walk

_FLAT = ("floor", "ceil", "round", "roundeven")
# The numbers that a loop may keep for one row, before it trades time for memory.
_MOST_TAPED = 2**21


class Plan:
    """A loop keeps all that its rounds work out, unless it is `redone`: then only what it carries.

    That is so for the innermost loop with a `jax.checkpoint`, and for any that would keep too much.
    """

    def __init__(self, graph: Graph, moving: Sequence[bool]) -> None:
        self.graph, self.moving = graph, moving
        self.live = needed(graph.root)[0]
        steps = [node for node in walk(graph.root) if node in self.live]
        self.arguments = [x for x in self.live if isinstance(x, Storage) and x.argument is not None]
        self.active = self._active(steps)
        # The loops and the switches that have anything to go back over.
        self.reversed: set[Node] = set()
        for region in {node.region for node in steps if self.has_cotangent(node)}:
            self.reversed.update(outer.owner for outer in region.path if outer.owner)
        self._numbers = {node: number for number, node in enumerate(steps)}
        self._last_stores = {x.detail: n for x, n in self._numbers.items() if x.op == "store"}
        # For each, the arrays from outside it that it reads, and whether it writes them too.
        self.redone: dict[Region, dict[Storage, bool]] = {}
        self._taped(graph.root)

    def steps(self, region: Region) -> list[Node]:
        return [node for node in region.steps if node in self.live]

    def has_cotangent(self, node: Node) -> bool:
        return (node.detail if node.op in ("set", "store") else node) in self.active

    def is_cold(self, region: Region) -> bool:
        """Whether it is outside the loops with a checkpoint, or skipped while no row needs it."""
        for outer in region.path[:0:-1]:
            if outer.has_checkpoint:
                return False
            if not outer.repeats and any(x.op == "any" for x in outer.owner.args[0].args):  # pyright: ignore[reportOptionalMemberAccess]
                return True
        return any(body.has_checkpoint for body in self.redone)

    def changes(self, storage: Storage, loop: Region) -> bool:
        """Whether the array is written in this loop, or after it."""
        return self._last_stores.get(storage, -1) > self._numbers[loop.owner]  # pyright: ignore[reportArgumentType]

    def _active(self, steps: Sequence[Node]) -> set[Kept]:
        """All that lies on a way from an argument that moves to a result."""
        sources, readers = collections.defaultdict(list), collections.defaultdict(list)
        for node in steps:
            if node.kind in FLOATS and node.op not in _FLAT:
                target = node.detail if node.op in ("set", "store") else node
                for source in _slope_sources(node):
                    sources[target].append(source)
                    readers[source].append(target)
        count = len(self.moving)
        places = {x: x.argument or 0 for x in self.arguments}
        moved = _reached((x for x, n in places.items() if n < count and self.moving[n]), readers)
        return moved & _reached((x for x, n in places.items() if n >= count), sources)

    def _taped(self, region: Region) -> int:
        """At most how many numbers one pass keeps. It chooses for each loop on its way."""
        total = 0
        for node in self.steps(region):
            if node not in self.reversed:
                total += 1
            elif node.op == "switch":
                total += sum(map(self._taped, node.detail))
            else:
                total += self._taped_by_loop(node.detail[0])
        return total

    def _taped_by_loop(self, body: Region) -> int:
        if body.rounds is None:
            raise Unsupported("the reverse of a while_loop")
        whole = body.rounds * (self._taped(body) + len(body.variables))
        if whole <= _MOST_TAPED and not body.has_checkpoint:
            return whole
        inside = [node for node in walk(body) if node in self.live]
        own, written = ({x.detail for x in inside if x.op == op} for op in ("allocate", "store"))
        read = (x.detail.storage for x in inside if x.op == "load")
        outer = {x: x in written for x in read if x not in own}
        carried = body.rounds * (len(body.variables) + sum(x.size for x in outer if outer[x]))
        is_innermost = body.has_checkpoint and not any(
            x.region.has_checkpoint for x in inside if x.region is not body
        )
        if is_innermost or (whole > _MOST_TAPED and 2 * carried < whole):
            self.redone[body] = outer
            return carried
        return whole


def _slope_sources(node: Node) -> Sequence[Kept]:
    if node.op == "load":
        return [node.detail.storage]
    return [x for x in node.args[node.op == "sloped" :] if x.kind in FLOATS]


def _reached(starts: Iterable[Kept], edges: Mapping[Kept, list[Kept]]) -> set[Kept]:
    found = set(waiting := list(starts))
    while waiting:
        for other in edges.get(waiting.pop(), ()):
            if other not in found:
                found.add(other)
                waiting.append(other)
    return found
