"""Compiled programs on disk, so that a later process neither traces nor compiles them.

Off until `use_cache` turns it on. An entry is a pickle of machine code, so it must be the
user's own. Whatever is wrong with the folder or an entry, the only cost is a fresh compile.
"""

import contextlib
import functools
import hashlib
import hmac
import logging
import os
import pickle
import platform
import sys
from pathlib import Path
from typing import Any, TypeVar

import equinox
import jax
import jaxlib
import llvmlite
import platformdirs

from diffcar.compiler.llvm import machine
from diffcar.io.outputs import replacing

MAX_BYTES = 256 * 2**20
_DIGEST_BYTES = 32
_PLACES = platformdirs.PlatformDirs("diffcar", appauthor=False, opinion=False)
# The folders whose source is part of the key: of the self-test's answer, and of a program.
_COMPILER = ("base", "compiler", "runtime")
_SIMULATION = (
    "car",
    "world",
    "physics",
    "playback",
    "racing",
    "playtesting",
    "battery",
    "doctor",
    "identification",
)

Compiled = TypeVar("Compiled")
_folder: Path | None = None
_secret = b""


def use_cache(folder: str | os.PathLike[str] | None = None) -> None:
    """Keep compiled programs on disk from now on, so that the next Python process starts quickly.

    The commands do this by themselves. The library writes nothing to disk until this is called, so
    call it at the top of a script or a notebook. The folder is kept under 256 MB, and is safe to
    delete.

    Args:
        folder: Where to keep them. By default it is the folder of the commands:
            `DIFFCAR_CACHE_DIR`, or else the user's cache folder. A folder that other users can
            write to is not used.
    """
    global _folder, _secret
    _folder = None
    programs = (_default_folder() if folder is None else Path(folder).expanduser()) / "programs"
    with contextlib.suppress(OSError):
        programs.mkdir(mode=0o700, parents=True, exist_ok=True)
        if sys.platform == "win32":
            _secret = _users_secret()
        elif (info := programs.stat()).st_uid != os.getuid() or info.st_mode & 0o022:
            logging.getLogger("diffcar").warning(
                "Other users can write to %s, so it is not used, and each run compiles. "
                "Set DIFFCAR_CACHE_DIR to a folder of your own.", programs,
            )  # fmt: skip
            return
        _folder = programs


def _default_folder() -> Path:
    return Path(os.environ.get("DIFFCAR_CACHE_DIR") or _PLACES.user_cache_path)


def _users_secret() -> bytes:
    """A folder's mode says nothing on Windows. So entries are signed, with a key in the profile."""
    path = _PLACES.user_cache_path / "key"
    if not path.is_file() or path.stat().st_size != _DIGEST_BYTES:
        path.parent.mkdir(parents=True, exist_ok=True)
        _write(path, os.urandom(_DIGEST_BYTES))
    return path.read_bytes()


def load_self_test() -> tuple[str, Path | None]:
    """The self-test's answer for this machine and these versions, if there is one, and its file.

    It is plain text, so it is safe to read while the cache is off.
    """
    with contextlib.suppress(OSError, UnicodeError):
        return (path := _self_test_path()).read_text("utf-8"), path
    return "", None


def store_self_test(answer: str) -> None:
    if _folder is not None:
        with contextlib.suppress(OSError):
            (path := _self_test_path()).parent.mkdir(exist_ok=True)
            _write(path, answer.encode(errors="replace"))


def _self_test_path() -> Path:
    key = hashlib.sha256(_environment(_COMPILER).encode()).hexdigest()
    return (_folder.parent if _folder else _default_folder()) / "checks" / f"kernels-{key[:16]}.txt"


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
            _write(path, _digest(path, body) + body)
        with contextlib.suppress(OSError):
            _trim(_folder)
    return compiled


def _write(path: Path, content: bytes) -> None:
    with replacing(path) as partial:
        partial.touch(0o600)
        partial.write_bytes(content)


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
    return hmac.digest(_secret, path.name.encode() + body, "sha256")


def _path(folder: Path, signature: str) -> Path:
    key = _environment(_COMPILER + _SIMULATION) + signature
    return folder / hashlib.sha256(key.encode()).hexdigest()


@functools.cache
def _environment(layers: tuple[str, ...]) -> str:
    """Everything but the arguments that decides what a program compiles to."""
    code = hashlib.sha256()
    for layer in layers:
        for source in sorted((Path(__file__).parents[1] / layer).rglob("*.py")):
            code.update(source.read_bytes())
    versions = [package.__version__ for package in (jax, jaxlib, equinox, llvmlite)]
    try:
        hardware = machine.processor()
    except Exception:  # XLA still compiles without LLVM, for this very machine.
        hardware = platform.node(), platform.machine()
    flags = sorted(item for item in os.environ.items() if item[0].startswith(("XLA_", "JAX_")))
    devices = [(device.id, device.device_kind) for device in jax.local_devices()]
    return repr((code.hexdigest(), versions, sys.version, sys.platform, hardware, flags, devices))
