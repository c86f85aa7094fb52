"""Logs: which column is which channel, and in what unit."""

import dataclasses
import re
import warnings
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from diffcar.base.errors import InputError, InputWarning, located
from diffcar.formats.columns import Choice, Column
from diffcar.formats.repairs import Repairs
from diffcar.formats.samples import Samples, Wanted, open_samples
from diffcar.formats.scales import rest_of, sizes_of, span_of
from diffcar.formats.units import kinds_of
from diffcar.identification.channels import CHANNELS, SPEEDS, Log

# Our own trace says "steer_angle" for the front wheels. Elsewhere, that is the steering wheel.
_OWN_ANGLE = "steer_angle_deg"
_LEVERS = {"d": 1.0, "drive": 1.0, "n": 0.0, "neutral": 0.0, "r": -1.0, "reverse": -1.0}
_WORDS = {
    "selector": _LEVERS | {"p": 0.0},
    "gear": {word: value for word, value in _LEVERS.items() if value < 1} | {"p": 0.0},
}
_LONGEST_STEP_S = 2.0


@dataclasses.dataclass(frozen=True, kw_only=True)
class Hints:
    """What the user says of the logs."""

    choices: Mapping[str, Choice] = dataclasses.field(default_factory=dict)
    steering_ratio: float | None = None
    rate_hz: float | None = None


def read_log(path: Path, hints: Hints) -> tuple[Log, dict[str, Column]]:
    """The log in SI, and the column of each channel."""

    def known(column: Column) -> str | None:
        by_hand = any(choice.names(column) for choice in hints.choices.values())
        return column.name if by_hand or _channel_of(column) else None

    def warn(message: str) -> None:
        warnings.warn(f"{path}: {message}", InputWarning, stacklevel=2)

    with located(path):
        table = open_samples(path, known)
        columns, raw, lines = _read(table, hints)
        sizes = sizes_of(columns, raw, hints.choices, warn)
        time = _time(raw.pop("time", None), sizes.get("time", 1), lines, hints)
        channels = {name: _scaled(name, raw.pop(name), sizes[name], hints) for name in list(raw)}
        log = Log(str(path), time, channels)
        Repairs(log, lines, columns, hints.choices, warn).make(hints.steering_ratio)
    return log, {
        name: columns[name] for name in CHANNELS if name in (*channels, "time") and name in columns
    }


def _scaled(name: str, values: np.ndarray, size: float, hints: Hints) -> np.ndarray:
    return ((values - rest_of(hints.choices.get(name))) * size).astype(np.float32)


def _channel_of(column: Column) -> str | None:
    if column.label == _OWN_ANGLE:
        return "steer_angle"
    name, kinds = column.name.replace("_", ""), kinds_of(column.unit)
    named = [key for key, channel in CHANNELS.items() if re.fullmatch(channel.names, name)]
    # "Lat" with no unit is more likely a latitude.
    if name in ("lat", "long") and "acceleration" not in kinds:
        return None
    fitting = [key for key in named if CHANNELS[key].kind in kinds]
    return next(iter(fitting or named), None)


def _read(
    table: Samples, hints: Hints
) -> tuple[dict[str, Column], dict[str, np.ndarray], np.ndarray]:
    """Of several columns for one channel, the fullest."""
    by_hand = {k: table.find(c) for k, c in hints.choices.items() if c.column and not c.is_none}
    found = {column: name for name, column in by_hand.items()}
    for column in table.columns:
        name = _channel_of(column)
        if name and column not in found and not getattr(hints.choices.get(name), "column", ""):
            found[column] = name
    if hints.rate_hz:
        found = {column: name for column, name in found.items() if name != "time"}
    _check_found(table, set(found.values()), hints)
    try:
        values, lines = table.read(
            [Wanted(c, span_of(k, c, hints.choices), _WORDS.get(k, {})) for c, k in found.items()]
        )
    except InputError as error:
        gears = (c for c, name in found.items() if name == "gear" and f"{c} is 'D" in str(error))
        for column in gears:
            fix = f"It is a selector: add --column 'selector={column}'."
            raise InputError(f"{str(error).partition('. ')[0]}. {fix}") from None
        raise
    if clocks := [index for index, name in enumerate(found.values()) if name == "time"]:
        timed = ~np.isnan(
            values[:, max(clocks, key=lambda n: np.sum(values[:, n] == values[:, n]))]
        )
        values, lines = values[timed], lines[timed]
    counts, best = np.sum(~np.isnan(values), axis=0), {}
    for index, (column, name) in enumerate(found.items()):
        # A throttle's own position does not start at 0, and the pedal's does.
        merit = (
            bool(re.search("ped|accelerator", column.name)) and name == "throttle",
            counts[index],
            bool(column.unit),
        )
        if counts[index] and (name not in best or merit > best[name][0]):
            best[name] = merit, column, values[:, index]
    _check_found(table, set(best), hints)
    order = [name for name in CHANNELS if name in best]
    return {k: best[k][1] for k in order}, {k: best[k][2] for k in order}, lines


def _check_found(table: Samples, names: set[str], hints: Hints) -> None:
    labels = ", ".join(str(column) for column in table.columns[:30])
    for name, choice in hints.choices.items():
        if name not in names and not choice.is_none:
            raise InputError(f"{choice.flag}: no column has values for {name}. It has: {labels}.")
    lacks = {
        "the time": ("time" in names or hints.rate_hz, "--column time=NAME, or give --rate-hz"),
        "a speed": (names & set(SPEEDS), "--column speed=NAME"),
        "a pedal": (names & {"throttle", "brake"}, "--column throttle=NAME or brake=NAME"),
    }
    for what, (has, flag) in lacks.items():
        if not has:
            raise InputError(f"no column has {what}. Name it with {flag}. It has: {labels}.")


def _time(raw: np.ndarray | None, size: float, lines: np.ndarray, hints: Hints) -> np.ndarray:
    if raw is None:
        return np.arange(len(lines)) / (hints.rate_hz or 1)
    steps = np.diff(raw) * size
    if len(steps) and np.mean(steps > 0) <= np.mean(steps < 0):
        raise InputError("its time does not rise. Sort the rows by time, or give --rate-hz.")
    if len(steps) and np.mean(steps == 0) > 0.5:
        raise InputError("most rows repeat the time above. Save more decimals, or give --rate-hz.")
    if len(steps) and (step := np.median(steps[steps > 0])) > _LONGEST_STEP_S:
        raise InputError(
            f"its rows are {step:g} s apart, which is too slow for a car. "
            "If the time is in another unit, say so, as in: --column time=:ms."
        )
    return (raw - raw[0]) * size
