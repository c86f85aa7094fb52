"""A circuit as a table: the points of a closed center line, with the distance to each edge."""

import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from diffcar.base.dial import Dial
from diffcar.base.errors import InputError, InputWarning, located
from diffcar.io.columns import Column
from diffcar.io.numbers import dial_in
from diffcar.io.tables import Table, is_comment, open_table
from diffcar.io.text import read_text
from diffcar.io.unit_spellings import size_of
from diffcar.world.layout import EDGE, MAX_POINTS, WIDTH
from diffcar.world.terrain import PLACE_M
from diffcar.world.track import Line

LIMIT_MB = 20
_PLACE = Dial(0.0, "m", PLACE_M, "A point of the center line")
_COLUMNS = {"x": _PLACE, "y": _PLACE, "w_tr_right": EDGE, "w_tr_left": EDGE}
_HEADER = ",".join(f"{name}_m" for name in _COLUMNS)
# A way back to the start that is this many times any other step is probably a missing part.
_GAP = 5


def is_circuit(path: Path) -> bool:
    return path.suffix.lower() in (".csv", ".tsv")


def read_circuit(path: Path) -> Line:
    table = open_table(read_text(path, LIMIT_MB), _known)
    rows = np.array(list(_rows(table))).reshape(-1, len(_COLUMNS))
    try:
        line = Line(points_m=rows[:, :2], closed=True, corner_m="off", width_m=rows[:, 2:])
    except InputError as error:
        raise InputError(str(error).replace("points_m", "the center line")) from None
    *steps, back = np.hypot(*(np.roll(rows[:, :2], -1, axis=0) - rows[:, :2]).T)
    if back > _GAP * max(steps):
        warnings.warn(
            f"{path}: the last point is {back:.0f} m from the first, so a straight closes the lap. "
            "If that is meant, repeat the first point at the end.",
            InputWarning,
            stacklevel=2,
        )
    return line


def _known(column: Column) -> str | None:
    return column.name if column.name in _COLUMNS else None


def _rows(table: Table) -> Iterator[list[float]]:
    """Other columns, such as a height or a note, are left unread."""
    names = [_known(column) or str(column.number) for column in table.columns]
    for name in _COLUMNS:
        if name not in names:
            raise InputError(f"no column is named {name}_m. A circuit has the header {_HEADER}.")
        column = table.columns[names.index(name)]
        if column.unit and size_of(column.unit, "length") != 1:
            raise InputError(f"line {table.header_line}: {column} is not in meters. Use {name}_m.")
    marks = dict(zip(names, table.marks, strict=True))
    for count, (line, cells) in enumerate(table.records(names, _is_aside), 1):
        if count > MAX_POINTS:
            raise InputError(f"it has over {MAX_POINTS:,} points. Keep one every meter or more.")
        with located(f"line {line}"):
            row = [_number(name, cells.get(name, ""), marks[name]) for name in _COLUMNS]
            WIDTH.number("w_tr_right_m + w_tr_left_m", sum(row[2:]))
        yield row


def _is_aside(cells: Sequence[str]) -> bool:
    """A comment, or a row of units."""
    meters = sum(size_of(cell.strip("()[]"), "length") == 1 for cell in cells)
    return is_comment(cells) or meters >= len(_COLUMNS)


def _number(name: str, cell: str, marks: str) -> float:
    spec, label = _COLUMNS[name], f"{name}_m"
    if not cell:
        raise InputError(f"{label} is blank. Give every point all of {_HEADER}.")
    return spec.number(label, dial_in(cell, marks, spec, label, is_sample=True))
