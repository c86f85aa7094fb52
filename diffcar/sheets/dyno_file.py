"""Torque curves: a dyno's table, or the power.lut of an Assetto Corsa car."""

import dataclasses
import math
import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from diffcar.base.errors import InputError, located
from diffcar.base.units import RAD_PER_S_PER_RPM
from diffcar.io.columns import Choice, Column, Columns, parse_choices
from diffcar.io.samples import Samples, Wanted, open_samples
from diffcar.io.unit_spellings import kinds_of, size_of, usual_units
from diffcar.sheets.assetto import with_boost
from diffcar.sheets.torque_curve import TorqueCurve

# Each column's kind of unit, and the words that name it.
_ROLES = {
    "rpm": ("spin", re.compile("rpm|revs|engine_?speed")),
    "torque": ("torque", re.compile("torque|(^|_)w?tr?q($|_)")),
    "power": ("power", re.compile("power|(^|_)(r?w|b)?hp($|_)")),
}
_NOT_THE_ENGINE = re.compile("(roller|drum|wheel)_?(rpm|speed)?")
# A dyno works its power out from its torque, so the two differ only by rounding, or as hp and PS.
_SAME_CURVE = 0.03
# Rows of one speed that differ by more than this share of the peak are from different runs.
_SAME_RUN = 0.1
_ZIGZAG, _MOST_TURNS = 0.1, 3
# Of a curve of so many points, none stands so many times above all the others.
_DETAILED, _SPIKE = 6, 1.5
# At a run's end, torque that falls by so many peaks per top rpm shows the throttle closing.
_LIFT_OFF = 10
_FINE_POINTS = 200
_LEAST_RPM, _TOP_RPM = 100, (1000, 30_000)
_TOP_TORQUE_NM = (1, 20_000)


def read_curve(path: Path, columns: Columns = ()) -> tuple[TorqueCurve, list[str]]:
    """The curve, and any warnings about it."""
    choices, is_lut = parse_choices(columns, _ROLES), path.suffix.lower() == ".lut"
    with located(path):
        curve, warnings = _read(path, choices, is_lut)
    return with_boost(curve, path.parent) if is_lut else curve, [f"{path}: {x}" for x in warnings]


def _read(path: Path, choices: Mapping[str, Choice], is_lut: bool) -> tuple[TorqueCurve, list[str]]:
    def known(column: Column) -> str | None:
        # The comments of a .lut are no header.
        return column.name if not is_lut and any(_is(x, column) for x in _ROLES) else None

    table = open_samples(path, known)
    found = _columns(table, choices, is_lut)
    roles = [(role, column) for role, columns in found.items() for column in columns]
    values, lines = table.read([_wanted(*each) for each in roles])
    values *= [(role in choices and choices[role].sign) or 1 for role, _ in roles]
    spin, (role, source) = values[:, 0] * _size(*roles[0]), roles[1]
    rpm = np.round(spin / RAD_PER_S_PER_RPM, 6)
    # At rest, power says nothing of the torque.
    by_power = values.T / np.where(spin > 0, spin, np.nan)
    if role == "power":
        return _straight_in_power(_curve(rpm, by_power[1] * _size(role, source), lines)), []
    powers = {column: by_power[n] for n, (_, column) in enumerate(roles) if n > 1}
    size, warnings = _torque_size(source, values[:, 1], powers)
    return _curve(rpm, values[:, 1] * size, lines), warnings


def _unit(role: str, column: Column) -> str:
    """A header may be no more than its unit."""
    if column.unit or _ROLES[role][0] in kinds_of(column.label):
        return column.unit or column.label
    if role == "power" and re.fullmatch("r?whp", column.name):
        return "hp"
    return "rpm" if role == "rpm" else ""


def _is(role: str, column: Column) -> bool:
    kind, words = _ROLES[role]
    if role == "rpm" and _NOT_THE_ENGINE.fullmatch(column.name):
        return False
    return bool(words.search(column.name)) or kind in kinds_of(column.unit or column.label)


def _columns(
    table: Samples, choices: Mapping[str, Choice], is_lut: bool
) -> dict[str, list[Column]]:
    """The rpm, and then one torque with any powers to check it by, or else one power."""
    found = {role: [c for c in table.columns if _is(role, c)] for role in _ROLES}
    if is_lut and not any(found.values()) and table.columns[1:]:
        rpm, torque = table.columns[:2]
        found |= {"rpm": [rpm], "torque": [dataclasses.replace(torque, unit=torque.unit or "Nm")]}
    for role, choice in choices.items():
        if choice.column:
            found[role] = [] if choice.is_none else [table.find(choice)]
        if choice.unit:
            found[role] = [dataclasses.replace(c, unit=choice.unit) for c in found[role]]
    if found["power"] and "torque" not in choices and getattr(choices.get("power"), "column", ""):
        found["torque"] = []
    for role, columns in found.items():
        if columns[1:] and not (role == "power" and found["torque"]):
            listed = ", ".join(f"#{column.number} {column}" for column in columns)
            raise InputError(
                f"several columns hold {role}: {listed}. "
                f'Choose one, as in --column "{role}=#{columns[0].number}".'
            )
    if not found["rpm"]:
        raise InputError('no column holds the rpm. Name it, as in --column "rpm=#1".')
    if not (found["torque"] or found["power"]):
        raise InputError('no column holds torque or power. Name it, as in --column "torque=#2:Nm".')
    return found


def _wanted(role: str, column: Column) -> Wanted:
    if role != "rpm":
        return Wanted(column)
    per_rpm = RAD_PER_S_PER_RPM / _size(role, column)
    return Wanted(column, (_LEAST_RPM * per_rpm, _TOP_RPM[1] * per_rpm))


def _size(role: str, column: Column) -> float:
    kind, unit = _ROLES[role][0], _unit(role, column)
    if role == "rpm" and re.search("(?i)[x×*] ?1,?000", f"{column.label} {unit}"):
        return 1000 * RAD_PER_S_PER_RPM
    size = size_of(unit, kind)
    if math.isnan(size):
        fault = f"is in {unit!r}, which is no unit of {role}" if unit else "has no unit"
        units = ["rpm", "rad/s"] if role == "rpm" else usual_units(kind)
        raise InputError(
            f'{column} {fault}. Give it, as in --column "{role}=#{column.number}:{units[0]}", '
            f"with one of: {', '.join(units)}."
        )
    return size


def _torque_size(
    column: Column, torque: np.ndarray, by_power: Mapping[Column, np.ndarray]
) -> tuple[float, list[str]]:
    """Where the torque has no unit, a power beside it may show which it is."""
    ratios, compared = [], []
    for power, values in by_power.items():
        if (both := (torque > 0) & (values > 0)).any():
            ratio, stated = np.median(values[both] / torque[both]), _unit("power", power)
            units = [stated] if "power" in kinds_of(stated) else usual_units("power")
            ratios += [ratio * size_of(unit, "power") for unit in units]
            compared.append(str(power))
    sizes = [size_of(unit, "torque") for unit in usual_units("torque")]
    agreeing = [size for size in sizes if any(abs(x / size - 1) < _SAME_CURVE for x in ratios)]
    if len(agreeing) == 1 and not _unit("torque", column):
        return agreeing[0], []
    size = _size("torque", column)
    if size in agreeing or not compared:
        return size, []
    return size, [
        f"{column} is not the same curve as {' or '.join(compared)}, and the torque is used. "
        f'Check their units, or use the power, as in --column "power={compared[-1]}".'
    ]


def _straight_in_power(curve: TorqueCurve) -> TorqueCurve:
    """Between points far apart, a straight torque would bulge past the stated power."""
    rpm = np.union1d(curve.rpm, np.linspace(curve.rpm[0], curve.rpm[-1], _FINE_POINTS))
    return TorqueCurve(rpm, np.interp(rpm, curve.rpm, curve.torque_nm * curve.rpm) / rpm)


def _curve(rpm: np.ndarray, torque: np.ndarray, lines: np.ndarray) -> TorqueCurve:
    # Zeros at the ends only close the table. Kept, they would leave no torque to move off with.
    pulls = (rpm >= 0) & (torque > 0)
    speeds, group = np.unique(rpm[pulls], return_inverse=True)
    if len(speeds) < 2:
        raise InputError("it needs torque above zero at two speeds or more. Check its columns.")
    for line in lines[(torque <= 0) & (speeds[0] < rpm) & (rpm < speeds[-1])]:
        raise InputError(
            f"line {line}: the torque is not above zero. Keep only one run at full throttle."
        )
    torque, lines = torque[pulls], lines[pulls]
    mean = np.bincount(group, torque) / np.bincount(group)
    for line in lines[np.abs(torque - mean[group]) > _SAME_RUN / 2 * mean.max()]:
        raise InputError(f"line {line}: another row has this rpm, and other torque. Keep one run.")
    if len(mean) >= _DETAILED and mean.max() > _SPIKE * np.sort(mean)[-2]:
        raise InputError(
            f"line {lines[torque.argmax()]}: the torque is far above all the others. Correct it, "
            "or take the line out."
        )
    lifts = -np.diff(mean) / np.diff(speeds) > _LIFT_OFF * mean.max() / speeds[-1]
    end = max(len(mean) - int(np.cumprod(lifts[::-1]).sum()), 2)
    speeds, mean = speeds[:end], mean[:end]
    steps = np.diff(mean)
    jumps = np.flatnonzero(np.abs(steps) > _ZIGZAG * mean.max())
    if np.sum(np.diff(np.sign(steps[jumps])) != 0) > _MOST_TURNS:
        raise InputError(
            f"from {speeds[jumps[0]]:g} rpm on, the torque zigzags, as two runs or a lift-off make "
            "it. Keep only one run at full throttle."
        )
    limits = (speeds[-1], _TOP_RPM, "rpm"), (mean.max(), _TOP_TORQUE_NM, "Nm")
    for top, (low, high), unit in limits:
        if not low <= top <= high:
            raise InputError(
                f"it goes up to {top:g} {unit}, where an engine reaches {low} to {high}. "
                "Check its units, and write numbers without thousands marks."
            )
    return TorqueCurve(speeds, mean)
