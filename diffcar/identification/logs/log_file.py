"""Logs: which column is which channel, and in what unit."""

import dataclasses
import re
import warnings
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from diffcar.base.errors import InputError, InputWarning, located
from diffcar.identification.logs.channels import CHANNELS, SPEEDS, Log
from diffcar.identification.logs.loggers import Meaning, meanings_of, with_vbox_units
from diffcar.identification.logs.repairs import Repairs
from diffcar.identification.logs.scales import elapsed_s, in_si, sizes_of, span_of
from diffcar.io.columns import Choice, Column
from diffcar.io.samples import Samples, Wanted, open_samples
from diffcar.io.unit_spellings import kinds_of

# Our own trace says "steer_angle" for the front wheels. Elsewhere, that is the steering wheel.
_OWN_ANGLE = "steer_angle_deg"
_LEVERS = {"d": 1.0, "drive": 1.0, "n": 0.0, "neutral": 0.0, "r": -1.0, "reverse": -1.0}
_WORDS = {
    "selector": _LEVERS | {"p": 0.0},
    "gear": {word: value for word, value in _LEVERS.items() if value < 1} | {"p": 0.0},
}

Choices = Mapping[str, Choice]


def read_log(
    path: Path, choices: Choices, steering_ratio: float | None, rate_hz: float | None
) -> Log:
    warned: list[str] = []

    def known(column: Column) -> str | None:
        by_hand = any(choice.names(column) for choice in choices.values())
        return column.name if by_hand or _channel_of(column) else None

    def warn(message: str) -> None:
        warned.append(f"{path}: {message}")
        warnings.warn(warned[-1], InputWarning, stacklevel=2)

    with located(path):
        table = with_vbox_units(open_samples(path, known))
        meanings = _meanings(table, choices)
        if rate_hz:
            meanings = {c: meaning for c, meaning in meanings.items() if meaning.channel != "time"}
        _check_found(table, {meaning.channel for meaning in meanings.values()}, choices, rate_hz)
        values, lines = _values(table, meanings, choices)
        indices = _fullest(meanings, values)
        columns = {name: list(meanings)[index] for name, index in indices.items()}
        raw = {name: values[:, index] for name, index in indices.items()}
        _check_found(table, set(columns), choices, rate_hz)
        said = {k: _said(c, meanings[c], choices.get(k)) for k, c in columns.items()}
        sizes = sizes_of(columns, raw, said, warn)
        for column in (column for column in columns.values() if meanings[column].note):
            warn(f"{column} {meanings[column].note}")
        if "time" in raw:
            time = elapsed_s(raw.pop("time"), sizes["time"])
        else:
            time = np.arange(len(lines)) / (rate_hz or 1)
        channels = {name: in_si(name, raw[name], sizes[name], choices.get(name)) for name in raw}
        log = Log(str(path), time, channels, sizes, warnings=warned)
        Repairs(log, lines, columns, choices, warn).make(steering_ratio)
    kept = [name for name in CHANNELS if name in (*channels, "time") and name in columns]
    log.labels.update({name: _label(columns[name], choices.get(name)) for name in kept})
    return log


def _label(column: Column, choice: Choice | None) -> str:
    """With the unit that it is read in, unless its name has that."""
    unit = (choice and choice.unit) or column.unit
    return str(column) if unit in column.label else f"{column} [{unit}]"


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


def _meanings(table: Samples, choices: Choices) -> dict[Column, Meaning]:
    """Of the columns to read. One that is named by hand is taken as it stands."""
    by_hand = {k: choice for k, choice in choices.items() if choice.column}
    found = {table.find(c): Meaning(name) for name, c in by_hand.items() if not c.is_none}
    known = meanings_of(table.columns)
    for column in table.columns:
        meaning = known.get(column) or Meaning(_channel_of(column) or "none")
        if meaning.channel not in ("none", *by_hand):
            found.setdefault(column, meaning)
    return found


def _said(column: Column, meaning: Meaning, choice: Choice | None) -> Choice:
    """What the user says of a column, or else the log, or else what its logger is known to do."""
    choice = choice or Choice("", "", "", None)
    unit = choice.unit or ("" if kinds_of(column.unit) else meaning.unit)
    return dataclasses.replace(choice, unit=unit, sign=choice.sign or meaning.sign)


def _values(
    table: Samples, meanings: Mapping[Column, Meaning], choices: Choices
) -> tuple[np.ndarray, np.ndarray]:
    """Rows by columns, and each row's line. Only the rows that have a time are kept."""
    flags = list({meaning.when: None for meaning in meanings.values() if meaning.when})
    wanted = [
        Wanted(column, span_of(m.channel, column, choices), _WORDS.get(m.channel, {}))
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
    if clocks := [n for n, meaning in enumerate(meanings.values()) if meaning.channel == "time"]:
        timed = max(~np.isnan(values[:, clocks].T), key=np.sum)
        return values[timed], lines[timed]
    return values, lines


def _fullest(meanings: Mapping[Column, Meaning], values: np.ndarray) -> dict[str, int]:
    """For each channel that has values, the index of the best of its columns."""
    counts, merits = np.sum(~np.isnan(values), axis=0), {}
    for index, (column, meaning) in enumerate(meanings.items()):
        # A throttle's own position does not start at 0, and the pedal's does.
        is_pedal = meaning.channel == "throttle" and bool(re.search("ped|accelerator", column.name))
        if counts[index]:
            merit = is_pedal, not meaning.note, counts[index], bool(column.unit)
            merits.setdefault(meaning.channel, {})[index] = merit
    return {name: max(merits[name], key=merits[name].get) for name in CHANNELS if name in merits}


def _check_found(table: Samples, names: set[str], choices: Choices, rate_hz: float | None) -> None:
    labels = ", ".join(str(column) for column in table.columns[:30])
    for name, choice in choices.items():
        if name not in names and not choice.is_none:
            raise InputError(f"{choice.flag}: no column has values for {name}. It has: {labels}.")
    lacks = {
        "the time": ("time" in names or rate_hz, "--column time=NAME, or give --rate-hz"),
        "a speed": (names & set(SPEEDS), "--column speed=NAME"),
        "a pedal": (names & {"throttle", "brake"}, "--column throttle=NAME or brake=NAME"),
    }
    for what, (has, flag) in lacks.items():
        if not has:
            raise InputError(f"no column has {what}. Name it with {flag}. It has: {labels}.")
