"""The number in a cell, however a logger or a spreadsheet wrote it."""

import contextlib
import datetime
import math
import re
import unicodedata
from collections.abc import Iterable, Mapping

from diffcar.base.errors import InputError

_BLANK = re.compile(r"|[-–—?]+|[-+]?(nan|inf(inity)?)|n/?a|null|none|nil|missing|#.*", re.I)
_NUMBER = re.compile(r"[-+]?([\d.,]*\d[.,]?)(e[-+]?\d+)?", re.I)
_WITH_UNIT = re.compile(r"([-+\N{MINUS SIGN}]?[\d.,]*\d)\s*([^\d\s.,:+-].*)")
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):(\d\d(?:[.,]\d+)?)")
_GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+") for mark in ".,"}
_SPACED = re.compile(r"(?<=\d)[\s'’](?=\d{3}(?!\d))")
_OTHER = {".": ",", ",": "."}
_SWITCH = {"true": 1.0, "false": 0.0, "on": 1.0, "off": 0.0, "yes": 1.0, "no": 0.0}


def _plain(cell: str) -> str:
    text = unicodedata.normalize("NFKC", cell).strip().removeprefix("'")
    return _SPACED.sub("", text.replace("\N{MINUS SIGN}", "-"))


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(_plain(cell)) or _CLOCK.fullmatch(cell.strip()))


def unit_in(cell: str) -> str:
    """Of a cell such as "20%"."""
    found = _WITH_UNIT.fullmatch(cell.strip())
    return found[2] if found and not is_number(cell) else ""


def decimal_marks(cells: Iterable[str]) -> str:
    """Those of "." and "," that some cell can only mean as its decimal mark."""
    marks = set()
    for text in (_plain(cell.removesuffix(unit_in(cell))) for cell in cells):
        last = max(".,", key=text.rfind)
        if _NUMBER.fullmatch(text) and text.count(last) == 1 and not _GROUPED[last].fullmatch(text):
            marks.add(last)
    return "".join(sorted(marks))


def value_in(cell: str, marks: str, words: Mapping[str, float]) -> float:
    """NaN for a blank. A time of day or a date is in seconds."""
    text = _plain(cell)
    if _NUMBER.fullmatch(text):
        pointed = _with_point(text, marks)
        with contextlib.suppress(ValueError):
            return float(pointed)
    if (word := text.lower()) in words or word in _SWITCH:
        return {**_SWITCH, **words}[word]
    if _BLANK.fullmatch(text):
        return math.nan
    if clock := _CLOCK.fullmatch(text):
        return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3].replace(",", "."))
    with contextlib.suppress(ValueError):
        moment = datetime.datetime.fromisoformat(text)
        return moment.replace(tzinfo=moment.tzinfo or datetime.UTC).timestamp()
    raise InputError(f"is {cell[:40]!r}. Write a number, or leave it blank.")


def _with_point(text: str, marks: str) -> str:
    last = max(".,", key=text.rfind)
    if _GROUPED[last].fullmatch(text):
        if marks == _OTHER[last] or text.count(last) > 1:
            return text.replace(last, "")
        if last == "," and marks != ",":
            whole = text.replace(",", "")
            raise InputError(
                f"is {text}, which may be thousands or a decimal. "
                f"Write {whole} or {text.replace(',', '.')}."
            )
    whole, _, rest = text.rpartition(last) if last in text else (text, "", "")
    if _GROUPED[_OTHER[last]].fullmatch(whole):
        whole = whole.replace(_OTHER[last], "")
    return f"{whole}.{rest}" if last in text else text
