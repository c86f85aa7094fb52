"""Tables of variants: CSV with a column for each dial and a row for each car."""

import array
import csv
import dataclasses
import io
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from diffcar.base.errors import InputError, located
from diffcar.io import read_text
from diffcar.io.numbers import dial_in, is_number
from diffcar.io.tables import LABELS, NOTES, is_comment, open_table
from diffcar.sweeps.layout import Layout, Variable, Variants, check_distinct

LIMIT_MB = 50
LIMIT_LINES = 1_000_000

_PATH = re.compile(r"[a-z]\w*(\.\w+)+")


def read_table(source: Path | Any, layout: Layout) -> Variants:
    """From a file, or from what `_as_csv` takes."""
    is_file = isinstance(source, Path)
    with located(source if is_file else "table (its header is line 1)"):
        text = (read_text(source, LIMIT_MB) if is_file else _as_csv(source)).rstrip()
        if text.count("\n") >= LIMIT_LINES:
            raise InputError(f"it has over {LIMIT_LINES:,} lines. Split it into several sweeps.")
        file = open_table(text, lambda column: bool(_PATH.fullmatch(column.label.lower())) or None)
        header = [column.label.lower() for column in file.columns]
        if not any(map(_PATH.fullmatch, header)):
            raise InputError(
                "no column is named for a dial. Start with a header like name,chassis.mass_kg. "
                "`diffcar dials` lists the paths."
            )
        paths = [x for x in header if x and x not in LABELS and not NOTES.fullmatch(x)]
        with located(f"line {file.header_line}"):
            variables = [layout.variable(path) for path in dict.fromkeys(paths)]
            check_distinct(variables)
        labels: dict[str, list[str]] = {name: [] for name in header if name in LABELS}
        values, lines, worded = array.array("d"), array.array("q"), set()
        words = {word for each in variables for word in each.spec.choices}
        marks = dict(zip(header, file.marks, strict=True))
        for line, named in file.records(header, lambda cells: _is_remark(header, cells, words)):
            if not lines and _is_units_row(variables, named):
                continue
            try:
                values.extend(
                    _value(x, named.get(x.path, ""), marks[x.path], worded) for x in variables
                )
            except InputError as error:
                raise InputError(f"line {line}: {error}") from None
            lines.append(line)
            for name, texts in labels.items():
                texts.append(named.get(name, ""))
        if not lines:
            raise InputError("it has no variant. Add a row of values below the header.")
        variables = [dataclasses.replace(each, in_words=each.path in worded) for each in variables]
        rows = np.reshape(values, (len(lines), -1))
        identity = "table", rows, labels
        table = Variants(variables, len(rows), lambda i, j: rows[i:j], identity, labels)
        layout.check_variants(table, lambda index: f"line {lines[index]}")
        return table


def _as_csv(table: Any) -> str:
    """A list of dicts, a dict of columns or a DataFrame, so that the rules of a file apply."""
    try:
        if isinstance(table, Sequence):
            names = dict.fromkeys(name for row in table for name in row)
            table = {name: [row.get(name) for row in table] for name in names}
        rows = [list(table), *zip(*(column for _, column in table.items()), strict=True)]
    except (AttributeError, TypeError, ValueError):
        raise InputError("give a file, a list of dicts, or columns of one length.") from None
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
    return text.getvalue()


def _is_remark(header: Sequence[str], cells: Sequence[str], words: set[str]) -> bool:
    if not is_comment(cells):
        return False
    # A variant may well be named "#1".
    is_value = (cell in words or is_number(cell) for cell in cells[1:])
    return not (header[0] in LABELS and any(is_value))


def _is_units_row(variables: Sequence[Variable], named: Mapping[str, str]) -> bool:
    given = [(named.get(each.path, "").strip("()[]-"), each.spec.unit) for each in variables]
    return any(cell for cell, _ in given) and all(cell in ("", unit) for cell, unit in given)


def _value(variable: Variable, cell: str, marks: str, worded: set[str]) -> float:
    spec = variable.spec
    value = dial_in(cell, marks, spec, variable.path, is_sample=False)
    if isinstance(value, str):
        if not cell:
            raise InputError(f"{variable.path} is blank. Give every row a value for it.")
        worded.add(variable.path)
        return spec.number(variable.path, value)
    low, high = spec.valid
    # The full check is slow, and most cells are plain numbers.
    is_plain = low <= value <= high and spec.shape not in ("choice", "count")
    return value if is_plain else spec.number(variable.path, value)
