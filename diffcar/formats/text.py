"""A file's bytes as text."""

import codecs
import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from diffcar.base.errors import InputError

_SNIFFED_BYTES = 2**16
_MARKS = (
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def read_text(path: Path, limit_mb: float) -> str:
    """The text of a file as editors and spreadsheets save it, with plain line ends and spaces."""
    text = read_verbatim(path, limit_mb)
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\N{NO-BREAK SPACE}", " ")


def read_verbatim(path: Path, limit_mb: float) -> str:
    limit = int(limit_mb * 1e6)
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}. Check the path.") from None
    if len(content) > limit:
        raise InputError(f"is over the limit of {limit_mb:g} MB. Check that it is the right file.")
    return content.decode(_encoding(content), errors="replace")


@contextlib.contextmanager
def reading(path: Path) -> Iterator[TextIO]:
    """The same as `read_text`, a line at a time, for a file too large to hold."""
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            raise InputError("is not an ordinary file. Name a file to read.")
        with path.open("rb") as file:
            encoding = _encoding(file.read(_SNIFFED_BYTES))
        with path.open(encoding=encoding, errors="replace") as text:
            yield text
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}. Check the path.") from None


def _encoding(start: bytes) -> str:
    encoding = next((name for mark, name in _MARKS if start.startswith(mark)), "utf-8")
    try:
        text = codecs.getincrementaldecoder(encoding)().decode(start)
    except UnicodeDecodeError:
        encoding, text = "cp1252", start.decode("cp1252", errors="replace")
    if "\0" in text:
        raise InputError("is not a text file. Save it as UTF-8 text.")
    return encoding
