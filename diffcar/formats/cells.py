"""CSV as people and spreadsheets save it: any usual delimiter, with titles, comments and notes."""

import csv
import re
from collections.abc import Iterator, Sequence

from diffcar.base.errors import InputError

NOTES = re.compile(r"(note|comment|remark)s?")
_HEADER_WITHIN_LINES = 50
# Such as #N/A and #DIV/0!, which start like a comment.
_SPREADSHEET_ERROR = re.compile(r"#[A-Z][A-Z/0]+[!?]?|#{3,}")


def headers(lines: Sequence[str]) -> Iterator[tuple[int, str, list[str]]]:
    """Each line that may be the header, since titles may come first: index, delimiter, cells."""
    for index, line in enumerate(lines[:_HEADER_WITHIN_LINES]):
        delimiter = max(",;\t|", key=line.count)
        if not line.lstrip().startswith("#"):
            yield index, delimiter, cells_of(line, delimiter)


def cells_of(line: str, delimiter: str) -> list[str]:
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:
        raise InputError("this is not CSV. Save it as comma-separated text.") from None
    return [cell.strip() for cell in cells]


def is_comment(cells: Sequence[str]) -> bool:
    broken = _SPREADSHEET_ERROR.fullmatch(cells[0]) and any(cells[1:])
    return cells[0].startswith("#") and not broken


def by_column(header: Sequence[str], cells: Sequence[str]) -> dict[str, str]:
    if any(cells[len(header) :]) or any(c for h, c in zip(header, cells, strict=False) if not h):
        raise InputError("a value has no column name. Remove it, and write decimals with a point.")
    return dict(zip(header, cells, strict=False))


def number_in(cell: str) -> float | str:
    """The cell's number, which may have a decimal comma, or else its text."""
    try:
        return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return cell
