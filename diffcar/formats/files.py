"""Finding and writing files, for every format."""

import contextlib
import filecmp
import os
import shutil
import uuid
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal, TextIO

from diffcar.base.errors import InputError, suggest

Source = str | os.PathLike[str]
Folder = Literal["cars", "bands", "fit", "tracks", "replays", "sheets"]

_PACKAGE = Path(__file__).resolve().parents[1]


class InputWarning(UserWarning):
    """Input that can be used, but is probably not what was meant."""


def bundled(folder: Folder) -> dict[str, Path]:
    """The bundled files of one kind, by name: inside an installed package, or in a checkout."""
    installed = _PACKAGE / "bundled" / folder
    place = installed if installed.is_dir() else _PACKAGE.parent / folder
    return {path.stem: path for path in sorted(place.glob("*.toml"))}


def find(
    source: Source, folder: Folder, beside: Path = Path(), others: Mapping[str, Path] | None = None
) -> Path:
    """A file, or else the bundled one of that name, or else one of the `others`."""
    path, names = beside / os.path.expanduser(source), {**(others or {}), **bundled(folder)}
    if os.path.exists(path) and not os.path.isdir(path):
        return path
    if os.fspath(source) in names:
        # A fit saves its car under just such a name.
        own, is_car = Path(f"{path}.toml"), folder != "replays" and path.name.endswith("-tuned")
        if is_car and own.is_file() and not same_file(own, names[own.stem]):
            message = f"{source} is the bundled car. For the file of that name, write {own.name}."
            warnings.warn(message, InputWarning, stacklevel=2)
        return names[os.fspath(source)]
    if os.path.isdir(path):
        raise InputError(f"{path}: this is a folder. Name a file, or one of: {', '.join(names)}.")
    nearby = [f"{source}.toml"] if os.path.isfile(f"{path}.toml") else []
    fix = suggest(os.fspath(source), nearby or names)
    raise InputError(f"{path}: no such file, and no bundled one has that name. {fix}")


def check_writable(path: Path) -> None:
    if os.path.isdir(path) or not path.name:
        raise InputError(f"{path}: this is a folder. Name a file to write.")
    if os.path.exists(path) and not os.path.isfile(path):
        raise InputError(f"{path}: this is not an ordinary file. Name a file to write.")
    if not os.path.isdir(path.parent):
        raise InputError(f"{path}: the folder {path.parent} does not exist. Create it first.")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"{path}: the folder cannot be written to. Choose another.")


def in_the_way(path: Path) -> InputError:
    return InputError(f"{path} exists already. Choose another name, or add --replace.")


def same_file(one: Path, other: Path) -> bool:
    return os.path.exists(one) and os.path.exists(other) and one.samefile(other)


@contextlib.contextmanager
def writing(path: Path, *, tag: str = "", replace: bool = True) -> Iterator[TextIO]:
    """A file that takes the place of `path` only once it is whole.

    A writer with a `tag` of its own clears away what it left when it was killed.
    """
    check_writable(path)
    target = path.resolve()
    partial = target.with_name(f".{tag or uuid.uuid4().hex}.partial")
    try:
        partial.unlink(missing_ok=True)
        with partial.open("x", encoding="utf-8", newline="") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            if not (replace or filecmp.cmp(target, partial, shallow=False)):
                raise in_the_way(path)
            shutil.copymode(target, partial)
        partial.replace(target)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}. Choose another.") from None
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()
