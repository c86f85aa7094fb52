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
import tempfile
from pathlib import Path
from typing import Any, TypeVar

import equinox
import jax
import jaxlib
import platformdirs

from diffcar.compiler.llvm import machine

MAX_BYTES = 256 * 2**20
_DIGEST_BYTES = 32
_COMPILER = ("base", "compiler", "runtime")
_SIMULATION = ("car", "world", "physics", "playback", "battery", "doctor", "identification")
_COMPILED = (*_COMPILER, *_SIMULATION)

Compiled = TypeVar("Compiled")
_folder: Path | None = None
_secret = b""


def use_cache(folder: str | os.PathLike[str] | None = None) -> None:
    """Keep compiled programs on disk from now on. By default, where the commands keep theirs."""
    use_folder(default_folder() if folder is None else Path(folder).expanduser())


def default_folder() -> Path:
    return Path(os.environ.get("DIFFCAR_CACHE_DIR") or _users_folder())


def _users_folder() -> Path:
    return platformdirs.user_cache_path("diffcar", appauthor=False, opinion=False)


def use_folder(folder: Path | None) -> None:
    global _folder, _secret
    _folder = None
    if folder is None:
        return
    with contextlib.suppress(OSError):
        programs = folder / "programs"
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


def _users_secret() -> bytes:
    """A folder's mode says nothing on Windows. So entries are signed, with a key in the profile."""
    path = _users_folder() / "key"
    if not path.is_file() or path.stat().st_size != _DIGEST_BYTES:
        path.parent.mkdir(parents=True, exist_ok=True)
        _write(path, os.urandom(_DIGEST_BYTES))
    return path.read_bytes()


def recall(question: str) -> tuple[str, Path | None]:
    """The answer that holds for this machine and compiler, if there is one, and its file.

    It is plain text, so it is safe to read while the cache is off.
    """
    with contextlib.suppress(OSError, UnicodeError):
        path = _note(_folder.parent if _folder else default_folder(), question)
        return path.read_text("utf-8"), path
    return "", None


def remember(question: str, answer: str) -> None:
    if _folder is not None:
        with contextlib.suppress(OSError):
            (path := _note(_folder.parent, question)).parent.mkdir(exist_ok=True)
            _write(path, answer.encode(errors="replace"))


def _note(folder: Path, question: str) -> Path:
    key = hashlib.sha256(_environment(_COMPILER).encode()).hexdigest()
    return folder / "checks" / f"{question}-{key[:16]}.txt"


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
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as partial:
        partial.write(content)
    try:
        os.replace(partial.name, path)
    except OSError:  # On Windows, another process may be reading it.
        os.unlink(partial.name)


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
    return folder / hashlib.sha256((_environment(_COMPILED) + signature).encode()).hexdigest()


@functools.cache
def _environment(layers: tuple[str, ...]) -> str:
    """Everything but the arguments that decides what a program compiles to."""
    code = hashlib.sha256()
    for layer in layers:
        for source in sorted((Path(__file__).parents[1] / layer).rglob("*.py")):
            code.update(source.read_bytes())
    versions = [package.__version__ for package in (jax, jaxlib, equinox)]
    try:
        hardware = machine.version(), machine.processor()
    except Exception:  # XLA still compiles without LLVM, for this very machine.
        hardware = platform.node(), platform.machine()
    flags = sorted(item for item in os.environ.items() if item[0].startswith(("XLA_", "JAX_")))
    devices = [(device.id, device.device_kind) for device in jax.local_devices()]
    return repr((code.hexdigest(), versions, sys.version, sys.platform, hardware, flags, devices))
