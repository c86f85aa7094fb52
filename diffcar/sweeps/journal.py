"""A sweep's progress: a line of JSON, and then a record for each result, in order.

Records are only ever appended, and each has a checksum that covers its place. So whatever a kill
or a power cut leaves, the records up to the first bad one are good.
"""

import contextlib
import json
import os
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np

from diffcar.base.errors import InputError
from diffcar.io.toml import FORMAT
from diffcar.sweeps.fingerprint import Fingerprint, differences

_OPENING = b'{"diffcar": "sweep progress"'
_LONGEST_HEADER = 4096
_READ_AT_ONCE = 8192


def progress_path(out: Path) -> Path:
    # Beside the real file, so that a link to it is no way round the lock.
    out = out.resolve() if out.is_symlink() else out
    return out.with_name(f"{out.name}.progress")


class Progress:
    def __init__(self, path: Path, file: BinaryIO, width: int) -> None:
        self.path, self._file = path, file
        self._record = np.dtype([("result", "<f8", (width,)), ("check", "<u4")])
        self._first_byte = 0
        self.done = 0

    def append(self, results: np.ndarray) -> None:
        records = np.zeros(len(results), self._record)
        records["result"] = results
        records["check"] = _checks(records, self.done)
        self._file.seek(self._first_byte + self.done * self._record.itemsize)
        self._file.write(records.tobytes())
        self._file.flush()
        os.fsync(self._file.fileno())
        self.done += len(results)

    def stretches(self) -> Iterator[tuple[int, np.ndarray]]:
        """The good results, each stretch after the index of its first."""
        self._file.seek(self._first_byte)
        start, good = 0, _READ_AT_ONCE
        while good == _READ_AT_ONCE:
            content = self._file.read(_READ_AT_ONCE * self._record.itemsize)
            records = np.frombuffer(content, self._record, len(content) // self._record.itemsize)
            good = int(np.argmin([*(records["check"] == _checks(records, start)), False]))
            if good:
                yield start, records["result"][:good].astype(float)
            start += good

    def take_up(self, own: Fingerprint, replace: bool) -> None:
        """Go on from this sweep's last good record, or else start the file afresh."""
        line = self._file.readline(_LONGEST_HEADER)
        if not _OPENING.startswith(line[: len(_OPENING)].rstrip(b"\0")):
            raise InputError(f"{self.path} is not a sweep's progress. Move it away.")
        header = {"diffcar": "sweep progress", "format": FORMAT, "fingerprint": own}
        wanted = f"{json.dumps(header)}\n".encode()
        self._first_byte = len(wanted)
        if line == wanted:
            self.done = sum(len(results) for _, results in self.stretches())
            self._file.truncate(self._first_byte + self.done * self._record.itemsize)
            return
        if self._file.read(1) and not replace:
            raise InputError(
                f"{self.path} {_whose(line, own)}. Finish that sweep, choose another --out, "
                "or add --replace to drop its rows."
            )
        # Emptied first, or a kill could leave the old records below the new header.
        self._file.truncate(0)
        os.fsync(self._file.fileno())
        self._file.seek(0)
        self._file.write(wanted)
        self._file.flush()


@contextlib.contextmanager
def kept_progress(out: Path, own: Fingerprint, width: int, replace: bool) -> Iterator[Progress]:
    """Locked while the context lasts. The file goes if that ends well, or if it holds no row."""
    path = progress_path(out)
    try:
        with _locked(path, out) as file:
            progress = Progress(path, file, width)
            progress.take_up(own, replace)
            try:
                yield progress
                progress.done = 0
            finally:
                if not progress.done:
                    if sys.platform == "win32":  # It cannot remove an open file.
                        file.close()
                    path.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            f"{path}: cannot be written: {error.strerror}. Mend that, and run the sweep again."
        ) from None


@contextlib.contextmanager
def _locked(path: Path, out: Path) -> Iterator[BinaryIO]:
    """The system drops the lock with the process, however that ends."""
    with open(path, "r+b", opener=lambda name, how: os.open(name, how | os.O_CREAT, 0o666)) as file:
        try:
            if sys.platform == "win32":
                import msvcrt

                msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
            else:
                import fcntl

                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # The last holder may have removed the file since it was opened here.
            is_own = os.path.samestat(os.fstat(file.fileno()), path.stat())
        except (BlockingIOError, PermissionError, FileNotFoundError):
            is_own = False
        if not is_own:
            raise InputError(
                f"another sweep is writing {out}. Let it end, or choose another --out."
            )
        yield file


def _checks(records: np.ndarray, start: int) -> list[int]:
    results = np.ascontiguousarray(records["result"])
    return [zlib.crc32(result, index) for index, result in enumerate(results, start)]


def _whose(line: bytes, own: Fingerprint) -> str:
    with contextlib.suppress(ValueError, KeyError, TypeError):
        header = json.loads(line)
        if header["format"] != FORMAT:
            return f"has format = {header['format']}, and this diffcar reads format {FORMAT}"
        if differing := differences(own, header["fingerprint"]):
            return f"is from a sweep that differs in: {differing}"
    return "is damaged"
