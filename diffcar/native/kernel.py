"""Machine code for a jaxpr: making it, loading it and running it."""

import ctypes
import dataclasses
import functools
import hashlib
import itertools
import threading
from collections.abc import Callable, Sequence
from typing import Any

import llvmlite.binding as llvm
import numpy as np

from diffcar.native.assembly import Assembly
from diffcar.native.entry import entries
from diffcar.native.graph import Unsupported
from diffcar.native.layout import HEADER_BYTES, Layout
from diffcar.native.translate import translate

_MOST_FRAME_BYTES = 2**29
_LIBRARIES = itertools.count()
_THREAD = threading.local()
_LLVM = threading.Lock()

# From the number of rows and the arguments, the results.
Call = Callable[[int, Sequence[np.ndarray]], list[np.ndarray]]


@dataclasses.dataclass(frozen=True)
class Source:
    text: str
    lanes: int
    frame_bytes: int
    outputs: list[tuple[tuple[int, ...], str]]  # shape and type, for one row


@dataclasses.dataclass(frozen=True)
class Kernel:
    """Runs a function for each row of its mapped arguments. It can be pickled."""

    code: bytes
    lanes: int
    frame_bytes: int
    outputs: list[tuple[tuple[int, ...], str]]

    @property
    def name(self) -> str:
        return f"diffcar_{hashlib.sha256(self.code).hexdigest()[:32]}"

    def __post_init__(self) -> None:
        self.address("work")

    def __reduce__(self) -> tuple[Any, ...]:
        # Through the constructor, so that code which will not load fails as it is read.
        return Kernel, (self.code, self.lanes, self.frame_bytes, self.outputs)

    def address(self, symbol: str) -> int:
        # Of two copies that loaded at once, the cache would drop one while it ran.
        with _LLVM:
            return _loaded(self.code)[symbol]

    def __call__(self, rows: int, arrays: Sequence[np.ndarray]) -> list[np.ndarray]:
        """On this thread. The arrays must be contiguous, and just as the kernel was made for."""
        return self.given(())(rows, arrays)

    def given(self, first: Sequence[np.ndarray]) -> Call:
        """For calls that start with these arrays. To look them up takes longer than a tick."""
        work = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(self.address("work"))
        kept = first, _addresses(first)  # The arrays must live as long as their addresses.

        def call(rows: int, arrays: Sequence[np.ndarray]) -> list[np.ndarray]:
            results = [np.empty((rows, *shape), dtype) for shape, dtype in self.outputs]
            table = np.concatenate([kept[1], _addresses([*arrays, *results])])
            # Fresh memory would cost a page fault for every few rows of a trace.
            if len(getattr(_THREAD, "frame", ())) < self.frame_bytes:
                _THREAD.frame = np.empty(self.frame_bytes, np.uint8)
            job = np.array([table.ctypes.data, rows, 0, _THREAD.frame.ctypes.data], np.uintp)
            work(job.ctypes.data)
            return results

        return call


def _addresses(arrays: Sequence[np.ndarray]) -> np.ndarray:
    return np.array([x.__array_interface__["data"][0] for x in arrays], np.uintp)


def source_of(closed: Any, mapped: Sequence[bool]) -> Source:
    wide = any(aval.dtype == np.float64 for aval in closed.in_avals)
    lanes = vector_bytes() // (8 if wide else 4) if any(mapped) else 1
    graph = translate(closed, mapped)
    layout = Layout(graph, lanes)
    if layout.frame_bytes > _MOST_FRAME_BYTES:
        raise Unsupported("more working memory than a kernel may have")
    stride, x86 = layout.frame_bytes + HEADER_BYTES, llvm.get_process_triple().startswith("x86")
    text = Assembly(graph.root, layout).text
    text += entries(lanes, stride, len(mapped), len(closed.out_avals), x86)
    return Source(text, lanes, stride, [(x.shape, x.dtype.name) for x in closed.out_avals])


def compiled(source: Source) -> Kernel:
    try:
        # A context of its own, so that what LLVM builds is freed.
        module = llvm.parse_assembly(source.text, llvm.create_context())
        module.triple = llvm.get_process_triple()
        module.verify()
        with _LLVM:
            machine = _machine()
        return Kernel(machine.emit_object(module), source.lanes, source.frame_bytes, source.outputs)
    except RuntimeError as error:
        raise Unsupported(f"LLVM: {error}") from None


@functools.cache
def processor() -> tuple[str, str]:
    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def vector_bytes() -> int:
    features = processor()[1].split(",")
    return 64 if "+avx512vl" in features else 32 if "+avx" in features else 16


@functools.cache
def _machine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(
        *processor(), opt=1, reloc="pic", codemodel="small", jit=True
    )


@functools.cache
def _linker() -> Any:
    _machine()
    # The older linker maps code and constants apart, and aborts if they land 2 GB from each other.
    return llvm.create_lljit_compiler(use_jit_link=True)


@functools.cache
def _loaded(code: bytes) -> Any:
    """It stays loaded, because XLA cannot be told to forget a handler."""
    library = llvm.JITLibraryBuilder().add_object_img(code).add_current_process()
    library = library.export_symbol("work").export_symbol("handler")
    return library.link(_linker(), f"kernel{next(_LIBRARIES)}")
