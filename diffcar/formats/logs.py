"""Logs: which column is which channel, and in what unit."""

import dataclasses
import re
import warnings
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from diffcar.base.errors import InputError, located
from diffcar.formats.columns import Choice, Column
from diffcar.formats.files import InputWarning
from diffcar.formats.scales import Warn, sizes_of
from diffcar.formats.tables import Table, open_table
from diffcar.formats.units import kinds_of
from diffcar.identification.channels import CHANNELS, SIDEWAYS, SPEEDS, Log
from diffcar.identification.signs import flipped

# Our own trace says "steer_angle" for the front wheels. Elsewhere, that is the steering wheel.
_OWN_ANGLE = "steer_angle_deg"
_LEVERS = {"d": 1.0, "drive": 1.0, "n": 0.0, "neutral": 0.0, "r": -1.0, "reverse": -1.0}
_WORDS = {
    "selector": _LEVERS | {"p": 0.0},
    "gear": {word: value for word, value in _LEVERS.items() if value < 1} | {"p": 0.0},
}
_NEEDED = ("time", "throttle", "brake", "steer", "steering_wheel", "speed", "forward_speed")
# A channel may pass its limit in this share of its rows, which are then blanks.
_GLITCHES = 0.02
_LONGEST_STEP_S = 2.0


@dataclasses.dataclass(frozen=True, kw_only=True)
class Hints:
    """What the user says of the logs."""

    choices: Mapping[str, Choice] = dataclasses.field(default_factory=dict)
    steering_ratio: float | None = None
    rate_hz: float | None = None


def read_log(path: Path, hints: Hints) -> tuple[Log, dict[str, Column]]:
    """The log in SI, and the column of each channel."""

    def known(column: Column) -> bool:
        return bool(_channel_of(column)) or any(c.names(column) for c in hints.choices.values())

    def warn(message: str) -> None:
        warnings.warn(f"{path}: {message}", InputWarning, stacklevel=2)

    with located(path):
        table = open_table(path, known)
        columns, raw, lines = _read(table, hints)
        sizes = sizes_of(columns, raw, hints.choices, warn)
        time = _time(raw.pop("time", None), sizes.get("time", 1), lines, hints)
        channels = {name: (raw.pop(name) * sizes[name]).astype(np.float32) for name in list(raw)}
        for name in list(channels):
            if problem := _without_glitches(name, channels[name], lines):
                message = f"{columns[name]} {problem}. Check its unit: --column {name}=:UNIT"
                if name in _NEEDED or name in hints.choices:
                    raise InputError(f"{message}.")
                warn(f"{message}. It is left out.")
                del channels[name]
        _steer(channels, columns, hints, warn)
        kept = ~np.isnan(time)
        log = Log(str(path), time[kept], {name: x[kept] for name, x in channels.items()})
        for name, other in flipped(log).items():
            given = "steering_wheel" if name not in columns else name
            message = f"{columns[given]} runs against {other.replace('_', ' ')}"
            if given in hints.choices and hints.choices[given].sign:
                warn(f"{message}. Check the sign in {hints.choices[given].flag}.")
            else:
                warn(f"{message}, so its sign is turned.")
                log.channels[name] *= -1
    used = {*channels, "time", *(["steering_wheel"] * ("steer_angle" in channels))}
    return log, {name: column for name, column in columns.items() if name in used}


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
    table: Table, hints: Hints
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
    values, lines = table.read(list(found), {c: _WORDS.get(name, {}) for c, name in found.items()})
    counts, best = np.sum(~np.isnan(values), axis=0), {}
    for index, (column, name) in enumerate(found.items()):
        merit = counts[index], bool(column.unit)
        if counts[index] and (name not in best or merit > best[name][0]):
            best[name] = merit, column, values[:, index]
    _check_found(table, set(best), hints)
    order = [name for name in CHANNELS if name in best]
    return {k: best[k][1] for k in order}, {k: best[k][2] for k in order}, lines


def _check_found(table: Table, names: set[str], hints: Hints) -> None:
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
    known = raw[~np.isnan(raw)]
    steps = np.diff(known) * size
    if len(steps) and np.mean(steps > 0) <= np.mean(steps < 0):
        raise InputError("its time does not rise. Sort the rows by time, or give --rate-hz.")
    if len(steps) and np.mean(steps == 0) > 0.5:
        raise InputError("most rows repeat the time above. Save more decimals, or give --rate-hz.")
    if len(steps) and (step := np.median(steps[steps > 0])) > _LONGEST_STEP_S:
        raise InputError(
            f"its rows are {step:g} s apart, which is too slow for a car. "
            "If the time is in another unit, say so, as in: --column time=:ms."
        )
    return (raw - known[0]) * size


def _without_glitches(name: str, values: np.ndarray, lines: np.ndarray) -> str | None:
    """Blanks the impossible values. If there are many, it says so."""
    channel = CHANNELS[name]
    wrong = np.abs(values) > channel.most
    if channel.kind == "count":
        # A logger that resamples its channels also draws lines between the gears.
        values[:] = values.round()
        wrong |= values < -1
    if wrong.sum() > _GLITCHES * np.sum(~np.isnan(values)):
        value = f"{values[wrong.argmax()] / channel.size:.4g} {channel.unit}".rstrip()
        return f"is {value} on line {lines[wrong.argmax()]}, which no car reaches"
    values[wrong] = np.nan
    return None


def _steer(
    channels: dict[str, np.ndarray], columns: Mapping[str, Column], hints: Hints, warn: Warn
) -> None:
    """Leaves the steering as an input or as the wheels' angle, or else drops what needs it."""
    wheel = channels.pop("steering_wheel", None)
    if wheel is not None and not channels.keys() & {"steer", "steer_angle"}:
        if hints.steering_ratio is None and np.nanmax(np.abs(wheel)) > 0:
            raise InputError(
                f"{columns['steering_wheel']} is an angle, and may be the steering wheel's. Give "
                "its ratio to the front wheels' as in --steering-ratio 15, or 1 if it is theirs."
            )
        channels["steer_angle"] = wheel / np.float32(hints.steering_ratio or 1)
    unexplained = () if channels.keys() & {"steer", "steer_angle"} else SIDEWAYS
    if lost := [str(columns[k]) for k in unexplained if channels.pop(k, None) is not None]:
        warn(f"no column has the steering, so these are left out: {', '.join(lost)}.")
    for pedal in sorted({"throttle", "brake"} - channels.keys()):
        warn(f"no column has the {pedal}, so it is taken as never pressed.")
