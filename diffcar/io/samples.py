"""Tables of measurements, from loggers and dynos. Only the wanted columns are kept, in chunks."""

import contextlib
import dataclasses
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from diffcar.base.errors import InputError, suggest
from diffcar.io.columns import Choice, Column
from diffcar.io.numbers import ANY, Span, is_number, unit_in, value_in, without_note
from diffcar.io.tables import Known, Row, Table, filled, is_comment, is_value, open_table
from diffcar.io.unit_spellings import kinds_of

LIMIT_MB = 500
LIMIT_LINES = 3_000_000
_CHUNK_CELLS = 500_000
_SUMMARY = re.compile(r"(grand |sub)?totals?|sum|average|avg|mean|min|max|end\b.*", re.I)


@dataclasses.dataclass(frozen=True)
class Wanted:
    column: Column
    span: Span = ANY  # of its values, in its own unit
    words: Mapping[str, float] = dataclasses.field(default_factory=dict)


@dataclasses.dataclass(frozen=True)
class Samples:
    table: Table
    columns: list[Column]  # with the units that the rows give
    headings: frozenset[tuple[str, ...]]  # which come again where files were joined
    head: list[Row]  # from the first row of numbers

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

    def read(self, wanted: Sequence[Wanted]) -> tuple[np.ndarray, np.ndarray]:
        """Rows by columns, with NaN for a blank, and each row's line."""
        values, lines = [np.empty((0, len(wanted)))], [np.empty(0, int)]
        rows, size = self._data(), max(_CHUNK_CELLS // len(self.columns), 1)
        while chunk := list(itertools.islice(rows, size)):
            block = np.stack([_column(chunk, each, self.table) for each in wanted], axis=1)
            block[~np.isfinite(block)] = np.nan
            kept = ~np.isnan(block).all(axis=1)
            values.append(block[kept])
            lines.append(np.array([line for line, _ in chunk])[kept])
        if not sum(map(len, lines)):
            raise InputError("there are no numbers under its header. Check that it is whole.")
        return np.concatenate(values), np.concatenate(lines)

    def _data(self) -> Iterator[Row]:
        width, short = len(self.columns), None
        # Some writers leave out a row's last blanks. From the others, a short row has lost a cell.
        is_even = 10 * sum(len(cells) < width for _, cells in self.head) <= len(self.head)
        for line, cells in self.table.rows(self.head[0][0] - 1):
            if not cells[0][:1].isdigit() and self._is_aside(cells):
                continue
            if short:
                raise InputError(
                    f"line {short} has fewer cells than the table's {width}. Add the rest."
                )
            if len(cells) > width and any(c.strip() for c in cells[width:]):
                if not is_comment(cells[width:]):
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
        words = filled(cells)
        is_text = len(words) == 1 and not is_number(words[0])
        return (
            not words
            or is_text
            or is_comment(cells)
            or words in self.headings
            or (bool(_SUMMARY.fullmatch(cells[0].rstrip(":"))) and is_value(self.head[0][1][0]))
        )


def open_samples(path: Path, known: Known) -> Samples:
    check_size([path])
    table = open_table(path, known, fewest_columns=2)
    notes = list(itertools.takewhile(lambda row: not any(map(is_value, row[1])), table.head))
    head = table.head[len(notes) :]
    if not head:
        raise InputError("there are no rows of numbers in it. Check that it is the right file.")
    headings = [[column.label for column in table.columns], *(cells for _, cells in notes)]
    # A name such as RPM is a unit too, and the header may come twice.
    others = (row for row in headings if row != headings[0])
    units = next((row for row in others if any(map(kinds_of, map(_bare, row)))), [])
    columns = [_with_unit(column, units, head) for column in table.columns]
    return Samples(table, columns, frozenset(map(filled, headings)), head)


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


def _column(chunk: Sequence[Row], wanted: Wanted, table: Table) -> np.ndarray:
    column, marks = wanted.column, table.marks[wanted.column.number - 1]
    cells = [row[column.number - 1] for _, row in chunk]
    if "." in marks and "_" not in "".join(cells):
        with contextlib.suppress(ValueError):
            return np.array([cell or "nan" for cell in cells], float)
    values = dict.fromkeys(cells, 0.0)
    for cell in values:
        try:
            text = without_note(cell).removesuffix(column.suffix)
            values[cell] = value_in(text, marks, wanted.span, str(column), wanted.words)
        except InputError as error:
            raise InputError(f"line {chunk[cells.index(cell)][0]}: {error}") from None
    return np.array([values[cell] for cell in cells])


def _with_unit(column: Column, units: Sequence[str], head: Sequence[Row]) -> Column:
    index = column.number - 1
    cells = (row[index] for _, row in head if index < len(row) and row[index])
    suffix = unit_in(next(cells, ""))
    suffix = suffix if kinds_of(suffix) else ""
    under = _bare(units[index]) if index < len(units) else ""
    return dataclasses.replace(column, unit=suffix or under or column.unit, suffix=suffix)


def _bare(unit: str) -> str:
    return unit.strip("()[] ").strip("-")
