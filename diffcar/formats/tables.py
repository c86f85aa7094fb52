"""Tables of numbers as loggers, dynos and spreadsheets save them.

The head of the file gives the layout. The rest is read in chunks, and only the wanted columns kept.
"""

import contextlib
import csv
import dataclasses
import functools
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TextIO

import numpy as np

from diffcar.base.errors import InputError, suggest
from diffcar.formats.cells import cells_of, is_comment
from diffcar.formats.columns import Choice, Column, column_of
from diffcar.formats.numbers import decimal_marks, is_number, unit_in, value_in
from diffcar.formats.text import reading
from diffcar.formats.units import kinds_of

LIMIT_MB = 500
LIMIT_LINES = 3_000_000
LIMIT_LINE_CHARACTERS = 50_000
_HEAD_LINES, _LONGEST_NOTE_LINES = 400, 10
_CHUNK_CELLS = 500_000
# A comma comes last, because it may be the decimal mark. Spaces are the last resort.
_DELIMITERS = "|\t;, "
_REMARK = re.compile(r"\s*(//|;\s*[^\W\d]|--\s)")
_SUMMARY = re.compile(r"(grand |sub)?totals?|sum|average|avg|mean|min|max|end\b.*", re.I)

Row = tuple[int, list[str]]  # with its line's number
Words = Mapping[str, float]


@dataclasses.dataclass(frozen=True)
class Table:
    path: Path
    columns: list[Column]
    delimiter: str
    skipped: int  # lines above the numbers
    headings: frozenset[tuple[str, ...]]  # which come again where files were joined
    head: list[Row]

    def find(self, choice: Choice) -> Column:
        found = [column for column in self.columns if choice.names(column)]
        if not found:
            labels = [column.label for column in self.columns if column.label]
            fix = suggest(choice.column, labels) if labels else "Give its number, as in #2."
            raise InputError(f"{choice.flag}: there is no column {choice.column}. {fix}")
        if len(found) > 1:
            numbers = " or ".join(f"#{column.number}" for column in found)
            raise InputError(f"{choice.flag}: several columns have that name. Write {numbers}.")
        return found[0]

    def read(
        self, columns: Sequence[Column], words: Mapping[Column, Words] | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Rows by columns, with NaN for a blank, and each row's line."""
        values, lines, marks = [np.empty((0, len(columns)))], [np.empty(0, int)], ""
        size = max(_CHUNK_CELLS // len(self.columns), 1)
        with reading(self.path) as file:
            rows = self._data(_rows(_lines(file), self.delimiter, self.skipped))
            while chunk := list(itertools.islice(rows, size)):
                marks = marks or decimal_marks(c for _, row in chunk[:_HEAD_LINES] for c in row)
                parts = [_column(chunk, c, marks, (words or {}).get(c, {})) for c in columns]
                block = np.stack(parts, axis=1)
                block[~np.isfinite(block)] = np.nan
                kept = ~np.isnan(block).all(axis=1)
                values.append(block[kept])
                lines.append(np.array([line for line, _ in chunk])[kept])
        if not sum(map(len, lines)):
            raise InputError("there are no numbers under its header. Check that it is whole.")
        return np.concatenate(values), np.concatenate(lines)

    def _data(self, rows: Iterable[Row]) -> Iterator[Row]:
        width, short = len(self.columns), None
        # Some writers leave out a row's last blanks. From the others, a short row has lost a cell.
        is_even = 10 * sum(len(cells) < width for _, cells in self.head) <= len(self.head)
        for line, cells in rows:
            if not cells[0][:1].isdigit() and self._is_aside(cells):
                continue
            if short:
                raise InputError(
                    f"line {short} has fewer cells than the table's {width}. Add the rest."
                )
            if len(cells) > width and any(c.strip() for c in cells[width:]):
                if not _is_note(cells[width]):
                    raise InputError(
                        f"line {line} has {len(cells)} cells, and the header {width}. "
                        "Name every column, and write decimals with a point."
                    )
            elif len(cells) < width and is_even and self._is_used(self.columns[len(cells)]):
                # If it is the last, the logger was cut off in the middle of it.
                short = line
                continue
            elif len(cells) < width:
                cells += [""] * (width - len(cells))
            yield line, cells

    def _is_used(self, column: Column) -> bool:
        if self.headings - {()}:
            return bool(column.label)
        return any(self.head[0][1][column.number - 1 :])

    def _is_aside(self, row: list[str]) -> bool:
        cells = [cell.strip() for cell in row]
        filled = _filled(cells)
        is_text = len(filled) == 1 and not is_number(filled[0])
        return (
            not filled
            or is_text
            or is_comment(cells)
            or filled in self.headings
            or (bool(_SUMMARY.fullmatch(cells[0].rstrip(":"))) and _is_value(self.head[0][1][0]))
        )


def open_table(path: Path, known: Callable[[Column], bool]) -> Table:
    """The header is the line with the most columns that are `known`."""
    check_size([path])
    with reading(path) as file:
        lines = list(itertools.islice(_lines(file), _HEAD_LINES))
    if not any(line.strip() for line in lines):
        raise InputError("it is empty. Check that it is the right file.")
    delimiter = max(_DELIMITERS, key=functools.partial(_numeric_lines, lines))
    rows = [
        (n, _cells(line, delimiter)) for n, line in enumerate(lines, 1) if not _REMARK.match(line)
    ]
    rows = [(n, cells) for n, cells in rows if any(cells)]

    def merit(row: Row) -> tuple[int, bool, int]:
        named = {column.name for column in _columns(row[1]) if column.name and known(column)}
        return len(named), not is_comment(row[1]), len(_filled(row[1]))

    last = max((n for n, cells in rows if _is_numeric(cells)), default=len(lines) + 1)
    above = [row for row in rows if row[0] < last and _is_wordy(row[1])]
    start, header = max(above, key=merit, default=(0, []))
    if header and is_comment(header) and not merit((start, header))[0]:
        start, header = 0, []
    below = [row for row in rows if row[0] > start and not is_comment(row[1])]
    notes = list(itertools.takewhile(lambda row: not any(map(_is_value, row[1])), below))
    head = below[len(notes) :]
    if not head:
        raise InputError("there are no rows of numbers in it. Check that it is the right file.")
    columns = _columns(header or [""] * max(len(cells) for _, cells in head))
    units = next((row for _, row in notes if any(map(kinds_of, map(_bare, row)))), [])
    columns = [_with_unit(column, units, head) for column in columns]
    headings = frozenset(_filled(cells) for cells in (header, *(row for _, row in notes)))
    return Table(path, columns, delimiter, head[0][0] - 1, headings, head)


def check_size(paths: Sequence[Path]) -> None:
    """Of these files together, before any is parsed."""
    together = " together" if len(paths) > 1 else ""
    fix = "Cut out the part that matters, or export fewer channels."
    with contextlib.suppress(OSError):
        files = [path for path in paths if path.is_file()]
        size_mb = sum(path.stat().st_size for path in files) / 1e6
        if size_mb > LIMIT_MB:
            raise InputError(f"{size_mb:.0f} MB{together} is over the limit of {LIMIT_MB}. {fix}")
        lines = 0
        for path in files:
            with path.open("rb") as file:
                while lines <= LIMIT_LINES and (block := file.read(2**22)):
                    lines += block.count(b"\n") or block.count(b"\r")
        if lines > LIMIT_LINES:
            raise InputError(f"there are over {LIMIT_LINES:,} lines{together}, the limit. {fix}")


def _lines(file: TextIO) -> Iterator[str]:
    read = functools.partial(file.readline, LIMIT_LINE_CHARACTERS + 1)
    for number, line in enumerate(iter(read, ""), 1):
        if len(line) > LIMIT_LINE_CHARACTERS:
            raise InputError(f"line {number} is too long for a table. Check that it is CSV.")
        yield line


def _rows(lines: Iterator[str], delimiter: str, skipped: int) -> Iterator[Row]:
    kept = ("\n" if _REMARK.match(x) and x.count(delimiter) < 2 else x for x in lines)
    kept = itertools.islice(kept, skipped, None)
    if delimiter == " ":
        kept = (line.strip() for line in kept)
    reader, last = csv.reader(kept, delimiter=delimiter, skipinitialspace=True, strict=False), 0
    try:
        for cells in reader:
            if reader.line_num - last > _LONGEST_NOTE_LINES or (cells and cells[-1][-1:] == "\n"):
                raise csv.Error
            if cells:
                yield skipped + last + 1, cells
            last = reader.line_num
    except csv.Error:
        raise InputError(f"line {skipped + last + 1}: a quote is not closed. Close it.") from None


def _column(chunk: Sequence[Row], column: Column, marks: str, words: Words) -> np.ndarray:
    cells = [row[column.number - 1] for _, row in chunk]
    if marks != "," and "_" not in "".join(cells):
        with contextlib.suppress(ValueError):
            return np.array([cell or "nan" for cell in cells], float)
    values = dict.fromkeys(cells, 0.0)
    for cell in values:
        try:
            text = re.split(r"\s[;#]", cell)[0].strip().removesuffix(column.suffix)
            values[cell] = value_in(text, marks, words)
        except InputError as error:
            raise InputError(f"line {chunk[cells.index(cell)][0]}: {column} {error}") from None
    return np.array([values[cell] for cell in cells])


def _cells(line: str, delimiter: str) -> list[str]:
    cells = cells_of(line.strip() if delimiter == " " else line.rstrip("\n"), delimiter)
    # These go to the terminal, as names and units.
    return [
        cell if cell.isprintable() else re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", cell) for cell in cells
    ]


def _columns(header: Sequence[str]) -> list[Column]:
    return [column_of(n, label.lstrip("#").strip()) for n, label in enumerate(header, 1)]


def _with_unit(column: Column, units: Sequence[str], head: Sequence[Row]) -> Column:
    index = column.number - 1
    cells = (row[index] for _, row in head if index < len(row) and row[index])
    suffix = unit_in(next(cells, ""))
    suffix = suffix if kinds_of(suffix) else ""
    under = _bare(units[index]) if index < len(units) else ""
    return dataclasses.replace(column, unit=suffix or under or column.unit, suffix=suffix)


def _numeric_lines(lines: Sequence[str], delimiter: str) -> int:
    """How many lines this delimiter splits into numbers."""
    rows = (_cells(line, delimiter) for line in lines)
    return sum(_is_numeric(cells) for cells in rows)


def _is_value(cell: str) -> bool:
    text = re.split(r"\s[;#]", cell)[0]
    return is_number(text) or bool(kinds_of(unit_in(text)))


def _is_numeric(cells: Sequence[str]) -> bool:
    return sum(map(_is_value, cells)) >= 2


def _is_wordy(cells: Sequence[str]) -> bool:
    filled = _filled(cells)
    return len(filled) >= 2 and 3 * sum(map(_is_value, filled)) < len(filled)


def _is_note(cell: str) -> bool:
    return cell.strip().startswith(("#", ";"))


def _filled(cells: Sequence[str]) -> tuple[str, ...]:
    return tuple(cell for cell in cells if cell)


def _bare(unit: str) -> str:
    return unit.strip("()[] ").strip("-")
