"""The options that say which variants a sweep has."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from diffcar.base.errors import InputError, located
from diffcar.io.numbers import number_in
from diffcar.sweeps.layout import Layout, Variable, check_distinct
from diffcar.sweeps.process_group import check_whole
from diffcar.sweeps.variants import Grid, Sample, Variants, rounded_to_digits
from diffcar.sweeps.variants_file import read_table
from diffcar.tuning.dial_space import DEFAULT, Bounds

MAX_STEPS = 100_000
# Enough for any step, and few enough that 0.1 + 0.2 reads 0.3.
_GRID_DIGITS = 12
# Values by path, or texts as the flags take them.
ByPath = Mapping[str, Any] | Sequence[str]


def read_variants(
    layout: Layout, grid: ByPath, sobol: int | None, vary: ByPath, seed: int | None, table: Any
) -> Variants:
    grid, vary = _as_flags(grid, ","), _as_flags(vary, ":")
    if sobol is None and (vary or seed is not None):
        raise InputError("--vary and --seed belong to a sample. Add --sobol N, or use --grid.")
    if bool(grid) + (sobol is not None) + (table is not None) != 1:
        raise InputError(
            "give the variants in one way: --grid PATH=LOW:HIGH:COUNT, --sobol N or --table FILE."
        )
    if table is not None:
        return read_table(table, layout)
    if sobol is not None:
        check_whole("--seed", seed or 0, 0, 2**32 - 1)
        ranges = dict(_range(flag, layout) for flag in vary or [DEFAULT])
        if len(ranges) < len(vary):
            raise InputError("--vary names a path twice. Keep one.")
        with located("--sobol"):
            return Sample(layout, ranges, sobol, seed or 0)
    variables, axes = zip(*(_axis(flag, layout) for flag in grid), strict=True)
    with located("--grid"):
        check_distinct(variables)
        variants = Grid(variables, axes)
        if found := variants.first_invalid(layout):
            raise InputError(f"variant {found[0]}: {found[1]}")
    return variants


def _as_flags(given: ByPath, separator: str) -> list[str]:
    """So that a call and a command are read by the same rules, and are the same sweep."""
    if not isinstance(given, Mapping):
        return [given] if isinstance(given, str) else list(given)
    return [
        path if values is None else f"{path}={separator.join(map(str, np.ravel(values)))}"
        for path, values in given.items()
    ]


def _axis(flag: str, layout: Layout) -> tuple[Variable, np.ndarray]:
    path, _, text = (part.strip() for part in flag.partition("="))
    is_range = ":" in text
    parts = [part.strip() for part in text.split(":" if is_range else ",")]
    with located(f"--grid {flag}"):
        if not (path and all(parts)) or (is_range and (len(parts) != 3 or "," in text)):
            raise InputError(
                "write PATH=LOW:HIGH:COUNT or PATH=A,B,C, as in chassis.mass_kg=1000:1400:5."
            )
        variable, given = layout.variable(path), [number_in(part) for part in parts]
        if is_range:
            count = given.pop()
            if isinstance(count, str) or not 2 <= count <= MAX_STEPS or count % 1:
                raise InputError(
                    f"COUNT is {parts[2]}. Use a whole number from 2 to {MAX_STEPS:,}."
                )
            low, high = (variable.spec.number(path, end) for end in given)
            steps = rounded_to_digits(np.linspace(low, high, int(count)), _GRID_DIGITS)
            given = [low, *steps[1:-1].tolist(), high]
        values = np.array([variable.spec.number(path, value) for value in given])
    in_words = any(isinstance(value, str) for value in given)
    return dataclasses.replace(variable, in_words=in_words), values


def _range(flag: str, layout: Layout) -> tuple[str, Bounds | None]:
    path, equals, text = (part.strip() for part in flag.partition("="))
    with located(f"--vary {flag}"):
        layout.check_setting(path)
        if path and not equals:
            return path, None
        match [number_in(part) for part in text.split(":")]:
            case [float(low), float(high)] if path and "," not in text:
                return path, (low, high)
        raise InputError("write PATH or PATH=LOW:HIGH, as in chassis.mass_kg=1000:1400.")
