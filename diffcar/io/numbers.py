"""The number in a cell or a figure, however a person, a logger or a spreadsheet wrote it."""

import contextlib
import datetime
import math
import re
import unicodedata
from collections.abc import Iterable, Mapping

from diffcar.base.dial import Dial
from diffcar.base.errors import InputError

Span = tuple[float, float]
ANY: Span = (-math.inf, math.inf)

_BLANK = re.compile(r"|[-–—?]+|-?nan\(ind\)|n/?a|null|none|nil|missing|#.*", re.I)
_NUMBER = re.compile(r"[-+]?([\d.,]*\d[.,]?)(e[-+]?\d+)?", re.I)
_WITH_UNIT = re.compile(r"([-+\N{MINUS SIGN}]?[\d.,]*\d)\s*([^\d\s.,:+-].*)")
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):(\d\d(?:[.,]\d+)?)")
_SPACED = re.compile(r"(?<=\d)[\s'’](?=\d{3}(?!\d))")
_OTHER = {".": ",", ",": "."}
# By its decimal mark, a number with its thousands marked.
_GROUPED = {
    mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{other}\d{{3}})+(\{mark}\d*)?")
    for mark, other in _OTHER.items()
}
_SWITCH = {"true": 1.0, "false": 0.0, "on": 1.0, "off": 0.0, "yes": 1.0, "no": 0.0}


def number_in(
    cell: str, marks: str = ".", span: Span = ANY, name: str = "this", *, is_sample: bool = False
) -> float | str:
    """The cell's number, or else its text.

    Only a number like 1,200 or 1.200 has two readings. The decimal `marks` of its file decide,
    and failing those the `span` that its quantity can have. Past that, a point is a decimal point
    in a sample of a drive or a curve, where three decimals are usual.
    """
    if "." in marks and "_" not in cell:
        try:
            return float(cell)
        except ValueError:
            pass
    readings = _readings(text := _plain(cell))
    if len(readings) < 2 or not ("." in text or "," in text):
        return next(iter(readings.values()), cell)
    if len(marks) == 1 or ("." in marks and "." in text):
        return readings["." if "." in marks else ","]
    part, whole = sorted(readings.values(), key=abs)
    possible = [x for x in (part, whole) if span[0] <= x <= span[1]]
    if possible[1:] and not (is_sample and "." in text):
        # A fourth decimal, where three would leave the same doubt.
        decimal = f"{part:g}" + "0" * bool(round(whole) % 10)
        raise InputError(
            f"{name} is {cell}, which may be thousands or a decimal. "
            f"Write {whole:.0f} or {decimal}."
        )
    return possible[0] if possible else part


def dial_in(cell: str, marks: str, spec: Dial, name: str, *, is_sample: bool) -> float | str:
    """As `number_in`, for a cell that may end in its dial's unit."""
    bare = cell.removesuffix(spec.unit)
    number = number_in(bare, marks, spec.valid, name, is_sample=is_sample)
    return cell if isinstance(number, str) else number


def value_in(cell: str, marks: str, span: Span, name: str, words: Mapping[str, float]) -> float:
    """Of a measurement: NaN for a blank, and seconds for a time of day or a date."""
    if not isinstance(number := number_in(cell, marks, span, name, is_sample=True), str):
        return number
    text = _plain(cell)
    if (word := text.lower()) in words or word in _SWITCH:
        return {**_SWITCH, **words}[word]
    if _BLANK.fullmatch(text):
        return math.nan
    if clock := _CLOCK.fullmatch(text):
        return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3].replace(",", "."))
    with contextlib.suppress(ValueError):
        moment = datetime.datetime.fromisoformat(text)
        return moment.replace(tzinfo=moment.tzinfo or datetime.UTC).timestamp()
    raise InputError(f"{name} is {cell[:40]!r}. Write a number, or leave it blank.")


def decimal_marks(cells: Iterable[str]) -> str:
    """Those of "." and "," that some cell can only mean as its decimal mark."""
    marked = (cell for cell in cells if "." in cell or "," in cell)
    found = (_readings(_plain(cell.strip().removesuffix(unit_in(cell)))) for cell in marked)
    return "".join({mark for readings in found if len(readings) == 1 for mark in readings})


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(_plain(cell)) or _CLOCK.fullmatch(cell.strip()))


def unit_in(cell: str) -> str:
    """Of a cell such as "20%"."""
    found = _WITH_UNIT.fullmatch(cell.strip())
    return found[2] if found and not is_number(cell) else ""


def without_note(cell: str) -> str:
    return re.split(r"\s[;#]", cell)[0].strip()


def _plain(cell: str) -> str:
    text = unicodedata.normalize("NFKC", cell).strip().removeprefix("'")
    return _SPACED.sub("", text.replace("\N{MINUS SIGN}", "-"))


def _readings(text: str) -> dict[str, float]:
    """What it means with each decimal mark, where it is then well formed."""
    found = {}
    for mark, other in _OTHER.items():
        digits = text.replace(other, "") if _GROUPED[mark].fullmatch(text) else text
        if other not in digits and "_" not in digits:
            with contextlib.suppress(ValueError):
                found[mark] = float(digits.replace(mark, "."))
    return found
