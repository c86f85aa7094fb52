"""What turns each of a log's columns into SI. A unit is never guessed in silence."""

import math
import re
from collections.abc import Callable, Mapping

import numpy as np

from diffcar.base.errors import InputError
from diffcar.identification.logs.channels import CHANNELS
from diffcar.io.columns import Choice, Column
from diffcar.io.numbers import ANY, Span
from diffcar.io.unit_spellings import size_of, usual_units

Warn = Callable[[str], None]

_FULL_TRAVEL = re.compile(r"(\d+\.?\d*)\s*(.*)")
_ENDS = re.compile(r"(\d+(?:\.\d+)?)\.\.(\d+(?:\.\d+)?)")
_PLAIN_SHARES = ("", "0-1", "0..1", "-1..1", "1", "ratio", "fraction", "share", "bool")
_IMPLIED = {"time": "s", "rpm": "rpm"}
# No engine runs at less of the highest rpm than this.
_IDLE_SHARE = 0.003
_LONGEST_STEP_S = 2.0
_DAY_S = 86_400


def sizes_of(
    columns: Mapping[str, Column],
    values: Mapping[str, np.ndarray],
    choices: Mapping[str, Choice],
    warn: Warn,
) -> dict[str, float]:
    """With their signs. One error asks for all the units that are missing."""
    sizes, problems, flags = {}, [], []
    for name, column in columns.items():
        choice, kind = choices[name], CHANNELS[name].kind
        unit, peak = choice.unit or column.unit, float(np.nanmax(np.abs(values[name])))
        if kind == "count" or not peak:
            size = 1.0
        elif kind == "share":
            size = _share(name, column, choice.unit, peak, warn)
        else:
            is_g = re.search(r"(^|_)g(_|$)", column.name) and kind == "acceleration"
            size = size_of(unit or ("g" if is_g else _IMPLIED.get(name, "")), kind)
        if math.isnan(size):
            problems.append(_problem(kind, column, unit, peak))
            example = f"{peak:.0f}" if kind == "share" else usual_units(kind)[0]
            given = f"{name}={choice.column}:{example}"
            flags.append(
                f'--column "{given}"' if re.search(r"[^\w=:/%#.-]", given) else f"--column {given}"
            )
        sizes[name] = size * (choice.sign or 1)
    if problems:
        raise InputError(
            f"{' '.join(problems)} Say which, as in: {' '.join(flags)}. "
            "Or leave a channel out, with none after its =."
        )
    return sizes


def span_of(name: str, column: Column, choices: Mapping[str, Choice]) -> Span:
    """The values that a running car can give, in the column's own unit."""
    channel, given = CHANNELS[name], choices[name].unit if name in choices else ""
    if channel.kind == "count":
        return ANY
    most = channel.most / size_of(given or column.unit or _IMPLIED.get(name, ""), channel.kind)
    return ANY if math.isnan(most) else (_IDLE_SHARE * most if name == "rpm" else -most, most)


def in_si(name: str, values: np.ndarray, size: float, choice: Choice | None) -> np.ndarray:
    """A pedal counts from its rest, if the user gave both its ends."""
    ends = _ENDS.fullmatch(choice.unit) if choice else None
    rest = float(ends[1]) if ends else 0.0
    scaled = (values - rest) * size
    if rest and np.nanmax(scaled) < 0 and (low := np.nanmin(values)) < (high := np.nanmax(values)):
        raise InputError(
            f"the {name} runs from {low:g} to {high:g}, and so never reaches its rest of {rest:g}. "
            "Give both ends in the column's own unit."
        )
    return scaled.astype(np.float32)


def elapsed_s(raw: np.ndarray, size: float) -> np.ndarray:
    """Seconds from the first row. `size` is that of the clock's unit."""
    time = _past_midnight(_unpacked(raw)) if size == 1 else raw
    steps = np.diff(time) * size
    if len(steps) and np.mean(steps > 0) <= np.mean(steps < 0):
        raise InputError("its time does not rise. Sort the rows by time, or give --rate-hz.")
    if len(steps) and np.mean(steps == 0) > 0.5:
        raise InputError("most rows repeat the time above. Save more decimals, or give --rate-hz.")
    if len(steps) and (step := np.median(steps[steps > 0])) > _LONGEST_STEP_S:
        raise InputError(
            f"its rows are {step:g} s apart, which is too slow for a car. "
            "If the time is in another unit, say so, as in: --column time=:ms."
        )
    return (time - time[0]) * size


def _unpacked(raw: np.ndarray) -> np.ndarray:
    """From HHMMSS.SS, which shows as a leap from 59 to 100. Within a minute it is seconds too."""
    hours, minutes, seconds = raw // 10_000, raw // 100 % 100, raw % 100
    if not np.all((hours >= 0) & (hours < 24) & (minutes < 60) & (seconds < 60)):
        return raw
    time = 3600 * hours + 60 * minutes + seconds
    is_smooth = np.diff(time) % _DAY_S <= _LONGEST_STEP_S
    return time if np.any(is_smooth & (np.diff(raw // 100) != 0)) else raw


def _past_midnight(time: np.ndarray) -> np.ndarray:
    wraps = np.abs(np.diff(time, prepend=time[0]) + _DAY_S) <= _LONGEST_STEP_S
    return time + _DAY_S * np.cumsum(wraps)


def _share(name: str, column: Column, given: str, peak: float, warn: Warn) -> float:
    """In place of a unit, the user may give the value at full travel, or both ends."""
    if (ends := _ENDS.fullmatch(given)) and float(ends[1]) != float(ends[2]):
        return 1 / (float(ends[2]) - float(ends[1]))
    if (full := _FULL_TRAVEL.fullmatch(given)) and float(full[1]):
        if full[2] in ("", column.unit):
            return 1 / float(full[1])
        return size_of(column.unit, "pressure") / size_of(full[2], "pressure") / float(full[1])
    if (unit := given or column.unit).lower() not in _PLAIN_SHARES:
        return size_of(unit, "share")
    if peak <= CHANNELS[name].most:
        return 1.0
    # Steering that passes 1 may as well be an angle.
    if peak > 100 or name == "steer":
        return math.nan
    warn(f"{column} has no unit and reaches {peak:g}, so it is read as percent.")
    return 0.01


def _problem(kind: str, column: Column, unit: str, peak: float) -> str:
    if kind == "share":
        most = f"{peak:g} {unit}".rstrip()
        return f"{column} reaches {most}, and its value at full travel is unknown."
    *others, last = usual_units(kind)
    problem = f"is in {unit}, which is no unit of {kind}" if unit else "has no unit"
    return f"{column} {problem}: it may be {', '.join(others)} or {last}."
