"""Machine code for a jaxpr: making it and running it."""

import ctypes
import dataclasses
import hashlib
import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from diffcar.base.collector import without_collections
from diffcar.compiler.ir.graph import Unsupported
from diffcar.compiler.ir.translate import translate
from diffcar.compiler.llvm import machine
from diffcar.compiler.llvm.assembly import Assembly
from diffcar.compiler.llvm.entry import entries
from diffcar.compiler.llvm.layout import HEADER_BYTES, Layout

_MOST_FRAME_BYTES = 2**29
_THREAD = threading.local()

# From the number of rows and the arguments, the results.
Call = Callable[[int, Sequence[np.ndarray]], list[np.ndarray]]


@dataclasses.dataclass(frozen=True)
class Source:
    """A kernel as LLVM assembly. Its frame is the working memory of one thread."""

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
        return machine.address_in(self.code, symbol)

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


@without_collections()
def source_of(closed: Any, mapped: Sequence[bool]) -> Source:
    wide = any(aval.dtype == np.float64 for aval in closed.in_avals)
    lanes = machine.vector_bytes() // (8 if wide else 4) if any(mapped) else 1
    root = translate(closed, mapped).root
    layout = Layout(root, lanes, machine.vector_registers())
    if layout.frame_bytes > _MOST_FRAME_BYTES:
        raise Unsupported("more working memory than a kernel may have")
    stride = layout.frame_bytes + HEADER_BYTES
    text = Assembly(root, layout).text
    text += entries(lanes, stride, len(mapped), len(closed.out_avals), machine.triple())
    return Source(text, lanes, stride, [(x.shape, x.dtype.name) for x in closed.out_avals])


def compiled(source: Source) -> Kernel:
    code = machine.object_code(source.text)
    return Kernel(code, source.lanes, source.frame_bytes, source.outputs)
