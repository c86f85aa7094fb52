"""Logs: which column is which channel, and in what unit."""

import dataclasses
import re
import warnings
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from diffcar.base.errors import InputError, InputWarning, located
from diffcar.identification.logs.channels import CHANNELS, SPEEDS, Log
from diffcar.identification.logs.clocks import elapsed_s
from diffcar.identification.logs.loggers import Meaning, meanings_of
from diffcar.identification.logs.repairs import Repairs
from diffcar.identification.logs.scales import rest_of, sizes_of, span_of
from diffcar.identification.logs.vbox import with_section_units
from diffcar.io.columns import Choice, Column
from diffcar.io.samples import Samples, Wanted, open_samples
from diffcar.io.units import kinds_of

# Our own trace says "steer_angle" for the front wheels. Elsewhere, that is the steering wheel.
_OWN_ANGLE = "steer_angle_deg"
_LEVERS = {"d": 1.0, "drive": 1.0, "n": 0.0, "neutral": 0.0, "r": -1.0, "reverse": -1.0}
_WORDS = {
    "selector": _LEVERS | {"p": 0.0},
    "gear": {word: value for word, value in _LEVERS.items() if value < 1} | {"p": 0.0},
}


@dataclasses.dataclass(frozen=True, kw_only=True)
class Hints:
    """What the user says of the logs."""

    choices: Mapping[str, Choice] = dataclasses.field(default_factory=dict)
    steering_ratio: float | None = None
    rate_hz: float | None = None


def read_log(path: Path, hints: Hints) -> tuple[Log, dict[str, Column]]:
    """The log in SI, and the column of each channel."""
    warned: list[str] = []

    def known(column: Column) -> str | None:
        by_hand = any(choice.names(column) for choice in hints.choices.values())
        return column.name if by_hand or _channel_of(column) else None

    def warn(message: str) -> None:
        warned.append(f"{path}: {message}")
        warnings.warn(warned[-1], InputWarning, stacklevel=2)

    with located(path):
        table = with_section_units(open_samples(path, known))
        meanings = _meanings(table, hints)
        columns, raw, lines = _read(table, meanings, hints)
        said = {k: _said(c, meanings[c], hints.choices.get(k)) for k, c in columns.items()}
        sizes = sizes_of(columns, raw, said, warn)
        for column in (column for column in columns.values() if meanings[column].note):
            warn(f"{column} {meanings[column].note}")
        if "time" in raw:
            time = elapsed_s(raw.pop("time"), sizes["time"])
        else:
            time = np.arange(len(lines)) / (hints.rate_hz or 1)
        channels = {name: _scaled(name, raw.pop(name), sizes[name], hints) for name in list(raw)}
        log = Log(str(path), time, channels, sizes, warnings=warned)
        Repairs(log, lines, columns, hints.choices, warn).make(hints.steering_ratio)
    columns = {k: columns[k] for k in CHANNELS if k in (*channels, "time") and k in columns}
    log.labels.update({k: _label(column, hints.choices.get(k)) for k, column in columns.items()})
    return log, columns


def _label(column: Column, choice: Choice | None) -> str:
    """With the unit that it is read in, unless its name has that."""
    unit = (choice and choice.unit) or column.unit
    return str(column) if unit in column.label else f"{column} [{unit}]"


def _scaled(name: str, values: np.ndarray, size: float, hints: Hints) -> np.ndarray:
    rest = rest_of(hints.choices.get(name))
    scaled = (values - rest) * size
    if rest and np.nanmax(scaled) < 0 and (low := np.nanmin(values)) < (high := np.nanmax(values)):
        raise InputError(
            f"the {name} runs from {low:g} to {high:g}, and so never reaches its rest of {rest:g}. "
            "Give both ends in the column's own unit."
        )
    return scaled.astype(np.float32)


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


def _meanings(table: Samples, hints: Hints) -> dict[Column, Meaning]:
    """Of the columns to read. One that is named by hand is taken as it stands."""
    by_hand = {k: choice for k, choice in hints.choices.items() if choice.column}
    found = {table.find(c): Meaning(name) for name, c in by_hand.items() if not c.is_none}
    known = meanings_of(table.columns)
    for column in table.columns:
        meaning = known.get(column) or Meaning(_channel_of(column) or "none")
        if meaning.channel not in ("none", *by_hand):
            found.setdefault(column, meaning)
    return {c: m for c, m in found.items() if not (hints.rate_hz and m.channel == "time")}


def _said(column: Column, meaning: Meaning, choice: Choice | None) -> Choice:
    """What the user says of a column, or else the log, or else what its logger is known to do."""
    choice = choice or Choice("", "", "", None)
    unit = choice.unit or ("" if kinds_of(column.unit) else meaning.unit)
    return dataclasses.replace(choice, unit=unit, sign=choice.sign or meaning.sign)


def _values(
    table: Samples, meanings: Mapping[Column, Meaning], hints: Hints
) -> tuple[np.ndarray, np.ndarray]:
    flags = list({meaning.when: None for meaning in meanings.values() if meaning.when})
    wanted = [
        Wanted(column, span_of(m.channel, column, hints.choices), _WORDS.get(m.channel, {}))
        for column, m in meanings.items()
    ]
    try:
        values, lines = table.read([*wanted, *map(Wanted, flags)])
    except InputError as error:
        gears = (c for c, m in meanings.items() if m.channel == "gear")
        for column in (column for column in gears if f"{column} is 'D" in str(error)):
            fix = f'It is a selector: add --column "selector={column}".'
            raise InputError(f"{str(error).partition('. ')[0]}. {fix}") from None
        raise
    for own, meaning in zip(values.T, meanings.values(), strict=False):
        for rows, value in [(own == float(code), x) for code, x in meaning.values.items()]:
            own[rows] = value
        if meaning.when:
            own[values[:, len(wanted) + flags.index(meaning.when)] == 0] = np.nan
    return values, lines


def _read(
    table: Samples, meanings: Mapping[Column, Meaning], hints: Hints
) -> tuple[dict[str, Column], dict[str, np.ndarray], np.ndarray]:
    """Of several columns for one channel, the fullest."""
    found = {column: meaning.channel for column, meaning in meanings.items()}
    _check_found(table, set(found.values()), hints)
    values, lines = _values(table, meanings, hints)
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
            not meanings[column].note,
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
