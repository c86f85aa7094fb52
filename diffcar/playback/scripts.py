"""Input scripts: CSV with a time column, in which each row holds until the next.

A trace is one too, but each of its rows has the inputs of the tick that ends at its time.
"""

import dataclasses
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from diffcar.base.dial import Dial, declared
from diffcar.base.errors import InputError, located, suggest
from diffcar.base.units import M_PER_S_PER_KMH
from diffcar.car.structure import EVERY_PART
from diffcar.io import read_text
from diffcar.io.columns import Column
from diffcar.io.numbers import dial_in, is_number
from diffcar.io.tables import NOTES, Table, is_comment, open_table
from diffcar.io.unit_spellings import kinds_of, size_of
from diffcar.physics import COLUMNS, REQUESTS, columns_of
from diffcar.physics.controls.inputs import LETTERS, MOST_MULTIPLIER, MULTIPLIERS, SELECTORS
from diffcar.world import World

LIMIT_MB = 50
LIMIT_S = 14_400
LIMIT_TICKS = 1_000_000
SPEED = Dial(0.0, "km/h", (-500, 500), "Speed at the start")

_PEDAL = Dial(0.0, "", (0, 1), "A pedal")
_COLUMNS = {
    "time_s": Dial(0.0, "s", (0, LIMIT_S), "When the row begins"),
    "throttle": _PEDAL,
    "brake": _PEDAL,
    "handbrake": _PEDAL,
    "steer": Dial(0.0, "", (-1, 1), "Positive to the left"),
    "selector": Dial(SELECTORS["D"], "", (-1, 1), "D, N or R"),
    **dict.fromkeys(REQUESTS, Dial(0.0, "", (0, 1), "1 while it is pressed", shape="count")),
    **dict.fromkeys(MULTIPLIERS, Dial(1.0, "", (0, MOST_MULTIPLIER), "Scales one wheel")),
    "boost": _PEDAL,
    "hop": Dial(0.0, "", (0, 1), "1 while it is held", shape="count"),
}
_START = "start_kmh"
_TRACED = {"forward_m_per_s": Dial(0.0, "m/s", (-1000, 1000), "Speed along the nose")}
_TICK = declared(World)["tick_hz"]
_AT_REST_KMH = 0.5
_SELECTOR_WORDS = {"DRIVE": "D", "NEUTRAL": "N", "REVERSE": "R"}


@dataclasses.dataclass(frozen=True)
class Script:
    """Each input at each tick."""

    ticks: int
    inputs: dict[str, np.ndarray]
    tick_hz: float
    # At the start: its start_kmh, or how fast the car of a trace went.
    speed_kmh: float = 0.0


def read_script(path: Path, tick_hz: float | None) -> Script:
    with located(path):
        return parse_script(read_text(path, LIMIT_MB), tick_hz)


def parse_script(text: str, tick_hz: float | None) -> Script:
    """With no tick rate, a trace keeps its own, and any other script has the usual one."""
    sheet = open_table(text, lambda column: _name(column) == "time_s" or None)
    is_trace = _is_trace(sheet)
    rows, speed_kmh = _trace_rows(sheet) if is_trace else _script_rows(sheet)
    times = np.array([row[0] for row in rows])
    if tick_hz is None:
        own = round(1 / float(times[1]), 3) if is_trace and rows else 0
        tick_hz = own if _TICK.valid[0] <= own <= _TICK.valid[1] else float(_TICK.default)
    # The slack keeps 0.14 s, which is 7.000000000000001 ticks, from starting a tick late.
    starts = np.ceil(times * tick_hz - 1e-6).astype(int)
    ticks = int(starts[-1]) if rows else 0
    if ticks < 1:
        raise InputError("the run has no length. Add a last row with the time_s where it ends.")
    if ticks > LIMIT_TICKS:
        raise InputError(f"the run is {ticks} ticks long. Keep it to {LIMIT_TICKS}.")
    table = np.array([[spec.default for spec in _COLUMNS.values()], *rows])
    held = table[np.searchsorted(starts, np.arange(ticks), side="right")]
    _check_presses(table, starts, tick_hz)
    return Script(ticks, dict(list(zip(_COLUMNS, held.T, strict=True))[1:]), tick_hz, speed_kmh)


def script_text(
    rows: Mapping[int, Mapping[str, float]], tick_hz: float, speed_kmh: float = 0.0
) -> str:
    """From the inputs that begin at each tick. One that keeps its default is left out."""
    names = [
        name
        for name, spec in _COLUMNS.items()
        if any(row.get(name, spec.default) != spec.default for row in rows.values())
    ]
    lines = [",".join(["time_s", *names])]
    for tick, row in rows.items():
        cells = [LETTERS[row[k]] if k == "selector" else f"{row[k]:.9g}" for k in names]
        lines.append(",".join([f"{round(tick / tick_hz, 10):.15g}", *cells]))
    if speed_kmh:
        lines = [
            f"{lines[0]},{_START}",
            f"{lines[1]},{speed_kmh:.9g}",
            *(f"{x}," for x in lines[2:]),
        ]
    return "\n".join(lines) + "\n"


def _check_presses(table: np.ndarray, starts: np.ndarray, tick_hz: float) -> None:
    """A button that changes twice between two ticks would be lost."""
    for name in (*REQUESTS, "hop"):
        changes = np.flatnonzero(np.diff(table[:, list(_COLUMNS).index(name)]))
        for row in changes[1:][np.diff(starts[changes]) == 0]:
            raise InputError(
                f"{name} changes twice within one tick, by time_s {table[row + 1, 0]:g}. "
                f"Hold each press and each release for {1 / tick_hz:g} s or more."
            )


def _is_trace(table: Table) -> bool:
    return set(COLUMNS[: COLUMNS.index("rpm")]) <= set(map(_name, table.columns))


def _script_rows(table: Table) -> tuple[list[list[float]], float]:
    rows = list(_rows(table, _COLUMNS | {_START: SPEED}))
    if len({row[-1] for row in rows}) > 1:
        raise InputError(f"{_START} changes after the first row. Leave it blank below that.")
    return [row[:-1] for row in rows], rows[0][-1] if rows else 0.0


def _trace_rows(table: Table) -> tuple[list[list[float]], float]:
    """Each row from the time of the one before, counted from the start of the first tick."""
    rows = np.array(list(_rows(table, _COLUMNS | _TRACED, columns_of(EVERY_PART))))
    if len(rows) < 2:
        return [], 0.0
    times, (first, second) = rows[:, 0], rows[:2, -1]
    tick_s = times[1] - times[0]
    # The inputs of the first tick have acted by the first row, as the second's have by the next.
    speed_kmh = (2 * first - second) / M_PER_S_PER_KMH
    held = np.c_[np.r_[0, times - times[0] + tick_s], rows[np.r_[: len(rows), -1], 1:-1]]
    return held.tolist(), speed_kmh if abs(speed_kmh) > _AT_REST_KMH else 0.0


def _rows(
    table: Table, specs: Mapping[str, Dial], unread: Sequence[str] = ()
) -> Iterator[list[float]]:
    names = [_name(column) for column in table.columns]
    if "time_s" not in names:
        raise InputError(
            "no column is named time_s. Start with a header like time_s,throttle,steer."
        )
    for name in filter(None, names):
        if name not in (*specs, *unread) and not NOTES.fullmatch(name):
            fix = suggest(name, [*_COLUMNS, _START])
            raise InputError(f"line {table.header_line}: unknown column {name}. {fix}")
    row = {name: spec.default for name, spec in specs.items()}
    last_time = -math.inf
    marks = dict(zip(names, table.marks, strict=True))
    for line, named in table.records(names, lambda cells: _is_remark(names, cells)):
        with located(f"line {line}"):
            if last_time < 0 and _is_units_row(named):
                continue
            if not named.get("time_s"):
                raise InputError("time_s is blank. Give every row its time.")
            # A blank cell holds the value above it.
            row |= {
                name: _value(name, specs[name], cell, marks[name])
                for name, cell in named.items()
                if cell and name in row
            }
            if row["time_s"] <= last_time:
                raise InputError(
                    f"time_s is {row['time_s']:g}, after {last_time:g}. Make the times rise."
                )
            last_time = row["time_s"]
        yield list(row.values())


def _is_remark(names: Sequence[str], cells: Sequence[str]) -> bool:
    # A row's own note may well start with dashes.
    is_note = NOTES.fullmatch(names[0]) and cells[0][:1] != "#" and any(map(is_number, cells[1:]))
    return is_comment(cells) and not is_note


def _is_units_row(named: Mapping[str, str]) -> bool:
    if not kinds_of(named.get("time_s", "").strip("()[]")):
        return False
    for name, cell in named.items():
        unit = cell.strip("()[]")
        scaled = size_of(unit, "time") != 1 if name == "time_s" else kinds_of(unit)
        if scaled and name in _COLUMNS:
            raise InputError(
                f"{name} is in {unit}. Give time_s in s, and each input as a share of 1."
            )
    return True


def _name(column: Column) -> str:
    return re.sub(r"\W+", "_", column.label.lower()).strip("_")


def _value(name: str, spec: Dial, cell: str, marks: str) -> float:
    if name == "selector":
        letter = _SELECTOR_WORDS.get(cell.upper(), cell.upper())
        if letter not in SELECTORS:
            raise InputError(f"selector is {cell!r}. Use D, N or R.")
        return SELECTORS[letter]
    return spec.number(name, dial_in(cell, marks, spec, name, is_sample=True))
