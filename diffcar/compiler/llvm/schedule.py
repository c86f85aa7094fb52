"""The order of a region's steps, and which values stay in registers. Neither changes a result.

A tick has many times more values in flight than a processor has registers. Left to itself, LLVM
copies them between the frame and the stack, and that takes a fifth of the time.
"""

import collections
import heapq
import itertools
from collections.abc import Callable, Container, Iterable, Sequence
from typing import Any

from diffcar.compiler.ir.graph import BOOL, Node, Region
from diffcar.compiler.ir.uses import WRITES, walk

CONTROL = ("loop", "switch", "leave")
# About how many other steps fit in the time that one takes.
_WAITS = {
    "add": 9, "sub": 9, "mul": 9, "mul_add": 12, "mul_sub": 12, "sub_mul": 12, "div": 33,
    "sqrt": 45, "convert": 12, "roundeven": 9, "floor": 9, "load": 0, "copy": 0,
}  # fmt: skip
# It is this much dearer to evict a value that must first be stored.
_STORE_COST = 4


def join_extremes(root: Region) -> None:
    """A select between the two sides of its own test is one instruction, so make it one step."""
    for node in walk(root):
        if node.op == "select" and node.kind != BOOL and node.args[0].op in ("lt", "gt"):
            test, x, y = node.args
            if test.args in ((x, y), (y, x)):
                is_least = (test.op == "lt") == (test.args[0] is x)
                node.op, node.args, node.detail = "extreme", (x, y), "lt" if is_least else "gt"


def ordered(
    region: Region, live: Container[Any], registers: int, used_inside: dict[Node, set[Node]]
) -> list[Node]:
    """`used_inside` keeps the variables of each loop and switch, from one call to the next."""
    steps = _with_early_sets([node for node in region.steps if node in live], used_inside)
    if region.is_cold:
        return steps
    found = []
    for is_control, group in itertools.groupby(steps, lambda node: node.op in CONTROL):
        part = list(group)
        found += part if is_control else _interleaved(part, registers)
    return found


def _with_early_sets(steps: list[Node], used_inside: dict[Node, set[Node]]) -> list[Node]:
    """A variable is written as soon as it may be, while its new value is still in a register."""
    places: dict[Node, int] = {}
    last: dict[Node, int] = {}  # where each value was made, or each variable last used
    left = -1
    for place, node in enumerate(steps):
        if node.op == "leave":
            left = place
        elif node.op == "set":
            place = max(left, last.get(node.detail, -1), last.get(node.args[0], -1))
        places[node] = last[node] = place
        for used in _variables_used(node, used_inside):
            last[used] = max(place, last.get(used, -1))
    return sorted(steps, key=places.__getitem__)


def _variables_used(node: Node, used_inside: dict[Node, set[Node]]) -> Iterable[Node]:
    found = [x for x in node.args if x.op == "phi"]
    if node.op == "set":
        return [*found, node.detail]
    if node.op not in ("loop", "switch"):
        return found
    if node not in used_inside:
        steps = (step for region in node.detail for step in region.steps)
        used_inside[node] = set(found).union(*(_variables_used(x, used_inside) for x in steps))
    return used_inside[node]


def _prerequisites(steps: Sequence[Node], operands: Sequence[set[int]]) -> list[set[int]]:
    """A write keeps its place among the other uses of its variable or array."""
    found, written, read = [], {}, collections.defaultdict(set)
    for number, node in enumerate(steps):
        before = set(operands[number])
        sources = [x for x in node.args if x.op == "phi"]
        for source in [*sources, node.detail.storage] if node.op == "load" else sources:
            before.add(written.get(source, number))
            read[source].add(number)
        if node.op in WRITES:
            before |= {written.get(node.detail, number), *read.pop(node.detail, ())}
            written[node.detail] = number
        found.append(before - {number})
    return found


def _interleaved(steps: list[Node], registers: int) -> list[Node]:
    """From the last step back: first what frees a register, and else the order of the trace."""
    numbers = {node: number for number, node in enumerate(steps)}
    operands = [{numbers[x] for x in node.args if x in numbers} for node in steps]
    before = _prerequisites(steps, operands)
    waiting = collections.Counter(itertools.chain.from_iterable(before))
    free = sorted(-n for n in range(len(steps)) if not waiting[n])
    # Values that the steps so far read from registers, and when each could be made with no wait.
    held: dict[int, int] = {}
    done: dict[int, Node] = {}
    for now in range(len(steps)):
        while -free[0] in done:
            heapq.heappop(free)
        ready, latest = [n for n in held if not waiting[n]], -free[0]
        if len(held) < registers:
            chosen = max((n for n in ready if held[n] <= now), default=latest)
        else:
            chosen = max(ready, key=lambda n: (-len(operands[n] - held.keys()), n), default=latest)
        done[chosen] = steps[chosen]
        held.pop(chosen, None)
        for n in sorted(operands[chosen]):
            held.pop(n, None)
            held[n] = now + _WAITS.get(steps[n].op, 3)
        while len(held) > registers:
            del held[next(iter(held))]
        for n in before[chosen]:
            waiting[n] -= 1
            if not waiting[n]:
                heapq.heappush(free, -n)
    return [*done.values()][::-1]


def evictions(
    block: Sequence[Node], registers: int, needs_one: Callable[[Node], bool], framed: set[Any]
) -> dict[Node, list[Node]]:
    """After each step, the values that give up their registers: those that are read latest.

    They join `framed`, which is all that has a place in the frame.
    """
    reads = collections.defaultdict(list)
    for number, node in reversed(list(enumerate(block))):
        for operand in set(node.args):
            reads[operand].append(number)
    held, found = [], {}
    for now, node in enumerate(block):
        operands = dict.fromkeys(node.args)
        for operand in operands:
            reads[operand].pop()
        held = [x for x in held if x not in operands]
        held += [x for x in (*operands, node) if reads[x] and needs_one(x)]
        if len(held) > registers:
            held.sort(key=lambda x: (reads[x][-1] - now) * (_STORE_COST if x in framed else 1))
            held, found[node] = held[:registers], held[registers:]
            framed.update(found[node])
    return found
