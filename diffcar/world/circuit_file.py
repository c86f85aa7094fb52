"""A circuit as a table: the points of a closed center line, with the distance to each edge."""

import re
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
from diffcar.world.layout import EDGE, MAX_POINTS, WIDTH, distances
from diffcar.world.terrain import PLACE_M
from diffcar.world.track import Line

LIMIT_MB = 20
_PLACE = Dial(0.0, "m", (-1e12, 1e12), "A point of the center line")
_COLUMNS = {"x": _PLACE, "y": _PLACE, "w_tr_right": EDGE, "w_tr_left": EDGE}
_HEADER = ",".join(f"{name}_m" for name in _COLUMNS)
# A way back to the start that is this many times any other step is probably a missing part.
_GAP = 5
# A recording may run on for this share of a lap, and be trimmed with no word.
_OVERRUN = 0.1
_LIKE_AN_EDGE = re.compile("^w(_|$)|width|left|right")


def is_circuit(path: Path) -> bool:
    return path.suffix.lower() in (".csv", ".tsv")


def read_circuit(path: Path) -> Line:
    table = open_table(read_text(path, LIMIT_MB), _known)
    rows = np.array(list(_rows(table))).reshape(-1, len(_COLUMNS))
    if (np.abs(rows[:, :2]) > PLACE_M[1]).any():
        raise InputError(
            f"a point is over {PLACE_M[1] / 1000:g} km from the origin, as in UTM. "
            "Subtract the first point's x_m and y_m from every point."
        )
    rows = _first_lap(path, rows) if len(rows) else rows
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


def _first_lap(path: Path, rows: np.ndarray) -> np.ndarray:
    """Up to where the line first crosses its start again, on the road and the same way."""
    points, width_m = (rows[:, :2] - rows[0, :2]) @ [1, 1j], rows[0, 2:].sum()
    along = distances(points)
    # The start is at 0, and heads along x. A recording may begin at a stand.
    ahead = points[np.argmax(np.abs(points) > 1)]
    points *= np.exp(-1j * np.angle(ahead))
    has_left = np.maximum.accumulate(np.abs(points)) > width_m
    crosses = has_left[:-1] & (points.real[:-1] < 1e-3) & (points.real[1:] > 1e-3)
    for last in np.flatnonzero(crosses):
        point, side = points[last], points[last + 1] - points[last]
        lap_m = along[last] - point.real / side.real * abs(side)
        # Unlike a line that only crosses itself, it then stays on the road that it came by.
        at = np.linspace(0, min(lap_m, along[-1] - lap_m) / 4)
        apart = np.abs(np.interp(lap_m + at, along, points) - np.interp(at, along, points))
        if apart[0] < width_m / 2 and apart.max() < width_m:
            if (laps := along[-1] / lap_m) > 1 + _OVERRUN:
                warnings.warn(
                    f"{path}: the center line goes round about {laps:.1f} times, so only its "
                    f"first {last + 1} points are used. Delete the rest.",
                    InputWarning,
                    stacklevel=3,
                )
            # A point that is abreast of the first would make a kink.
            return rows[: last + (-point.real > side.real / 2)]
    return rows


def _known(column: Column) -> str | None:
    return column.name if column.name in _COLUMNS else None


def _rows(table: Table) -> Iterator[list[float]]:
    """Other columns, such as a height or a note, are left unread."""
    names = [_known(column) or str(column.number) for column in table.columns]
    # An edge under another name must not pass for none.
    has_edges = any(_LIKE_AN_EDGE.search(column.name) for column in table.columns)
    wanted = list(_COLUMNS) if has_edges else ["x", "y"]
    for name in wanted:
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
            row = [_number(name, cells.get(name, ""), marks[name]) for name in wanted]
            row += [EDGE.default] * (len(_COLUMNS) - len(row))
            WIDTH.number("w_tr_right_m + w_tr_left_m", sum(row[2:]))
        yield row


def _is_aside(cells: Sequence[str]) -> bool:
    """A comment, or a row of units."""
    meters = sum(size_of(cell.strip("()[]"), "length") == 1 for cell in cells)
    return is_comment(cells) or meters >= 2


def _number(name: str, cell: str, marks: str) -> float:
    spec, label = _COLUMNS[name], f"{name}_m"
    if not cell:
        raise InputError(f"{label} is blank. Give every point all of {_HEADER}.")
    return spec.number(label, dial_in(cell, marks, spec, label, is_sample=True))
