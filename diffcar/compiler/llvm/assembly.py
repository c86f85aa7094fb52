"""A graph as LLVM assembly. `@rows(frame)` runs it for as many rows as there are lanes."""

import itertools
import struct
from collections.abc import Iterable

from diffcar.compiler.ir.graph import BOOL, COMPARISONS, FLOATS, I32, I64, Node, Region, Storage
from diffcar.compiler.llvm.contiguous_loads import RUN, Run, runs_of
from diffcar.compiler.llvm.layout import Layout
from diffcar.compiler.llvm.schedule import CONTROL

# In the name of an intrinsic. An integer type keeps its own name there.
_SUFFIXES = {"float": "f32", "double": "f64"}
_ON_FLOATS = {op: f"f{op}" for op in ("add", "sub", "mul", "div", "neg")}
_ON_FLOATS |= {op: f"fcmp {'u' if op == 'ne' else 'o'}{op}" for op in COMPARISONS}
_ON_INTEGERS = {op: op for op in ("add", "sub", "mul", "and", "or", "xor")}
_ON_INTEGERS |= {"div": "sdiv", "rem": "srem", "eq": "icmp eq", "ne": "icmp ne"}
_ON_INTEGERS |= {op: f"icmp s{op}" for op in COMPARISONS[2:]}
# A block at least this long is a function of its own.
_OUTLINED_STEPS, _OUTLINED_COLD_STEPS = 100, 30


class Assembly:
    def __init__(self, root: Region, layout: Layout) -> None:
        self._layout, self._lanes, self._numbers = layout, layout.lanes, itertools.count()
        self._globals: dict[object, str] = {}
        self._lines: list[str] = []
        # Each value that this block has at hand, alone or spread over the lanes.
        self._held: dict[tuple[Node, bool], str] = {}
        self._runs: dict[Node, Run] = {}
        self._fetched: dict[object, list[str]] = {}
        self._region(root, "")
        self._function("void @rows(ptr noalias %frame)", [*self._lines, "ret void"])
        self.text = "\n".join(self._globals.values())

    def _function(self, signature: str, lines: list[str], is_cold: bool = False) -> None:
        # LLVM then takes a third of the time, and its code gives the same results more slowly.
        head = f"define internal {signature} #0{' optnone' * is_cold} {{"
        self._globals[signature] = "\n".join([head, *lines, "}"])

    def _region(self, region: Region, exit: str) -> None:
        for block in self._layout.blocks[region]:
            self._held, self._fetched = {}, {}
            self._runs = runs_of(block, self._layout)
            last = block[-1] if block[-1].op in CONTROL else None
            outer, self._lines = self._lines, []
            for node in block[:-1] if last else block:
                self._step(node)
            test = self._value(last.args[0], False) if last and last.args else ""
            lines, self._lines = self._lines, outer
            if len(block) < (_OUTLINED_COLD_STEPS if region.is_cold else _OUTLINED_STEPS):
                outer += lines
            else:
                kind = last.kind if last and test else "void"
                signature = f"{kind} @block{next(self._numbers)}(ptr noalias %frame)"
                self._function(signature, [*lines, f"ret {kind} {test}"], region.is_cold)
                test = (
                    self._line(f"call {signature}") if test else outer.append(f"call {signature}")
                )
            self._control(last, str(test), exit)

    def _control(self, node: Node | None, test: str, exit: str) -> None:
        after, lines = f"L{next(self._numbers)}", self._lines
        if node is None:
            lines.append(f"br label %{after}")
        elif node.op == "leave":
            lines.append(f"br i1 {test}, label %{after}, label %{exit}")
        elif node.op == "loop":
            lines += [f"br label %{after}.0", f"{after}.0:"]
            self._region(node.detail[0], after)
            lines.append(f"br label %{after}.0")
        else:
            labels = [f"{after}.{number}" for number in range(len(node.detail))]
            cases = " ".join(f"i32 {n}, label %{label}" for n, label in enumerate(labels[:-1]))
            lines.append(f"switch i32 {test}, label %{labels[-1]} [{cases}]")
            for label, region in zip(labels, node.detail, strict=True):
                lines.append(f"{label}:")
                self._region(region, after)
                lines.append(f"br label %{after}")
        lines.append(f"{after}:")

    def _step(self, node: Node) -> None:
        layout = self._layout
        if node.op == "set":
            wide = node.detail in layout.varying
            self._keep(node.detail, self._value(node.args[0], wide))
        elif node.op == "store":
            self._access(node.detail, node.args[1], node.args[0])
        elif node.op != "allocate":
            wide = node in layout.varying
            name = self._held[node, wide] = self._compute(node, wide)
            if node in layout.offset:
                self._keep(node, name)
        for place in itertools.product(layout.evicted.get(node, ()), (False, True)):
            self._held.pop(place, None)

    def _keep(self, node: Node, value: str) -> None:
        wide = node in self._layout.varying
        cells = self._type(self._layout.cell(node), wide)
        if node.kind == BOOL:
            value = self._line(f"sext {self._type(BOOL, wide)} {value} to {cells}")
        self._lines.append(f"store {cells} {value}, ptr {self._slot(node)}, align 1")

    def _kept(self, node: Node) -> str:
        cells = self._type(self._layout.cell(node), node in self._layout.varying)
        # Volatile, or LLVM would hold on to the value that it last stored or loaded there.
        found = self._line(f"load volatile {cells}, ptr {self._slot(node)}, align 1")
        if node.kind == BOOL:
            return self._line(f"icmp slt {cells} {found}, zeroinitializer")
        return found

    def _compute(self, node: Node, wide: bool) -> str:
        op, own = node.op, self._type(node.kind, wide)
        if op == "load":
            shift = int(node.args[1].detail)
            if run := self._runs.get(node):
                return self._fetch(run)[shift - run.start]
            return self._access(node.detail.storage, node.args[0], None, shift)
        if op == "row":
            return self._row(wide)
        if op == "any":
            if node.args[0] not in self._layout.varying:
                return self._value(node.args[0], False)
            bits = self._line(f"bitcast {self._typed(node.args[0], True)} to i{self._lanes}")
            return self._line(f"icmp ne i{self._lanes} {bits}, 0")
        if op == "select":
            return self._line(f"select {', '.join(self._typed(x, wide) for x in node.args)}")
        values, source = [self._value(x, wide) for x in node.args], node.args[0].kind
        given = self._type(source, wide)
        instructions = _ON_FLOATS if source in FLOATS else _ON_INTEGERS
        if op == "extreme":
            (x, y), tests = values, self._type(BOOL, wide)
            test = self._line(f"{instructions[node.detail]} {own} {x}, {y}")
            return self._line(f"select {tests} {test}, {own} {x}, {own} {y}")
        if op == "copy":
            return values[0]
        if op == "convert":
            return self._line(f"{_cast(source, node.kind)} {given} {values[0]} to {own}")
        if op == "call":
            return self._library(node.detail, node.kind, wide, values)
        if op in ("mul_add", "mul_sub", "sub_mul"):
            if op != "mul_add":
                negated = 2 if op == "mul_sub" else 0
                values[negated] = self._line(f"fneg {own} {values[negated]}")
            return self._intrinsic("fmuladd", node.kind, wide, values)
        if source in FLOATS and op not in _ON_FLOATS:
            return self._intrinsic(op, node.kind, wide, values)
        if source not in FLOATS and op == "neg":
            op, values = "sub", ["zeroinitializer", *values]
        instruction = instructions[op]
        if source == BOOL:
            instruction = instruction.replace("icmp s", "icmp u")
        return self._line(f"{instruction} {given} {', '.join(values)}")

    def _row(self, wide: bool) -> str:
        """Lanes past the last row repeat it."""
        first, last = (self._load(I64, False, self._address(at)) for at in (8, 16))
        if not wide:
            return first
        rows = self._line(
            f"add {self._type(I64, True)} {self._spread(first, I64)}, {self._counting(I64)}"
        )
        return self._intrinsic("smin", I64, True, [rows, self._spread(last, I64)])

    def _fetch(self, run: Run) -> list[str]:
        """One short load for each lane, and a transpose: several times faster than gathers."""
        kind, lanes, place = run.storage.kind, self._lanes, (run.storage, run.index)
        if place not in self._fetched:
            base, places = self._base(run.storage), self._typed(run.index, True)
            each = [self._line(f"extractelement {places}, i32 {n}") for n in range(lanes)]
            self._fetched[place] = [self._moved(kind, base, index) for index in each]

        def shuffled(x: str, y: str, width: int, mask: Iterable[int]) -> str:
            own, picks = f"<{width} x {kind}>", [f"i32 {n}" for n in mask]
            return self._line(
                f"shufflevector {own} {x}, {own} {y}, <{len(picks)} x i32> <{', '.join(picks)}>"
            )

        def joined(ats: list[str]) -> str:
            if half := len(ats) // 2:
                width = half * RUN
                return shuffled(joined(ats[:half]), joined(ats[half:]), width, range(2 * width))
            at = self._moved(kind, ats[0], run.start)
            return self._line(f"load <{RUN} x {kind}>, ptr {at}, align 1")

        def zipped(x: str, y: str, *patterns: tuple[int, ...]) -> list[str]:
            masks = ([n + at for at in range(0, lanes, RUN) for n in own] for own in patterns)
            return [shuffled(x, y, lanes, mask) for mask in masks]

        if run not in self._fetched:
            a, b, c, d = (joined(self._fetched[place][n::RUN]) for n in range(RUN))
            ones = (0, lanes, 1, lanes + 1), (2, lanes + 2, 3, lanes + 3)
            twos = (0, 1, lanes, lanes + 1), (2, 3, lanes + 2, lanes + 3)
            pairs = zip(zipped(a, b, *ones), zipped(c, d, *ones), strict=True)
            self._fetched[run] = [found for x, y in pairs for found in zipped(x, y, *twos)]
        return self._fetched[run]

    def _moved(self, cell: str, at: str, by: int | str) -> str:
        return self._line(f"getelementptr {cell}, ptr {at}, i32 {by}") if by else at

    def _access(self, storage: Storage, index: Node, value: Node | None, shift: int = 0) -> str:
        """Load an element, or store this value in it."""
        kind, cell = storage.kind, _cell(storage.kind)
        laned, scattered = storage in self._layout.varying, index in self._layout.varying
        place, wide = self._value(index, scattered), laned or scattered
        if laned and scattered:
            places = self._type(index.kind, True)
            place = self._line(f"mul {places} {place}, splat ({index.kind} {self._lanes})")
            place = self._line(f"add {places} {place}, {self._counting(index.kind)}")
        element = f"[{self._lanes} x {cell}]" if laned else cell
        stride, places = cell if scattered else element, self._type(index.kind, scattered)
        base = self._moved(element, self._base(storage), shift)
        at = self._line(f"getelementptr {stride}, ptr {base}, {places} {place}")
        if value is None:
            return self._load(kind, wide, at, scattered)
        self._store(self._value(value, wide), kind, wide, at, scattered)
        return ""

    def _base(self, storage: Storage) -> str:
        if storage.argument is not None:
            table = self._line("load ptr, ptr %frame")
            return self._line(f"load ptr, ptr {self._moved('ptr', table, storage.argument)}")
        if storage.content is None:
            return self._slot(storage)
        if storage not in self._globals:
            data = storage.content.tobytes()
            text = "\\" + data.hex("\\")
            name = f"@fixed{next(self._numbers)}"
            self._globals[storage] = (
                f'{name} = private constant [{len(data)} x i8] c"{text}", align 8'
            )
        return self._globals[storage].partition(" ")[0]

    def _load(self, kind: str, wide: bool, at: str, scattered: bool = False) -> str:
        cells = self._type(_cell(kind), wide)
        if scattered:
            name = f"llvm.masked.gather.{self._suffix(_cell(kind), True)}.v{self._lanes}p0"
            found = self._line(self._call(cells, name, [*self._pointers(at), (cells, "poison")]))
        else:
            found = self._line(f"load {cells}, ptr {at}, align 1")
        return self._line(f"icmp ne {cells} {found}, zeroinitializer") if kind == BOOL else found

    def _store(self, value: str, kind: str, wide: bool, at: str, scattered: bool = False) -> None:
        cells = self._type(_cell(kind), wide)
        if kind == BOOL:
            value = self._line(f"zext {self._type(BOOL, wide)} {value} to {cells}")
        if scattered:
            name = f"llvm.masked.scatter.{self._suffix(_cell(kind), True)}.v{self._lanes}p0"
            self._lines.append(self._call("void", name, [(cells, value), *self._pointers(at)]))
        else:
            self._lines.append(f"store {cells} {value}, ptr {at}, align 1")

    def _pointers(self, at: str) -> list[tuple[str, str]]:
        return [(self._type("ptr", True), at), (self._type(BOOL, True), "splat (i1 true)")]

    def _library(self, name: str, kind: str, wide: bool, values: list[str]) -> str:
        """A function of the C library, for one lane after another."""
        if not wide:
            return self._line(self._call(kind, name, [(kind, value) for value in values]))
        own, outer, found = self._type(kind, True), self._lines, "poison"
        self._lines = []
        for lane in range(self._lanes):
            given = [
                self._line(f"extractelement {own} %x{n}, i32 {lane}") for n in range(len(values))
            ]
            one = self._library(name, kind, False, given)
            found = self._line(f"insertelement {own} {found}, {kind} {one}, i32 {lane}")
        parameters = ", ".join(f"{own} %x{n}" for n in range(len(values)))
        self._function(f"{own} @each_{name}({parameters})", [*self._lines, f"ret {own} {found}"])
        self._lines = outer
        return self._line(f"call {own} @each_{name}({', '.join(f'{own} {x}' for x in values)})")

    def _intrinsic(self, name: str, kind: str, wide: bool, values: list[str]) -> str:
        own, name = self._type(kind, wide), f"llvm.{name}.{self._suffix(kind, wide)}"
        return self._line(self._call(own, name, [(own, value) for value in values]))

    def _call(self, result: str, name: str, args: list[tuple[str, str]]) -> str:
        if name not in self._globals:
            self._globals[name] = f"declare {result} @{name}({', '.join(own for own, _ in args)})"
        return f"call {result} @{name}({', '.join(map(' '.join, args))})"

    def _value(self, node: Node, wide: bool) -> str:
        if (node, wide) not in self._held:
            if node.op == "constant":
                found = f"splat ({node.kind} {_literal(node)})" if wide else _literal(node)
            elif wide and node not in self._layout.varying:
                found = self._spread(self._value(node, False), node.kind)
            else:
                found = self._kept(node)
            self._held[node, wide] = found
        return self._held[node, wide]

    def _typed(self, node: Node, wide: bool) -> str:
        return f"{self._type(node.kind, wide)} {self._value(node, wide)}"

    def _spread(self, value: str, kind: str) -> str:
        own = self._type(kind, True)
        first = self._line(f"insertelement {own} poison, {kind} {value}, i32 0")
        return self._line(
            f"shufflevector {own} {first}, {own} poison, {self._type(I32, True)} zeroinitializer"
        )

    def _counting(self, kind: str) -> str:
        return f"<{', '.join(f'{kind} {lane}' for lane in range(self._lanes))}>"

    def _slot(self, kept: Node | Storage) -> str:
        return self._address(self._layout.offset[kept])

    def _address(self, offset: int) -> str:
        return self._line(f"getelementptr i8, ptr %frame, i64 {offset}")

    def _type(self, kind: str, wide: bool) -> str:
        return f"<{self._lanes} x {kind}>" if wide else kind

    def _suffix(self, kind: str, wide: bool) -> str:
        return (f"v{self._lanes}" if wide else "") + _SUFFIXES.get(kind, kind)

    def _line(self, instruction: str) -> str:
        name = f"%v{next(self._numbers)}"
        self._lines.append(f"{name} = {instruction}")
        return name


def _cell(kind: str) -> str:
    return "i8" if kind == BOOL else kind


def _literal(node: Node) -> str:
    if node.kind in FLOATS:
        return f"0x{struct.pack('>d', node.detail).hex()}"
    return str(int(node.detail))


def _cast(source: str, target: str) -> str:
    if (source in FLOATS) != (target in FLOATS):
        return "fptosi" if source in FLOATS else "sitofp"
    wider = target in ("double", "i64")
    return ("fpext" if wider else "fptrunc") if source in FLOATS else ("sext" if wider else "trunc")
