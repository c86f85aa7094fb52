"""A folder that an engine takes as it is, and how it is written over an earlier one."""

import contextlib
import dataclasses
import hashlib
import html
import json
import os
from collections.abc import Iterator, Mapping
from importlib import resources
from importlib.resources.abc import Traversable
from pathlib import Path

import numpy as np

from diffcar.battery import Maneuver
from diffcar.io import Destination
from diffcar.world import World

# It holds a hash of each file that was written, because a library has no room for a stamp.
MANIFEST = ".diffcar-export"
_FORMAT = 1

Files = Mapping[str, str | bytes]


@dataclasses.dataclass(frozen=True)
class Request:
    dials: Mapping[str, np.ndarray]
    name: str  # of the car's file, without its suffix. It is the user's text.
    world: World
    maneuvers: Mapping[str, Maneuver]  # with the settings that a selftest drives them at
    wheels: int  # the size of the code
    track: str | None = None  # the name of the one that the car has a driver for


@dataclasses.dataclass(frozen=True)
class Package:
    files: Files  # ours: a later export replaces them
    starters: Files  # the user's, as soon as they differ from what was written
    car: str  # where the car's JSON goes
    next_step: str  # a sentence, in which {folder} is the package's
    # Each starter that names the car's file or the driver's: the setting, and its value or "".
    links: Mapping[str, tuple[str, str]] = dataclasses.field(default_factory=dict)


def tree(name: str) -> dict[str, str]:
    """The text of each file under this folder of the templates, by its path from there."""

    def walk(folder: Traversable, prefix: str) -> Iterator[tuple[str, str]]:
        for item in sorted(folder.iterdir(), key=lambda item: item.name):
            if item.is_dir():
                yield from walk(item, f"{prefix}{item.name}/")
            else:
                yield prefix + item.name, item.read_text("utf-8")

    return dict(walk(resources.files("diffcar.export") / "templates" / name, ""))


def planned(
    package: Package, folder: Path, car: Mapping[Destination, str], replace: bool
) -> tuple[dict[Destination, str | bytes], list[Path]]:
    """What to write, with the manifest last, and the user's files that stay as they are."""
    hashes, targets, kept = _read_manifest(folder), {}, []
    others = {**package.files, **package.starters}.items()
    for target, content in (*car.items(), *((Destination(folder / k), x) for k, x in others)):
        # A file that cannot be read may hold anything.
        name = target.path.relative_to(folder).as_posix()
        found = "" if os.path.exists(target.path) else None
        with contextlib.suppress(OSError):
            found = _hash(target.path.read_bytes())
        is_ours = found in (None, hashes.get(name), _hash(content))
        if name in package.starters and not is_ours:
            # A hidden one is the engine's own business.
            kept += [target.path] * (not name.startswith("."))
            continue
        targets[dataclasses.replace(target, replace=replace or is_ours)] = content
        hashes[name] = _hash(content)
    manifest = json.dumps({"format": _FORMAT, "files": hashes}, indent=2, sort_keys=True)
    return targets | {Destination(folder / MANIFEST, replace=True): manifest + "\n"}, kept


def outdated(package: Package, folder: Path, kept: list[Path]) -> Iterator[str]:
    """A line for each kept file that would load another car or driver than this export's."""
    for name, (setting, value) in package.links.items():
        if (path := folder / name) not in kept:
            continue
        with contextlib.suppress(OSError):
            text = path.read_text("utf-8", "replace")
            if value and value not in html.unescape(text):
                yield f"Your {path} does not load this export. Set its {setting} to {value}."
            elif not value and ".driver.json" in text:
                yield f"Your {path} names a driver, but this export has none. Clear its {setting}."


def _read_manifest(folder: Path) -> dict[str, str]:
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
        return dict(json.loads((folder / MANIFEST).read_bytes())["files"])
    return {}


def _hash(content: str | bytes) -> str:
    content = content.encode() if isinstance(content, str) else content
    # Git changes the ends of lines on Windows, which is no edit.
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:16]
