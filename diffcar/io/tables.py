"""Tables as people, loggers and spreadsheets save them: any delimiter, with titles and comments.

The head of the file gives the layout. The rest is read a row at a time.
"""

import contextlib
import csv
import dataclasses
import functools
import io
import itertools
import re
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from pathlib import Path

from diffcar.base.errors import InputError
from diffcar.io.columns import Column, column_of
from diffcar.io.numbers import decimal_marks, is_number, unit_in, without_note
from diffcar.io.text import NOT_TEXT, Opener, opener
from diffcar.io.unit_spellings import kinds_of

LIMIT_LINE_CHARACTERS = 50_000
NOTES = re.compile(r"(note|comment|remark)s?")
LABELS = ("name", "label")
_HEAD_LINES = 400
_TOO_LONG = "is too long for a table. Check that it is CSV."
# A comma comes last, because it may be the decimal mark. Spaces are the last resort.
_DELIMITERS = "|\t;, "
_COMMENT = re.compile(r"\s*(#|;|//|--\s|```)")
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f]")
# Such as #N/A and #DIV/0!, which start like a comment.
_SPREADSHEET_ERROR = re.compile(r"#[A-Z][A-Z/0]+[!?]?|#{3,}")

Row = tuple[int, list[str]]  # with its line's number
# What a column holds, if it is one that the reader looks for.
Known = Callable[[Column], object]


@dataclasses.dataclass(frozen=True)
class Table:
    opened: Opener
    delimiter: str
    header_line: int  # 0 if it has none
    columns: list[Column]
    titles: dict[int, str]  # the lines above the header, by number
    head: list[Row]  # the first rows under it

    def rows(self, after_line: int = 0) -> Iterator[Row]:
        """Under the header, with their cells as they stand."""
        done = max(after_line, self.header_line)
        while stray := (yield from self._rows(done)):
            # A note may start with a quote that it never closes. It then ends with its line.
            line = next(itertools.islice(_lines(self.opened), (done := stray) - 1, None))
            ((_, cells),) = _split({stray: line}, self.delimiter) or [(stray, [])]
            last = self.columns[len(cells) - 1 : len(cells)]
            if not (last and NOTES.fullmatch(last[0].name)):
                raise InputError(f"line {stray}: a quote is not closed. Close it.")
            yield stray, cells

    def _rows(self, skipped: int) -> Generator[Row, None, int]:
        """It stops at a line whose quote is not closed, and returns its number."""
        lines, last = map(_closed, itertools.islice(_lines(self.opened), skipped, None)), 0
        lines = map(str.strip, lines) if self.delimiter == " " else lines
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True)
        with contextlib.suppress(csv.Error):
            for cells in reader:
                taken = reader.line_num - last
                if (cells and cells[-1][-1:] == "\n") or (taken > 1 and self._has_row(cells)):
                    break
                if cells:
                    yield skipped + last + 1, cells
                last = reader.line_num
            else:
                return 0
        return skipped + last + 1

    def records(
        self, names: Sequence[str], is_aside: Callable[[Sequence[str]], bool]
    ) -> Iterator[tuple[int, dict[str, str]]]:
        """Each row by the `names` of its columns, for a table in which every value counts."""
        for name in filter(None, names):
            if names.count(name) > 1:
                raise InputError(
                    f"line {self.header_line}: two columns are named {name}. Keep one."
                )
        unnamed = [index for index, name in enumerate(names) if not name]
        header = [column.label for column in self.columns]
        for line, row in self.rows():
            cells = [cell.strip() for cell in row]
            if not any(cells) or cells == header or is_aside(cells):
                continue
            if any(cells[len(names) :]) or any(cells[n] for n in unnamed if n < len(cells)):
                raise InputError(
                    f"line {line}: a value has no column name. "
                    "Remove it, and write decimals with a point."
                )
            yield line, dict(zip(names, cells, strict=False))

    @functools.cached_property
    def marks(self) -> list[str]:
        """Each column's decimal marks, as `number_in` takes them: its own, or else the others'."""
        rows = (cells for _, cells in self.rows() if not is_comment(cells))
        while some := list(itertools.islice(rows, _HEAD_LINES)):
            own = [
                ""  # A car may be called 1.6 GTI.
                if column.name in LABELS or NOTES.fullmatch(column.name)
                else decimal_marks(cells[index] for cells in some if index < len(cells))
                for index, column in enumerate(self.columns)
            ]
            if shown := set("".join(own)):
                others = shown.pop() if len(shown) == 1 else ""
                return [marks or others for marks in own]
        # Semicolons come from a country where a point may mark thousands.
        return ["" if self.delimiter == ";" else ".,"] * len(self.columns)

    def _has_row(self, cells: Sequence[str]) -> bool:
        """A note may have line breaks, but a cell that holds a row has lost its quote."""
        broken = (cell for cell in cells if "\n" in cell)
        return any(cell.count(self.delimiter) >= len(self.columns) - 1 for cell in broken)


def open_table(source: Path | str, known: Known, fewest_columns: int = 1) -> Table:
    """From a file, or its text. Its header and delimiter are those that show the most `known`."""
    opened = (
        functools.partial(io.StringIO, source + "\n", newline=None)
        if isinstance(source, str)
        else opener(source)
    )
    # These go to the terminal, as names and units.
    shown = ((n, _CONTROL.sub(" ", x)) for n, x in enumerate(_lines(opened), 1) if x.strip())
    lines = dict(itertools.islice(shown, _HEAD_LINES))
    if not lines:
        raise InputError("it is empty. Check that it is the right file.")
    split = {mark: _split(lines, mark) for mark in _DELIMITERS}
    numeric = {mark: [n for n, cells in split[mark] if _is_numeric(cells)] for mark in split}
    if max(split, key=lambda mark: len(numeric[mark])) != " ":
        del split[" "]
    headers = {
        mark: _header(rows, known, fewest_columns, max(numeric[mark], default=max(lines)))
        for mark, rows in split.items()
    }
    delimiter = max(split, key=lambda mark: (headers[mark][0], len(numeric[mark])))
    _, start, header = headers[delimiter]
    head = [row for row in split[delimiter] if row[0] > start and not is_comment(row[1])]
    if delimiter == " " and header[:1] == ["#"]:
        header = header[1:]
    columns = _columns(header or [""] * max((len(cells) for _, cells in head), default=0))
    titles = {n: line.strip() for n, line in lines.items() if n < start}
    return Table(opened, delimiter, start, columns, titles, head)


def is_comment(cells: Sequence[str]) -> bool:
    broken = _SPREADSHEET_ERROR.fullmatch(cells[0]) and any(cells[1:])
    return bool(_COMMENT.match(cells[0])) and not broken


def is_value(cell: str) -> bool:
    """A number, with or without its unit."""
    return is_number(text := without_note(cell)) or bool(kinds_of(unit_in(text)))


def filled(cells: Iterable[str]) -> tuple[str, ...]:
    return tuple(cell for cell in cells if cell)


def _header(
    rows: Sequence[Row], known: Known, fewest_columns: int, last_line: int
) -> tuple[int, int, list[str]]:
    """How much of it is known, its line and its cells."""
    best, found = (0, False, 0), (0, 0, [])
    for line, cells in rows:
        if _is_wordy(words := filled(cells)) and len(words) >= fewest_columns:
            count = len({known(column) for column in _columns(cells) if column.name} - {None})
            merit = count, not is_comment(cells), len(words)
            if merit > best and (count or (line < last_line and not is_comment(cells))):
                best, found = merit, (count, line, cells)
    return found


def _lines(opened: Opener) -> Iterator[str]:
    with opened() as file:
        read = functools.partial(file.readline, LIMIT_LINE_CHARACTERS + 1)
        try:
            for number, line in enumerate(iter(read, ""), 1):
                if len(line) > LIMIT_LINE_CHARACTERS:
                    raise InputError(f"line {number} {_TOO_LONG}")
                yield line
        except UnicodeError:
            raise InputError(NOT_TEXT) from None


def _closed(line: str) -> str:
    """A lone quote in a comment must not take in the lines below it."""
    return line.replace('"', "") if _COMMENT.match(line) and line.count('"') % 2 else line


def _split(lines: dict[int, str], delimiter: str) -> list[Row]:
    rows = []
    for number, line in lines.items():
        text = line.strip() if delimiter == " " else line
        cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])
        rows.append((number, [cell.strip() for cell in cells]))
    return [row for row in rows if any(row[1])]


def _columns(header: Sequence[str]) -> list[Column]:
    labels = (re.sub(r"^(#+|;|//)\s*", "", label) for label in header)
    return [column_of(number, label) for number, label in enumerate(labels, 1)]


def _is_numeric(cells: Sequence[str]) -> bool:
    return len(cells) > 1 and len(list(itertools.islice(filter(is_value, cells), 2))) == 2


def _is_wordy(cells: Sequence[str]) -> bool:
    """Under a third are values."""
    return not any(itertools.islice(filter(is_value, cells), (len(cells) - 1) // 3, None))
