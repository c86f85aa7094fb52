"""The working state on disk, so that no way of stopping loses it.

Each run of the page has a folder: `work.json`, and a file for each recording.
"""

import contextlib
import dataclasses
import functools
import hashlib
import json
import os
import shutil
import threading
import uuid
import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs

from diffcar.base.errors import InputError, InputWarning
from diffcar.car import DIALS, Dials, check_order
from diffcar.car.build import completed
from diffcar.io import Destination, bundled, bundled_name
from diffcar.io.files import reference
from diffcar.live.driving.recordings import RecordedDrive
from diffcar.live.tuning.design import STEPS_KEPT, BandEdits, Design, limits_of
from diffcar.tuning import Band

FORMAT = 1
_WORK, _DRIVES = "work.json", "drive-*.json"
_FAULTS = (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError, InputError)


@dataclasses.dataclass(frozen=True)
class FileRecord:
    """A file that the page read or wrote, and whether that was the work as it stands."""

    path: str
    digest: str
    current: bool

    @property
    def own_path(self) -> Path | None:
        """None for a bundled file."""
        return None if self.path.startswith("bundled:") else Path(self.path)

    @functools.cached_property
    def is_intact(self) -> bool:
        return not self.own_path or digest_of(self.own_path) == self.digest


@dataclasses.dataclass(frozen=True, kw_only=True)
class Work:
    """Files are named by `name_of`."""

    car: str  # that was opened
    origin: Mapping[str, str]  # the digests of the opened car and bands, the latter with its --set
    files: Mapping[str, FileRecord]  # by kind
    bands: BandEdits  # what the steps' bands replace: the file may have changed by the next run
    read: Design  # what the opened files held
    written: Design  # what the `files` hold
    steps: Sequence[Design]
    at: int  # the step on screen, with Undo before it and Redo after
    other: Dials | None  # a copy of B that became A
    unlocked: frozenset[str]
    usual: frozenset[str]  # what was unlocked as it opened
    drives: Sequence[RecordedDrive]
    saved_drive: str  # the name of the one in the replay's file

    @property
    def now(self) -> Design:
        return self.steps[self.at]

    @property
    def is_saved(self) -> bool:
        """Its car and its bands."""
        bands = self.files.get("bands")
        has_bands = bands.current if bands else not any(self.now.bands.values())
        return self.files["car"].current and has_bands

    @property
    def is_in_files(self) -> bool:
        """It was saved, and nothing has changed those files since."""
        files = [file for kind, file in self.files.items() if kind != "replay"]
        return self.is_saved and all(file.is_intact for file in files)

    def was_in(self, kind: str, path: Path | None) -> bool:
        return bool(path and kind in self.files and self.files[kind].path == name_of(path))


@dataclasses.dataclass(frozen=True)
class Draft:
    folder: Path
    changed_s: float
    work: Work

    def drive_files(self) -> list[Path]:
        return list(self.folder.glob(_DRIVES))


def drafts_folder() -> Path:
    """Apart from the cache, which may be deleted at any time."""
    own = platformdirs.user_state_path("diffcar", appauthor=False) / "drafts"
    return Path(os.environ.get("DIFFCAR_DRAFTS_DIR") or own)


def name_of(path: Path) -> str:
    """The same from any folder, and for any installation."""
    name = bundled_name(path, "cars") or bundled_name(path, "bands")
    return f"bundled:{name}" if name else str(path.resolve())


def drafts_for(car: Path, out: Path | None) -> list[Draft]:
    """Those on this car, oldest first, but for any that are wholly saved under another name."""
    source, names, found = name_of(car), {name_of(path) for path in (car, out) if path}, []
    for path in drafts_folder().glob(f"*/{_WORK}"):
        with _skipped(path):
            table = _read(path)
            if source in (table["car"], last := table["files"]["car"]["path"]):
                work = _work(path, table)
                is_whole = work.is_in_files and all(x.name == work.saved_drive for x in work.drives)
                if last in names or not is_whole:
                    found.append(Draft(path.parent, path.stat().st_mtime, work))
    return sorted(found, key=lambda draft: draft.changed_s)


def last_on(drafts: Sequence[Draft], car: Path) -> Draft | None:
    """The newest whose car was last in this file. A bundled car always starts afresh."""
    name = None if bundled_name(car, "cars") else name_of(car)
    return next((draft for draft in reversed(drafts) if draft.work.files["car"].path == name), None)


def digest_of(path: Path) -> str:
    """Empty for a file that is missing or empty."""
    try:
        content = path.read_bytes()
    except OSError:
        return ""
    return hashlib.sha256(content).hexdigest() if content else ""


class DraftWriter:
    """This run's folder. It writes only what has changed."""

    def __init__(self, base: Dials) -> None:
        self._folder, self._base = drafts_folder() / uuid.uuid4().hex, _dials_json(base)
        self._written: dict[str, object] = {}
        self._lock, self._closed = threading.Lock(), False
        self._step_json = functools.lru_cache(4 * STEPS_KEPT)(self._step)

    def keep(self, work: Work | None, obsolete: Collection[Path], *, last: bool = False) -> None:
        """The `obsolete` files and folders go, but only once this one holds what they did."""
        with self._lock:
            if self._closed:
                return
            self._closed = last
            if work:
                self._write(work)
            for path in (*obsolete, *[self._folder] * (not work)):
                with contextlib.suppress(OSError):
                    shutil.rmtree(path) if path.is_dir() else path.unlink()

    def _write(self, work: Work) -> None:
        # Another run for the same car may have taken it over.
        if not os.path.exists(self._folder / _WORK):
            self._written = {}
            try:
                self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            except OSError as error:
                raise InputError(f"{self._folder.parent}: {error.strerror}.") from None
        wanted = {f"drive-{drive.name}.json": drive for drive in work.drives}
        for name, content in {**wanted, _WORK: self._json(work)}.items():
            if self._written.get(name) != content:
                table = _drive_json(content) if isinstance(content, RecordedDrive) else content
                text = json.dumps({"format": FORMAT, **table})
                Destination(self._folder / name, replace=True).write(text)
                self._written[name] = content
        for name in self._written.keys() - wanted.keys() - {_WORK}:
            with contextlib.suppress(OSError):
                (self._folder / name).unlink(missing_ok=True)
                del self._written[name]

    def _json(self, work: Work) -> dict[str, Any]:
        return {
            "car": work.car,
            "origin": work.origin,
            "files": {kind: dataclasses.asdict(file) for kind, file in work.files.items()},
            "dials": self._base,
            "bands": _bands_json(work.bands),
            "read": self._step(work.read),
            "written": self._step(work.written),
            "steps": [self._step_json(step) for step in work.steps],
            "at": work.at,
            "other": work.other and _dials_json(work.other),
            "unlocked": sorted(work.unlocked),
            "usual": sorted(work.usual),
            "saved_take": work.saved_drive,
        }

    def _step(self, step: Design) -> dict[str, Any]:
        dials = {k: x for k, x in _dials_json(step.dials).items() if x != self._base[k]}
        return {"dials": dials, "bands": _bands_json(step.bands)}


def _dials_json(dials: Dials) -> dict[str, Any]:
    return {name: value.tolist() for name, value in dials.items()}


def _bands_json(bands: BandEdits) -> dict[str, Any]:
    return {metric: limits_of(band) for metric, band in bands.items()}


def _drive_json(drive: RecordedDrive) -> dict[str, Any]:
    plain = {"dials": _dials_json(drive.dials), "motion": drive.motion.tolist()}
    return vars(drive) | plain | {"track": reference(drive.track, "tracks", None)}


@contextlib.contextmanager
def _skipped(path: Path) -> Iterator[None]:
    """A file that cannot be read stays where it is, and stops nothing."""
    try:
        yield
    except _FAULTS:
        text = f"{path} is damaged, or from a newer diffcar, so the work in it is not offered."
        warnings.warn(f"{text} Update diffcar, or delete it.", InputWarning, stacklevel=3)


def _read(path: Path) -> dict[str, Any]:
    table = json.loads(path.read_bytes())
    if table.pop("format") != FORMAT:
        raise ValueError
    return table


def _file_record(path: str, digest: str, current: bool) -> FileRecord:
    return FileRecord(os.fspath(path), digest, bool(current))


def _work(path: Path, table: Mapping[str, Any]) -> Work:
    files = {kind: _file_record(**entry) for kind, entry in table["files"].items()}
    base, bands, drives = _dials(table["dials"]), _bands(table["bands"]), []
    read, written, *steps = (
        Design(_dials(step["dials"], base), bands | _bands(step["bands"]))
        for step in (table["read"], table["written"], *table["steps"])
    )
    for file in path.parent.glob(_DRIVES):
        with _skipped(file):
            drives.append(_drive(_read(file), file.stem.removeprefix("drive-")))
    return Work(
        car=table["car"], origin=dict(table["origin"]), files=files, bands=bands,
        read=read, written=written, steps=steps,
        at=range(len(steps)).index(table["at"]), other=table["other"] and _dials(table["other"]),
        unlocked=frozenset(table["unlocked"]), usual=frozenset(table["usual"]),
        drives=drives, saved_drive=table["saved_take"],
    )  # fmt: skip


def _dials(table: Mapping[str, Any], base: Dials | None = None) -> Dials:
    given = {name: DIALS[name].parse(name, value) for name, value in table.items()}
    check_order(dials := {**(base or completed(table.items())), **given})
    return dials


def _bands(table: Mapping[str, Any]) -> dict[str, Band | None]:
    return {k: ends and Band(metric=k, min=ends[0], max=ends[1]) for k, ends in table.items()}


def _drive(table: Mapping[str, Any], name: str) -> RecordedDrive:
    times_s = [float(time) for time in table["times_s"]]
    return RecordedDrive(
        name=name, began_s=float(table["began_s"]), dials=_dials(table["dials"]),
        track=bundled("tracks").get(table["track"], Path(table["track"])),
        world=dict(table["world"]), script=str(table["script"]), times_s=times_s,
        motion=np.array(table["motion"], float).reshape(len(times_s), -1),
    )  # fmt: skip
