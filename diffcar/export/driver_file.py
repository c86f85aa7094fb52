"""The JSON of a driver, which lies beside its car's."""

import contextlib
import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from diffcar.car import to_vector
from diffcar.export.circuit import MOST_ROWS
from diffcar.export.records import Leaf, Record
from diffcar.io.stamps import made_by, source_mark, source_marks, stamped_json
from diffcar.world import Line

FORMAT = 1
_COMMAND = "export --track"
_STEP_M = 1.0
# The game sets these fields of a driver, and the reader counts the rows.
_NOT_IN_THE_FILE = re.compile(r"origin\.|turn_rad$|\w+_used$")

is_own = made_by(_COMMAND)


def beside(car: Path, track: str) -> Path:
    """One for each track, so that an export for another leaves it alone."""
    plain = re.sub(r"[^\w-]+", "_", track)
    return car.with_name(f"{car.stem}.{plain}.driver.json")


def stale(car: Path, dials: Mapping[str, np.ndarray]) -> list[Path]:
    """The drivers beside this car that were tuned for other dials."""
    found, named = [], re.compile(rf"{re.escape(car.stem)}\.[\w-]+\.driver\.json")
    for path in sorted(car.parent.glob("*.driver.json")):
        with contextlib.suppress(OSError):
            marks = source_marks(path.read_text("utf-8", "replace"))
            if named.fullmatch(path.name) and marks and _mark(dials) not in marks:
                found.append(path)
    return found


def text(driver: Any, line: Line, name: str, dials: Mapping[str, np.ndarray]) -> str:
    outline, length_m = _evenly(line.outline())
    entries = {
        "format": FORMAT,
        "name": json.dumps(name),
        "lap_s": _number(driver.lap_s),
        "optimum_s": _number(driver.optimum_s),
        "length_m": _number(length_m),
        "gains": _block("{}", (f'"{key}": {_number(x)}' for key, x in vars(driver.gains).items())),
        "waypoints": _table(driver.waypoints),
        "outline": _table(outline.round(3)),
    }
    body = ",\n".join(f'  "{key}": {value}' for key, value in entries.items())
    return stamped_json(f"{{\n{body}\n}}\n", _COMMAND, [_mark(dials)])


def singles(record: Record) -> list[Leaf]:
    """The plain numbers of the file, as leaves of the driver's structure."""
    return [x for x in record.leaves if not x.count and not _NOT_IN_THE_FILE.match(x.name)]


def tables(record: Record) -> dict[str, list[Leaf]]:
    """Each table of the file, with the leaves of one row."""
    names = (field.name for field in record.fields if field.count)
    return {name: [leaf for leaf in record.leaves if leaf.array == name] for name in names}


def _mark(dials: Mapping[str, np.ndarray]) -> str:
    return source_mark(repr(to_vector(dict(dials)).astype(np.float32).tolist()))


def _evenly(outline: np.ndarray) -> tuple[np.ndarray, float]:
    closed = np.vstack([outline, outline[:1]])
    along = np.append(0, np.cumsum(np.hypot(*np.diff(closed[:, :2], axis=0).T)))
    at = np.linspace(0, along[-1], min(round(along[-1] / _STEP_M), MOST_ROWS), endpoint=False)
    return np.column_stack([np.interp(at, along, column) for column in closed.T]), along[-1]


def _number(value: Any) -> str:
    return str(np.float32(value))


def _table(rows: np.ndarray) -> str:
    return _block("[]", (f"[{', '.join(map(_number, row))}]" for row in rows))


def _block(brackets: str, lines: Iterable[str]) -> str:
    return f"{brackets[0]}\n    " + ",\n    ".join(lines) + f"\n  {brackets[1]}"
