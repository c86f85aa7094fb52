"""Compiled programs on disk, so that a later process neither traces nor compiles them.

Off until the command line turns it on. An entry is a pickle of machine code, so the folder must be
the user's own. Whatever is wrong with the folder or an entry, the only cost is a fresh compile.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import sys
import tempfile
from pathlib import Path
from typing import Any, TypeVar

import equinox
import jax
import jaxlib
import llvmlite

from diffcar.native.kernel import processor

MAX_BYTES = 256 * 2**20
_DIGEST_BYTES = 32
_COMPILED_LAYERS = (
    "base",
    "native",
    "car",
    "world",
    "physics",
    "runtime",
    "battery",
    "identification",
)

Compiled = TypeVar("Compiled")
_folder: Path | None = None


def default_folder() -> Path:
    if chosen := os.environ.get("DIFFCAR_CACHE_DIR"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "diffcar"


def use_folder(folder: Path | None) -> None:
    global _folder
    _folder = None
    if folder is not None:
        with contextlib.suppress(OSError):
            programs = folder / "programs"
            programs.mkdir(mode=0o700, parents=True, exist_ok=True)
            info = programs.stat()
            if os.name != "posix" or (info.st_uid == os.getuid() and not info.st_mode & 0o022):
                _folder = programs


def load(signature: str) -> Any | None:
    if _folder is None:
        return None
    path = _path(_folder, signature)
    try:
        content = path.read_bytes()
        digest, body = content[:_DIGEST_BYTES], content[_DIGEST_BYTES:]
        if _digest(path, body) != digest:
            return None
        compiled = pickle.loads(body)
    except Exception:
        return None
    with contextlib.suppress(OSError):
        os.utime(path)
    return compiled


def store(signature: str, compiled: Compiled) -> Compiled:
    if _folder is not None:
        with contextlib.suppress(Exception):
            path, body = _path(_folder, signature), pickle.dumps(compiled)
            with tempfile.NamedTemporaryFile(dir=_folder, delete=False) as partial:
                partial.write(_digest(path, body) + body)
            os.replace(partial.name, path)
        with contextlib.suppress(OSError):
            _trim(_folder)
    return compiled


def _trim(folder: Path) -> None:
    """Keep the entries that were used last. Another process may be doing the same."""
    entries, total = [], 0
    for path in folder.iterdir():
        with contextlib.suppress(OSError):
            entries.append((path.stat(), path))
    for info, path in sorted(entries, key=lambda entry: -entry[0].st_mtime_ns):
        total += info.st_size
        if total > MAX_BYTES:
            with contextlib.suppress(OSError):
                path.unlink()


def _digest(path: Path, body: bytes) -> bytes:
    # With the name, so that no entry can stand in for another.
    return hashlib.sha256(path.name.encode() + body).digest()


def _path(folder: Path, signature: str) -> Path:
    return folder / hashlib.sha256((_environment() + signature).encode()).hexdigest()


@functools.cache
def _environment() -> str:
    """Everything but the arguments that decides what a program compiles to."""
    code = hashlib.sha256()
    for layer in _COMPILED_LAYERS:
        for source in sorted((Path(__file__).parents[1] / layer).rglob("*.py")):
            code.update(source.read_bytes())
    versions = [package.__version__ for package in (jax, jaxlib, equinox, llvmlite)]
    flags = sorted(item for item in os.environ.items() if item[0].startswith(("XLA_", "JAX_")))
    devices = [(device.id, device.device_kind) for device in jax.local_devices()]
    return repr(
        (code.hexdigest(), versions, sys.version, sys.platform, processor(), flags, devices)
    )
