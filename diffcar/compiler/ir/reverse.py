"""Reverse mode, on a graph: its work forward, and then its cotangents backward.

JAX can do this to the jaxpr. But it transposes and prunes each nested loop and branch several times
over, and fills in zeros for every branch not taken. Here each step is visited once.
"""

import dataclasses
from collections.abc import Sequence

from diffcar.compiler.ir.graph import Graph, Node, Region, Storage
from diffcar.compiler.ir.reverse_plan import Plan
from diffcar.compiler.ir.scalars import convert
from diffcar.compiler.ir.tape import Tape
from diffcar.compiler.ir.tensors import Shape, Stored, View

# The sign of the product and of the last term.
_FUSED = {"mul": (1, 0), "mul_add": (1, 1), "mul_sub": (1, -1), "sub_mul": (-1, 1)}


def pull_back(graph: Graph, plan: Plan, given: Sequence[Stored]) -> list[Stored]:
    """`given` are the arguments and the results' cotangents. It gives the moving ones' own."""
    count = len(plan.moving)
    found = {
        n: _zeros(graph, x.shape, x.kind) for n, x in enumerate(given[:count]) if plan.moving[n]
    }
    storages, shadows = {}, {}
    for x in plan.arguments:
        number = x.argument or 0
        is_result = number >= count
        storages[x] = Storage(x.kind, x.size) if is_result else given[number].storage
        if x in plan.active:
            shadows[x] = (given if is_result else found)[number].storage
    tape = Tape(graph, plan, storages)
    tape.run(plan.steps(plan.graph.root))
    _WayBack(graph, plan, tape, shadows).over(plan.graph.root, {})
    tape.finish()
    return [x.again() for x in found.values()]


def _zeros(graph: Graph, shape: Shape, kind: str) -> Stored:
    return View(graph, shape, kind, lambda _: graph.constant(0, kind)).stored()


@dataclasses.dataclass
class _Sums:
    """The cotangents so far, in the region that undoes one of the original's."""

    region: Region
    own: dict[Node, Node] = dataclasses.field(default_factory=dict)
    # Variables, for what the loops and branches inside it add.
    cells: dict[Node, Node] = dataclasses.field(default_factory=dict)


class _WayBack:
    def __init__(
        self, graph: Graph, plan: Plan, tape: Tape, shadows: dict[Storage, Storage]
    ) -> None:
        self._graph, self._plan, self._tape = graph, plan, tape
        # For each array, the array of its cotangents.
        self._shadows = shadows
        # By the original's region. A loop's variables belong to its body while that is undone.
        self._sums: dict[Region, _Sums] = {}
        self._carried: dict[Node, Region] = {}
        self._here = _Sums(graph.here)

    def over(self, region: Region, handed: dict[Node, Node]) -> list[Node | None]:
        """Undo a region, given the cotangents of the variables that it sets.

        For a loop's body, it gives those of the same variables as the round began.
        """
        graph, plan, steps = self._graph, self._plan, self._plan.steps(region)
        outer, self._here = self._here, _Sums(graph.here)
        self._sums[region] = self._here
        if region.owner:
            graph.here.is_cold = plan.is_cold(region)
        first_readers = {x: node for node in reversed(steps) for x in node.args}
        for node in steps:
            if node.op == "allocate" and (storage := node.detail) in plan.active:
                self._shadows[storage] = _zeros(graph, (storage.size,), storage.kind).storage
        carried, waiting = [*handed] if region.repeats else [], dict(handed)
        self._carried |= dict.fromkeys(carried, region)
        for node in reversed(steps):
            if node in plan.reversed:
                self._loop(node.detail[0], waiting) if node.op == "loop" else self._switch(node)
            elif not plan.has_cotangent(node):
                continue
            elif node.op == "set":
                # A loop that leaves a variable as it is may have nothing else to undo.
                if back := waiting.pop(node.detail, None) or self._take(node.detail):
                    self._add(node.args[0], back)
            elif node.op == "store":
                self._store(node)
            elif back := self._take(node):
                self._step(node, back)
            for x in node.args:
                if (
                    first_readers[x] is node
                    and x in self._here.own
                    and self._home(x) is not self._here
                ):
                    self._pass_out(x)
        for variable in carried:
            if variable in waiting:  # No round changes it.
                self._add(variable, waiting[variable])
        found = [*map(self._take, carried)]
        for x in [x for x in self._here.own if self._home(x) is not self._here]:
            self._pass_out(x)
        for variable in carried:
            del self._carried[variable]
        self._here = outer
        return found

    def _loop(self, body: Region, starts: dict[Node, Node]) -> None:
        graph, carried = self._graph, [x for x in body.variables if x in self._plan.active]
        last = [self._take(x) or graph.constant(0, x.kind) for x in carried]
        with graph.loop([self._tape.rounds_done(body), *last]) as variables:
            left, *backs = variables
            graph.leave_unless(left > 0)
            self._tape.return_to(body, left - 1)
            found = self.over(body, dict(zip(carried, backs, strict=True)))
            earlier = [x or back.like(0) for x, back in zip(found, backs, strict=True)]
            graph.assign(variables, [left - 1, *earlier])
        starts |= zip(carried, backs, strict=True)

    def _switch(self, node: Node) -> None:
        sets = (x for branch in node.detail for x in branch.steps if x.op == "set")
        results = dict.fromkeys(x.detail for x in sets if x.detail.region is node.region)
        handed = {x: back for x in results if (back := self._take(x))}
        for number in self._graph.branches(self._tape.value(node.args[0]), len(node.detail)):
            self.over(node.detail[number], handed)

    def _store(self, node: Node) -> None:
        shadow, place = self._shadow(node.detail), (self._tape.value(node.args[1]),)
        self._add(node.args[0], shadow.at(place))
        # What was there before had no part in what came after. A result is written only once.
        if node.detail.argument is None:
            shadow.put(place, self._graph.constant(0, node.kind))

    def _step(self, node: Node, back: Node) -> None:
        op, args, value, active = node.op, node.args, self._tape.value, self._plan.active

        def add(x: Node, part: Node, sign: int = 1) -> None:
            # It may have come out of a branch that was not taken, where it need not be finite.
            is_hoisted = node in self._plan.graph.hoisted
            self._add(x, back.to("eq", 0).pick(0, part) if is_hoisted else part, sign)

        if op in _FUSED:
            for x, other in (args[:2], args[1::-1]):
                if x in active:
                    add(x, back * value(other), _FUSED[op][0])
            if op != "mul":
                self._add(args[2], back, _FUSED[op][1])
        elif op in ("add", "sub"):
            self._add(args[0], back)
            self._add(args[1], back, 1 if op == "add" else -1)
        elif op == "div":
            add(args[0], share := back / value(args[1]))
            if args[1] in active:
                add(args[1], share * value(node), -1)
        elif op == "sqrt":
            add(args[0], back * 0.5 / value(node))
        elif op == "select":
            self._add(args[1], value(args[0]).pick(back, 0))
            self._add(args[2], value(args[0]).pick(0, back))
        elif op == "load":
            shadow, place = self._shadow(node.detail.storage), (value(args[0]) + value(args[1]),)
            shadow.put(place, shadow.at(place) + back)
        else:
            sign = {"neg": -1, "copy": 1, "sloped": 1, "convert": 1}[op]
            self._add(args[-1], convert(back, args[-1].kind), sign)

    def _shadow(self, storage: Storage) -> Stored:
        return Stored(self._graph, (storage.size,), self._shadows[storage])

    def _home(self, node: Node) -> _Sums:
        return self._sums[self._carried.get(node, node.region)]

    def _add(self, node: Node, part: Node, sign: int = 1) -> None:
        if node in self._plan.active:
            own = self._here.own
            if node in own:
                own[node] = own[node] + part if sign > 0 else own[node] - part
            else:
                own[node] = part if sign > 0 else -part

    def _pass_out(self, node: Node) -> None:
        """Add this region's sum for a value that was made outside it."""
        graph, home = self._graph, self._home(node)
        if node not in home.cells:
            with graph.inside(home.region):
                home.cells[node] = graph.variable(node.kind)
                graph.assign([home.cells[node]], [home.own.pop(node, graph.constant(0, node.kind))])
        cell = home.cells[node]
        graph.assign([cell], [graph.state("copy", cell) + self._here.own.pop(node)])

    def _take(self, node: Node) -> Node | None:
        """The whole cotangent, once all that read the value has been undone."""
        if cell := self._here.cells.pop(node, None):
            self._add(node, self._graph.state("copy", cell))
        return self._here.own.pop(node, None)
