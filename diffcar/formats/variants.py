"""Tables of variants: CSV with a column for each dial and a row for each car."""

import array
import dataclasses
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from diffcar.analysis.layout import Layout, Varied, check_apart
from diffcar.analysis.variants import Table, checked_count
from diffcar.base.errors import InputError, located
from diffcar.formats.cells import NOTES, by_column, cells_of, headers, is_comment, number_in
from diffcar.formats.text import read_text

LIMIT_MB = 50
LIMIT_LINES = 1_000_000

_LABELS = ("name", "label")
_PATH = re.compile(r"[a-z]\w*(\.\w+)+")
_BROKEN_CELL = "a quote has no partner. Add it, or take the line break out of the cell."
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}[,.]\d{3}")


def read_table(path: Path, layout: Layout) -> Table:
    with located(path):
        lines = read_text(path, LIMIT_MB).rstrip().split("\n", LIMIT_LINES)
        if len(lines) > LIMIT_LINES:
            raise InputError(f"it has over {LIMIT_LINES:,} lines. Split it into several sweeps.")
        first, delimiter, header = _header(lines)
        with located(f"line {first + 1}"):
            varied = _columns(header, layout)
        labels: dict[str, list[str]] = {name: [] for name in header if name in _LABELS}
        values, places, worded = array.array("d"), array.array("q"), set()
        words = {word for each in varied for word in each.spec.choices}
        for place, line in enumerate(lines[first + 1 :], first + 2):
            try:
                cells = cells_of(line, delimiter)
                if not any(cells) or _is_remark(header, cells, words):
                    continue
                named = by_column(header, cells)
                for each in varied:
                    values.append(_value(each, named.get(each.path, ""), delimiter, worded))
            except InputError as error:
                problem = _BROKEN_CELL if line.count('"') % 2 else error
                raise InputError(f"line {place}: {problem}") from None
            places.append(place)
            for name, texts in labels.items():
                texts.append(named.get(name, ""))
        if not places:
            raise InputError("it has no variant. Add a row of values below the header.")
        varied = [dataclasses.replace(each, in_words=each.path in worded) for each in varied]
        table = Table(varied, np.reshape(values, (checked_count(len(places)), -1)), labels)
        if found := table.disorder(layout):
            raise InputError(f"line {places[found[0]]}: {found[1]}")
        return table


def _header(lines: Sequence[str]) -> tuple[int, str, list[str]]:
    for index, delimiter, cells in headers(lines):
        names = [cell.lower() for cell in cells]
        if any(_PATH.fullmatch(name) for name in names):
            return index, delimiter, names
    raise InputError(
        "no column is named for a dial. Start with a header like name,chassis.mass_kg. "
        "`diffcar dials` lists the paths."
    )


def _columns(header: Sequence[str], layout: Layout) -> list[Varied]:
    varied: list[Varied] = []
    seen = set()
    for name in filter(None, header):
        if name in seen:
            raise InputError(f"two columns are named {name}. Keep one.")
        seen.add(name)
        if name not in _LABELS and not NOTES.fullmatch(name):
            varied.append(layout.varied(name))
    check_apart(varied)
    return varied


def _is_remark(header: Sequence[str], cells: Sequence[str], words: set[str]) -> bool:
    if not is_comment(cells):
        return False
    # A variant may well be named "#1".
    is_value = (cell in words or isinstance(number_in(cell), float) for cell in cells[1:])
    return not (header[0] in _LABELS and any(is_value))


def _value(varied: Varied, cell: str, delimiter: str, worded: set[str]) -> float:
    value, spec = number_in(cell), varied.spec
    if isinstance(value, str):
        if not cell:
            raise InputError(f"{varied.path} is blank. Give every row a value for it.")
        worded.add(varied.path)
        return spec.number(varied.path, value)
    low, high = spec.valid
    # Where semicolons part the cells, a point may mark thousands too.
    doubtful = "," in cell or delimiter == ";"
    if doubtful and low <= 1000 * value <= high and _THOUSANDS.fullmatch(cell):
        raise InputError(
            f"{varied.path} is {cell}, which may be thousands or a decimal. "
            f"Write {1000 * value:.0f} or {value:.4f}."
        )
    # The full check is slow, and most cells are plain numbers.
    is_plain = low <= value <= high and spec.shape not in ("choice", "count")
    return value if is_plain else spec.number(varied.path, value)
