"""A file's bytes as text."""

import functools
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import TextIO

import bytesense

from diffcar.base.errors import InputError

# With more to choose from, a lone ° or ü among numbers is taken for a letter of another script.
_ENCODINGS = ["utf_8", "utf_8_sig", "utf_16", "utf_16_le", "cp1252", "cp1251"]
_FENCED = re.compile(r"\A(\s*)```\w*(.*[\r\n])```\s*\Z", re.S)
NOT_TEXT = "is not a text file. Save it as UTF-8 text."

Opener = Callable[[], TextIO]


def read_text(path: Path, limit_mb: float) -> str:
    """The text of a file as editors and spreadsheets save it, with plain line ends and spaces."""
    text = read_verbatim(path, limit_mb)
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\N{NO-BREAK SPACE}", " ")


def read_verbatim(path: Path, limit_mb: float) -> str:
    """Less only the fence around text that was copied from a page."""
    limit = int(limit_mb * 1e6)
    content = _content(path, limit + 1)
    if len(content) > limit:
        raise InputError(f"is over the limit of {limit_mb:g} MB. Check that it is the right file.")
    return _FENCED.sub(r"\1\2", content.decode(_encoding(content)))


def opener(path: Path) -> Opener:
    """To read a file a line at a time, as often as needed, without keeping it."""
    if os.path.exists(path) and not os.path.isfile(path):
        raise InputError("is not an ordinary file. Name a file to read.")
    return functools.partial(open, path, encoding=_encoding(_content(path)))


def _content(path: Path, most_bytes: int = -1) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(most_bytes)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}. Check the path.") from None


def _encoding(content: bytes) -> str:
    if encoding := bytesense.from_bytes(content, cp_isolation=_ENCODINGS).encoding:
        return encoding
    raise InputError(NOT_TEXT)
