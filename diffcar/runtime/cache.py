"""Compiled programs on disk, so that a later process neither traces nor compiles them.

Off until the command line turns it on. An entry is a pickle, so the folder must be the user's
own. Whatever is wrong with the folder or an entry, the only cost is a fresh compile.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import platform
import sys
import tempfile
from importlib import metadata
from pathlib import Path
from typing import Any

import jax
from jax.experimental import serialize_executable

MAX_ENTRIES = 48
_DIGEST_BYTES = 32
_COMPILED_LAYERS = ("base", "car", "world", "physics", "runtime", "battery")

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


def has(signature: str) -> bool:
    return _folder is not None and os.path.isfile(_path(_folder, signature))


def load(signature: str) -> Any | None:
    if _folder is None:
        return None
    path = _path(_folder, signature)
    try:
        content = path.read_bytes()
        digest, body = content[:_DIGEST_BYTES], content[_DIGEST_BYTES:]
        if hashlib.sha256(body).digest() != digest:
            return None
        payload, inputs, outputs = pickle.loads(body)
        compiled = serialize_executable.deserialize_and_load(
            payload, inputs, outputs, execution_devices=jax.local_devices()[:1]
        )
    except Exception:
        return None
    with contextlib.suppress(OSError):
        path.touch()
    return compiled


def store(signature: str, compiled: Any) -> None:
    if _folder is None:
        return
    with contextlib.suppress(Exception):
        body = pickle.dumps(serialize_executable.serialize(compiled))
        with tempfile.NamedTemporaryFile(dir=_folder, delete=False) as partial:
            partial.write(hashlib.sha256(body).digest() + body)
        os.replace(partial.name, _path(_folder, signature))
        by_last_use = sorted(_folder.iterdir(), key=lambda path: path.stat().st_mtime)
        for stale in by_last_use[:-MAX_ENTRIES]:
            stale.unlink()


def _path(folder: Path, signature: str) -> Path:
    return folder / hashlib.sha256((_environment() + signature).encode()).hexdigest()


@functools.cache
def _environment() -> str:
    """Everything but the arguments that decides what a program compiles to."""
    code = hashlib.sha256()
    for layer in _COMPILED_LAYERS:
        for source in sorted((Path(__file__).parents[1] / layer).rglob("*.py")):
            code.update(source.read_bytes())
    processor = platform.processor()
    with contextlib.suppress(OSError):
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        processor = sorted({x for x in lines if x.startswith(("flags", "Features", "model name"))})
    versions = [metadata.version(name) for name in ("jax", "jaxlib", "equinox")]
    flags = sorted(item for item in os.environ.items() if item[0].startswith(("XLA_", "JAX_")))
    device = jax.local_devices()[0].device_kind
    return repr(
        (code.hexdigest(), versions, sys.version, platform.machine(), processor, flags, device)
    )
