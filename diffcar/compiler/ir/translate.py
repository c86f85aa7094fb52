"""A jaxpr as a graph."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any, TypeGuard

import numpy as np

from diffcar.compiler.ir import arrays
from diffcar.compiler.ir.flatten import KERNEL, Equation, Flat, Value, flatten
from diffcar.compiler.ir.graph import I64, Graph, Node, Storage, Unsupported
from diffcar.compiler.ir.reverse import pull_back
from diffcar.compiler.ir.reverse_plan import Plan
from diffcar.compiler.ir.scalars import kind_of
from diffcar.compiler.ir.tensors import SMALL, Shape, Stored, Table, Tensor, Unset, View, fixed

_MOST_ELEMENTS = 2**31 - 1


def translate(closed: Any, mapped: Sequence[bool] | None, sloped: bool = False) -> Graph:
    """The program for one row. The `mapped` inputs and all outputs have a first axis of rows.

    With None, nothing has. A `sloped` graph is not to be run, but reversed.
    """
    copied: set[int] = set()
    # An update writes in place, unless an earlier try showed that the old array is read later.
    while True:
        before, graph = len(copied), Graph()
        with np.errstate(all="ignore"):
            _Translator(graph, copied, sloped).program(closed, mapped)
        if len(copied) == before:
            return graph


class _Translator:
    def __init__(self, graph: Graph, copied: set[int], sloped: bool) -> None:
        self._graph, self._copied, self._updates = graph, copied, itertools.count()
        self._sloped = sloped

    def program(self, closed: Any, mapped: Sequence[bool] | None) -> None:
        graph, slots = self._graph, itertools.count()
        row = graph.pure("row", I64, ())

        def argument(aval: Any, in_rows: bool) -> Stored:
            if aval.size > _MOST_ELEMENTS:
                raise Unsupported("an array too large to index")
            storage = Storage(kind_of(aval.dtype), aval.size, argument=next(slots))
            return Stored(graph, aval.shape, storage, row if in_rows else None)

        flags = mapped or [False] * len(closed.in_avals)
        given = list(itertools.starmap(argument, zip(closed.in_avals, flags, strict=True)))
        for aval, found in zip(closed.out_avals, self._run(closed, given), strict=True):
            result = argument(aval, mapped is not None)
            if mapped is not None and not any(mapped) and _is_in_the_frame(found):
                # With one row, such as a trace, it can be made where the caller wants it.
                found.storage.argument = result.storage.argument
            else:
                result.write(found)

    def _run(self, closed: Any, given: Sequence[Tensor], carried: int = 0) -> list[Tensor]:
        """For a loop's body, the last so many inputs are its only results."""
        flat, graph = flatten(closed, self._sloped), self._graph
        known = {
            v: x.unrolled() if x.size <= SMALL else x
            for v, x in zip(flat.inputs, given, strict=True)
        }

        def read(value: Value) -> Tensor:
            if value.fixed is not None and value not in known:
                known[value] = fixed(graph, value.fixed, kind_of(value.dtype))
            return known[value]

        for equation in flat.equations:
            inputs = [read(value) for value in equation.inputs]
            if carried and _may_idle(flat, equation, carried):
                # A round that changes nothing would be the same again, so the loop is done.
                _still_needed(given[-carried:])
                graph.leave_unless(inputs[0].at(()) > 0)
                found = self._run(equation.params["branches"][1], inputs[1:])
            else:
                found = self._apply(equation, inputs)
            for value, x in zip(equation.outputs, found, strict=True):
                if x.size <= SMALL and not isinstance(x, Unset):
                    x = x.unrolled()
                elif isinstance(x, View) and value.shared and not _only_points(equation):
                    x = x.stored()
                known[value] = x
        return [read(value) for value in flat.outputs]

    def _apply(self, equation: Equation, given: list[Tensor]) -> list[Tensor]:
        name, params = equation.name, equation.params
        if name == "scan":
            return self._scan(equation, given)
        if name == "while":
            return self._while(params, given)
        if name == "cond":
            return self._cond(equation, given[0].at(()), given[1:])
        if name == KERNEL:
            return self._pullback(params["call"], given)
        if name not in arrays.RULES:
            raise Unsupported(f"the operation {name}")
        (out,) = equation.outputs
        result = arrays.Result(self._graph, out.shape, kind_of(out.dtype), self._writable)
        if name.startswith(("reduce_m", "arg", "gather", "scatter")) and not given[0].size:
            raise Unsupported(f"{name} of an empty array")
        found = arrays.RULES[name](result, *given, **params)
        if name in ("add", "sub", "mul") and given[0].kind != result.kind:
            raise Unsupported(f"{name} into another type")
        return [found]

    def _pullback(self, call: Any, given: list[Tensor]) -> list[Tensor]:
        """From a function's arguments and its results' cotangents, those of the ones that move."""
        function, moving = call.pullback_of
        try:
            plan = Plan(translate(function.jaxpr, None, sloped=True), moving)
        except Unsupported:
            # Such as a `custom_vjp`. JAX takes several times as long, but knows every rule.
            return self._run(call.flat.jaxpr, given)
        arguments = [x if isinstance(x, Stored) and not x.row else x.stored() for x in given]
        _still_needed(arguments)
        return list(pull_back(self._graph, plan, arguments))

    def _writable(self, x: Tensor) -> Stored:
        number = next(self._updates)
        if number in self._copied or not _is_in_the_frame(x) or x.region is not self._graph.here:
            return x.stored()
        x.on_stale_read = functools.partial(self._copied.add, number)
        return x.again()

    def _scan(self, equation: Equation, given: list[Tensor]) -> list[Tensor]:
        graph, body, length = self._graph, equation.params["jaxpr"], equation.params["length"]
        if not length:
            raise Unsupported("a scan of no steps")
        # By rank, because releases of JAX describe the three groups in different ways.
        whole = sum(len(x.shape) == aval.ndim for x, aval in zip(given, body.in_avals, strict=True))
        pairs = zip(equation.outputs, body.out_avals, strict=True)
        carried = sum(len(value.shape) == aval.ndim for value, aval in pairs)
        stacks = [
            Stored.blank(graph, v.shape, kind_of(v.dtype)) for v in equation.outputs[carried:]
        ]
        carry = _Carry(graph, given[whole - carried : whole])
        with graph.loop([graph.index(0), *carry.numbers], length) as variables:
            graph.here.has_checkpoint = any(x.primitive.name == "remat2" for x in body.eqns)
            count = variables[0]
            graph.leave_unless(count < length)
            at = length - 1 - count if equation.params["reverse"] else count
            rows = [
                View(graph, x.shape[1:], x.kind, lambda i, x=x: x.at((at, *i)))
                for x in given[whole:]
            ]
            now = carry.of(variables[1:])
            given_now = [*given[: whole - carried], *now, *rows]
            found = self._run(body, given_now, 0 if rows or stacks else carried)
            for stack, row in zip(stacks, found[carried:], strict=True):
                stack.write(row, lambda index: (at, *index))
            graph.assign(variables, [count + 1, *carry.update(found[:carried])])
        return [*carry.of(variables[1:]), *stacks]

    def _while(self, params: dict[str, Any], given: list[Tensor]) -> list[Tensor]:
        graph, tested = self._graph, params["cond_nconsts"]
        steady = tested + params["body_nconsts"]
        carry = _Carry(graph, given[steady:])
        with graph.loop(carry.numbers) as variables:
            now = carry.of(variables)
            (going,) = self._run(params["cond_jaxpr"], [*given[:tested], *now])
            if going.shape:
                raise Unsupported("a loop with a test for each element")
            graph.leave_unless(going.at(()))
            # What the test saw is also the loop's result.
            _still_needed(now)
            found = self._run(params["body_jaxpr"], [*given[tested:steady], *now])
            graph.assign(variables, carry.update(found))
        return carry.of(variables)

    def _cond(self, equation: Equation, index: Node, given: list[Tensor]) -> list[Tensor]:
        graph, branches = self._graph, equation.params["branches"]
        if equation.params.get("branches_platforms") is not None:
            raise Unsupported("a choice by platform")
        if index.op == "constant":
            return self._run(branches[index.detail], given)
        results = [self._blank(value.shape, kind_of(value.dtype)) for value in equation.outputs]
        for number in graph.branches(index, len(branches)):
            for result, found in zip(results, self._run(branches[number], given), strict=True):
                if isinstance(result, Stored):
                    result.write(found)
                elif not isinstance(found, Unset):
                    graph.assign(result.numbers(), found.numbers())
        return results

    def _blank(self, shape: Shape, kind: str) -> Tensor:
        if np.prod(shape) > SMALL:
            return Stored.blank(self._graph, shape, kind)
        return View(self._graph, shape, kind, lambda _: self._graph.variable(kind)).unrolled()


def _may_idle(body: Flat, equation: Equation, carried: int) -> bool:
    """Whether it is a choice between work and handing on all that the loop carries as it is."""
    if equation.name != "cond" or len(equation.params["branches"]) != 2:
        return False
    idle = flatten(equation.params["branches"][0])
    outer = dict(zip(idle.inputs, equation.inputs[1:], strict=True))
    handed = {to: outer.get(x) for to, x in zip(equation.outputs, idle.outputs, strict=True)}
    return [handed.get(x) for x in body.outputs] == body.inputs[-carried:]


def _is_in_the_frame(x: Tensor) -> TypeGuard[Stored]:
    """And no update has taken its memory."""
    if not isinstance(x, Stored) or x.on_stale_read:
        return False
    return x.storage.argument is None and x.storage.content is None


def _only_points(equation: Equation) -> bool:
    """Whether its result says where elements are. A gather's windows are mostly read in slices."""
    windows = equation.name == "gather" and max(equation.params["slice_sizes"]) > 1
    return windows or equation.name in arrays.VIEWS


def _still_needed(tensors: Sequence[Tensor]) -> None:
    for x in tensors:
        if isinstance(x, Stored) and x.on_stale_read:
            x.on_stale_read()


class _Carry:
    """What a loop hands from round to round: small arrays in variables, large ones in memory."""

    def __init__(self, graph: Graph, start: Sequence[Tensor]) -> None:
        self._graph, self._start = graph, start
        self._memory = [x.stored() if x.size > SMALL else None for x in start]
        self.numbers = [node for x in start if x.size <= SMALL for node in x.numbers()]

    def of(self, variables: Sequence[Node]) -> list[Tensor]:
        rest = iter(variables)
        return [
            memory.again()
            if memory
            else Table(self._graph, x.shape, x.kind, list(itertools.islice(rest, x.size)))
            for x, memory in zip(self._start, self._memory, strict=True)
        ]

    def update(self, new: Sequence[Tensor]) -> list[Node]:
        """Write the large ones, and return the numbers of the rest."""
        numbers = [node for x in new if x.size <= SMALL for node in x.numbers()]
        own = {memory.storage for memory in self._memory if memory}
        moves = []
        _still_needed(new)
        for x, memory in zip(new, self._memory, strict=True):
            if memory and not (isinstance(x, Stored) and x.storage is memory.storage):
                # Each new array may be made from any old one.
                safe = isinstance(x, Stored) and x.storage not in own
                moves.append((memory, x if safe else x.stored()))
        for memory, x in moves:
            memory.write(x)
        return numbers
