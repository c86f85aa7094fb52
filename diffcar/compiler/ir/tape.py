"""A graph's work, copied into another graph, where any of its values can be asked for later.

Nothing is kept until the way back asks for it. Outside loops a value is still at hand then, even
from a branch. Inside loops it gets an array with a place for each round.
"""

import collections
import dataclasses
from collections.abc import Sequence

from diffcar.compiler.ir.graph import I32, Graph, Node, Region, Storage
from diffcar.compiler.ir.reverse_plan import Plan
from diffcar.compiler.ir.tensors import Stored, View


@dataclasses.dataclass(eq=False)
class _Rounds:
    """The rounds of a copied loop, over all those of the loops around it."""

    outer: "_Rounds | None"
    original: Region
    body: Region
    count: Node
    index: Node
    size: int
    # On the way back, the count and the index of the round that is being undone.
    back: tuple[Node, Node] | None = None

    @property
    def outermost(self) -> "_Rounds":
        return self.outer.outermost if self.outer else self


@dataclasses.dataclass(frozen=True)
class _Loop:
    rounds: _Rounds
    variables: dict[Node, Node]
    done: Node  # how many whole rounds
    # The arrays that a redone round reads, each with its copies and the rounds that index those.
    saved: dict[Storage, tuple[Stored, _Rounds | None]]


class Tape:
    def __init__(self, graph: Graph, plan: Plan, storages: dict[Storage, Storage]) -> None:
        self._graph, self._plan, self._storages = graph, plan, storages
        # The latest copy of each, which is the one that the way back comes to next.
        self._copies: dict[Node, Node] = {}
        self._loops: dict[Region, _Loop] = {}
        self._readers: dict[tuple[Stored, Storage], Stored] = {}
        self._rounds: dict[Region, _Rounds | None] = {}
        self._tapes: dict[Node, Stored] = {}
        # The step after which each variable has its value, and the steps to add after a step.
        self._ready: dict[Node, Node] = {}
        self._after: dict[Node, list[Node]] = collections.defaultdict(list)
        self._first: dict[Region, list[Node]] = collections.defaultdict(list)

    def value(self, original: Node) -> Node:
        """What the node came to, in the round that is being done or undone."""
        return self._recalled(self._copy(original))

    def run(self, steps: Sequence[Node]) -> None:
        graph, copies = self._graph, self._copies
        for node in steps:
            op, here, detail = node.op, graph.here, node.detail
            if op == "sloped":
                copies[node] = self._copy(node.args[0])
            elif op == "loop":
                self._loop(detail[0])
            elif op == "switch":
                self._switch(node)
            elif op == "allocate":
                self._storages[detail] = Stored.blank(graph, (detail.size,), detail.kind).storage
            elif op == "set" and detail.region is node.region:
                copies[detail] = self._copy(node.args[0])  # what a loop will start from
            else:
                if op == "set":
                    detail = copies[detail]
                elif op == "store":
                    detail = self._storages[detail]
                elif op == "load":
                    detail = self._reader(detail)
                copies[node] = Node(op, node.kind, tuple(map(self.value, node.args)), here, detail)
                here.steps.append(copies[node])

    def rounds_done(self, body: Region) -> Node:
        """On the way back to a loop."""
        self._restore(body, each_round=False)
        return self._recalled(self._loops[body].done)

    def return_to(self, body: Region, count: Node) -> None:
        """Make the values of that round of a loop the ones at hand."""
        loop = self._loops[body]
        outer = loop.rounds.outer
        loop.rounds.back = count, _index(outer and outer.back and outer.back[1], body, count)
        self._copies |= loop.variables
        if body in self._plan.redone:
            self._restore(body, each_round=True)
            steps = self._plan.steps(body)
            self.run([x for x in steps if x.op != "leave" and not _hands_on(x)])

    def finish(self) -> None:
        """Put in the steps that keep what was asked for."""
        for region in {*self._first, *(node.region for node in self._after)}:
            steps = (x for node in region.steps for x in (node, *self._after.get(node, ())))
            region.steps = [*self._first.get(region, ()), *steps]

    def _copy(self, original: Node) -> Node:
        if original.op == "constant":
            return self._graph.constant(original.detail, original.kind)
        return self._copies[original]

    def _reader(self, original: Stored) -> Stored:
        key = original, self._storages.get(original.storage, original.storage)
        if key not in self._readers:
            self._readers[key] = Stored(self._graph, original.shape, key[1])
        return self._readers[key]

    def _switch(self, node: Node) -> None:
        graph, rounds = self._graph, self._rounds.get(self._graph.here)
        results = {
            x.detail: None
            for branch in node.detail
            for x in self._plan.steps(branch)
            if _hands_on(x)
        }
        self._copies |= {x: graph.variable(x.kind) for x in results}
        for number in graph.branches(self.value(node.args[0]), len(node.detail)):
            self._rounds[graph.here] = rounds
            graph.here.is_cold = self._plan.is_cold(node.detail[number])
            self.run(self._plan.steps(node.detail[number]))
        self._ready |= {self._copies[x]: graph.here.steps[-1] for x in results}

    def _loop(self, original: Region) -> None:
        graph, outer = self._graph, self._rounds.get(self._graph.here)
        carried = [x for x in original.variables if x in self._plan.live]
        reads = self._plan.redone.get(original, {})
        since = outer.outermost.original if outer else original
        changing = [x for x in reads if not reads[x] and self._plan.changes(x, since)]
        saved = {x: self._saved(x, outer) for x in changing}
        with graph.loop([*map(self.value, carried)], original.rounds) as variables:
            body, rounds = graph.here, None
            body.is_cold = self._plan.is_cold(original)
            self._copies |= (inside := dict(zip(carried, variables, strict=True)))
            if original.owner in self._plan.reversed:
                index = _index(outer and outer.index, original, variables[0])
                size = (outer.size if outer else 1) * _places(original)
                rounds = self._rounds[body] = _Rounds(
                    outer, original, body, variables[0], index, size
                )
                saved |= {x: self._saved(x, rounds) for x in reads if reads[x]}
            self.run(self._plan.steps(original))
        self._copies |= {x: graph.state("copy", new) for x, new in inside.items()}
        if rounds:
            self._loops[original] = _Loop(rounds, inside, self._copies[carried[0]], saved)
            leave = next(x for x in body.steps if x.op == "leave")
            for variable in variables:
                variable.region, self._ready[variable] = body, leave

    def _saved(self, original: Storage, rounds: _Rounds | None) -> tuple[Stored, _Rounds | None]:
        copies = self._blank(rounds, original.kind, original.size)
        whole = Stored(self._graph, (original.size,), self._storages[original])
        copies.write(whole, lambda i: (rounds.index if rounds else 0, *i))
        return copies, rounds

    def _restore(self, body: Region, each_round: bool) -> None:
        loop = self._loops[body]
        for original, (copies, rounds) in loop.saved.items():
            if (rounds is loop.rounds) == each_round:
                at = rounds.back[1] if rounds and rounds.back else 0
                now = copies.again()
                row = View(
                    self._graph,
                    (original.size,),
                    now.kind,
                    lambda i, now=now, at=at: now.at((at, *i)),
                )
                self._storages[original] = row.stored().storage

    def _blank(self, rounds: _Rounds | None, kind: str, size: int) -> Stored:
        """An array with a row for each round, which outlasts the loops."""
        if not rounds:
            return Stored.blank(self._graph, (1, size), kind)
        storage, home = Storage(kind, rounds.size * size), rounds.outermost.body.path[-2]
        self._first[home].append(Node("allocate", kind, (), home, storage))
        with self._graph.inside(home):
            return Stored(self._graph, (rounds.size, size), storage)

    def _recalled(self, node: Node) -> Node:
        rounds = self._rounds.get(node.region)
        if not (rounds and rounds.back):
            return node
        if node is rounds.count:
            return rounds.back[0]
        if node.kind == I32 and node.op in ("add", "sub", "mul"):
            return self._recalled(node.args[0]).to(node.op, self._recalled(node.args[1]))
        if node not in self._tapes:
            tape = self._tapes[node] = self._blank(rounds, node.kind, 1)
            store = Node("store", node.kind, (node, rounds.index), node.region, tape.storage)
            self._after[self._ready.get(node, node)].append(store)
        return self._tapes[node].at((rounds.back[1], 0))


def _hands_on(node: Node) -> bool:
    """Whether it sets a result of its branch, or a variable of its loop for the next round."""
    return node.op == "set" and node.detail.region is not node.region


def _places(body: Region) -> int:
    # The round that leaves a loop is begun too.
    return (body.rounds or 0) + 1


def _index(outer: Node | None, body: Region, count: Node) -> Node:
    return outer * _places(body) + count if outer else count
