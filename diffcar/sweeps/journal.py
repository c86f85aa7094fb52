"""The results of a sweep so far, in an SQLite database that lies beside its output.

Each chunk is one transaction, so a kill or a power cut loses only the chunk under way. SQLite's
lock keeps a second sweep out, and the system drops it with the process, however that ends.
"""

import contextlib
import os
import sqlite3
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from diffcar.base.errors import InputError
from diffcar.io.toml import FORMAT
from diffcar.sweeps.fingerprint import Fingerprint, differences

_APPLICATION_ID = b"dfcr"
_SCHEMA = (
    f"PRAGMA user_version = {FORMAT}",
    f"PRAGMA application_id = {int.from_bytes(_APPLICATION_ID)}",
    "CREATE TABLE IF NOT EXISTS fingerprint (part TEXT, digest TEXT)",
    "CREATE TABLE IF NOT EXISTS results (variant INTEGER PRIMARY KEY, result BLOB, crc INTEGER)",
)
# How a journal starts that was written before they were databases.
_JSON_JOURNAL = b'{"diffcar": "sweep progress"'
_DIFFERS = "is from a sweep that differs in: "
_READ_AT_ONCE = 8192
# Long enough that, of two sweeps which start together, one goes on.
_LOCK_WAIT_S = 0.2
BUSY = "another sweep is writing {}. Let it end, or choose another --out."
# This process must not open these again: closing any handle of a file would drop its lock.
OPEN: set[Path] = set()


class Journal:
    """It holds the results of the first `done` variants. With no path, it is in memory."""

    def __init__(self, path: Path | None, fingerprint: Fingerprint, replace: bool) -> None:
        # Absolute, because SQLite may take a name that starts with file: for a URI.
        where = path.absolute() if path else ":memory:"
        self._db = db = sqlite3.connect(where, timeout=_LOCK_WAIT_S)
        try:
            db.execute("BEGIN EXCLUSIVE")
            db.execute("PRAGMA locking_mode = EXCLUSIVE")
            for statement in _SCHEMA:
                db.execute(statement)
            stored = dict(db.execute("SELECT part, digest FROM fingerprint"))
            self.done = sum(len(results) for _, results in self.stretches())
            if self.done and (differing := differences(fingerprint, stored)):
                _refuse_unless(replace, path, _DIFFERS + differing)
                self.done = 0
            db.execute("DELETE FROM results WHERE variant >= ?", [self.done])
            db.execute("DELETE FROM fingerprint")
            db.executemany("INSERT INTO fingerprint VALUES (?, ?)", fingerprint.items())
            db.commit()
        except BaseException:
            self.close()
            raise

    def append(self, results: np.ndarray) -> None:
        blobs = enumerate((row.tobytes() for row in results.astype("<f8")), self.done)
        rows = ((variant, blob, zlib.crc32(blob, variant)) for variant, blob in blobs)
        with self._db:
            self._db.executemany("INSERT INTO results VALUES (?, ?, ?)", rows)
        self.done += len(results)

    def stretches(self) -> Iterator[tuple[int, np.ndarray]]:
        """The results up to the first damaged one, each stretch after the index of its first."""
        start, count = 0, _READ_AT_ONCE
        while count == _READ_AT_ONCE:
            query = "SELECT result, crc FROM results WHERE variant >= ? ORDER BY variant LIMIT ?"
            rows, good = self._db.execute(query, [start, count]).fetchall(), []
            for variant, (blob, crc) in enumerate(rows, start):
                # SQLite notices damage to its own structure, but not to a value.
                if not isinstance(blob, bytes) or crc != zlib.crc32(blob, variant):
                    break
                good.append(blob)
            if count := len(good):
                yield start, np.frombuffer(b"".join(good), "<f8").reshape(count, -1)
            start += count

    def close(self) -> None:
        self._db.close()


def journal_path(out: Path) -> Path:
    # Beside the real file, so that a link to it is no way round the lock.
    out = out.resolve() if out.is_symlink() else out
    return out.with_name(f"{out.name}.progress")


@contextlib.contextmanager
def open_journal(out: Path | None, fingerprint: Fingerprint, replace: bool) -> Iterator[Journal]:
    """Locked while the context lasts. The file goes if that ends well, or if it holds no row."""
    if out is None:
        with contextlib.closing(Journal(None, fingerprint, replace)) as journal:
            yield journal
        return
    path = journal_path(out)
    try:
        with contextlib.closing(_resume(path, fingerprint, replace)) as journal:
            OPEN.add(held := path.resolve())
            try:
                yield journal
                journal.done = 0
            finally:
                OPEN.discard(held)
                if not journal.done:
                    if sys.platform == "win32":  # It cannot remove an open file.
                        journal.close()
                    path.unlink(missing_ok=True)
    except (OSError, sqlite3.Error) as error:
        # The second is a file that its last holder removed after it was opened here.
        if getattr(error, "sqlite_errorname", "") in ("SQLITE_BUSY", "SQLITE_READONLY_DBMOVED"):
            raise InputError(BUSY.format(out)) from None
        why = getattr(error, "strerror", error)
        raise InputError(
            f"{path}: cannot be written: {why}. Mend that, and run the sweep again."
        ) from None


def _resume(path: Path, fingerprint: Fingerprint, replace: bool) -> Journal:
    # SQLite may write to any file that it opens, so the header is checked without it.
    with path.open("a+b") as file:
        file.seek(0)
        head = file.read(72)
    is_json = head.startswith(_JSON_JOURNAL)
    is_own = head.startswith(b"SQLite format 3\0") and head[68:] == _APPLICATION_ID
    if head and not (is_own or is_json):
        raise InputError(f"{path} is not a sweep's progress. Move it away.")
    if is_own and (stated := int.from_bytes(head[60:64])) != FORMAT:
        why = f"has format = {stated}, and this diffcar reads format {FORMAT}"
        _refuse_unless(replace, path, why)
        os.truncate(path, 0)
    try:
        return Journal(path, fingerprint, replace)
    except sqlite3.OperationalError:
        raise
    except sqlite3.DatabaseError:
        _refuse_unless(replace, path, _DIFFERS + "diffcar version" if is_json else "is damaged")
    os.truncate(path, 0)
    return Journal(path, fingerprint, replace)


def _refuse_unless(replace: bool, path: Path | None, why: str) -> None:
    if not replace:
        other = "Choose" if why == "is damaged" else "Finish that sweep, choose"
        raise InputError(f"{path} {why}. {other} another --out, or add --replace to drop its rows.")
