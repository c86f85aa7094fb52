"""This machine, as LLVM sees it: making its code, and loading that into the process."""

import functools
import itertools
import sys
import threading
from typing import Any

_LIBRARIES = itertools.count()
_LOCK = threading.Lock()
# LLVM's older linker maps code and constants apart, and aborts if small code finds them 2 GB from
# each other. JITLink keeps them together. llvmlite has none on Windows, so there code is large.
_HAS_JITLINK = sys.platform != "win32"


def _llvm() -> Any:
    # Late, so that diffcar still runs where LLVM's library will not load.
    import llvmlite.binding

    return llvmlite.binding


def triple() -> str:
    return _llvm().get_process_triple()


@functools.cache
def processor() -> tuple[str, str]:
    return _llvm().get_host_cpu_name(), _llvm().get_host_cpu_features().flatten()


def vector_bytes() -> int:
    features = processor()[1].split(",")
    return 64 if "+avx512vl" in features else 32 if "+avx" in features else 16


def vector_registers() -> int:
    return 16 if triple().startswith("x86_64") and vector_bytes() < 64 else 32


def object_code(assembly: str) -> bytes:
    # A context of its own, so that what LLVM builds is freed.
    module = _llvm().parse_assembly(assembly, _llvm().create_context())
    module.triple = triple()
    module.verify()
    with _LOCK:
        machine = _machine()
    return machine.emit_object(module)


def address_in(code: bytes, symbol: str) -> int:
    # Of two copies that loaded at once, the cache would drop one while it ran.
    with _LOCK:
        return _loaded(code)[symbol]


@functools.cache
def _machine() -> Any:
    _llvm().initialize_native_target()
    _llvm().initialize_native_asmprinter()
    target, reach = _llvm().Target.from_triple(triple()), "small" if _HAS_JITLINK else "large"
    return target.create_target_machine(*processor(), opt=1, reloc="pic", codemodel=reach, jit=True)


@functools.cache
def _linker() -> Any:
    _machine()
    # It would print what it also raises.
    return _llvm().create_lljit_compiler(use_jit_link=_HAS_JITLINK, suppress_errors=True)


@functools.cache
def _loaded(code: bytes) -> Any:
    """It stays loaded, because XLA cannot be told to forget a handler."""
    library = _llvm().JITLibraryBuilder().add_object_img(code).add_current_process()
    library = library.export_symbol("work").export_symbol("handler")
    return library.link(_linker(), f"kernel{next(_LIBRARIES)}")
