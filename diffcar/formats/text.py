"""A file's bytes as text."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

import bytesense

from diffcar.base.errors import InputError

# With more to choose from, a lone ° or ü among numbers is taken for a letter of another script.
_ENCODINGS = ["utf_8", "utf_8_sig", "utf_16", "utf_16_le", "cp1252", "cp1251"]
_FENCED = re.compile(r"\A(\s*)```\w*(.*[\r\n])```\s*\Z", re.S)


def read_text(path: Path, limit_mb: float) -> str:
    """The text of a file as editors and spreadsheets save it, with plain line ends and spaces."""
    text = read_verbatim(path, limit_mb)
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\N{NO-BREAK SPACE}", " ")


def read_verbatim(path: Path, limit_mb: float) -> str:
    """Less only the fence around text that was copied from a page."""
    limit = int(limit_mb * 1e6)
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}. Check the path.") from None
    if len(content) > limit:
        raise InputError(f"is over the limit of {limit_mb:g} MB. Check that it is the right file.")
    return _FENCED.sub(r"\1\2", content.decode(_encoding(content)))


@contextlib.contextmanager
def reading(path: Path) -> Iterator[TextIO]:
    """The same as `read_text`, a line at a time, for a file too large to hold."""
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            raise InputError("is not an ordinary file. Name a file to read.")
        with path.open(encoding=_encoding(path.read_bytes())) as text:
            yield text
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}. Check the path.") from None


def _encoding(content: bytes) -> str:
    if encoding := bytesense.from_bytes(content, cp_isolation=_ENCODINGS).encoding:
        return encoding
    raise InputError("is not a text file. Save it as UTF-8 text.")
