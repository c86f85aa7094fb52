"""A figure of ours, and what it is held to."""

import dataclasses
import math

MISS = "**misses**"


def verdict(ok: bool) -> str:
    return "holds" if ok else MISS


class Unavailable(Exception):
    """A check cannot run here. The message says what it needs."""


@dataclasses.dataclass(frozen=True)
class Figure:
    name: str
    ours: str
    expected: str
    ok: bool


def text(value: float, unit: str = "") -> str:
    number = f"{value + 0:.0f}" if abs(value) >= 1000 else f"{value + 0:.3g}"
    return number + (unit if unit in ("%", "°") else f" {unit}".rstrip())


def near(name: str, value: float, expected: float, unit: str = "", share: float = 0.02) -> Figure:
    wanted = f"{text(expected, unit)} ± {100 * share:g}%"
    return Figure(name, text(value, unit), wanted, abs(value / expected - 1) <= share)


def between(name: str, value: float, low: float, high: float, unit: str = "") -> Figure:
    wanted = f"{low:.3g} to {text(high, unit)}"
    if math.isinf(low):
        wanted = f"at most {text(high, unit)}"
    elif math.isinf(high):
        wanted = f"at least {text(low, unit)}"
    return Figure(name, text(value, unit), wanted, bool(low <= value <= high))


def at_most(name: str, value: float, high: float, unit: str = "") -> Figure:
    return between(name, value, -math.inf, high, unit)


def at_least(name: str, value: float, low: float, unit: str = "") -> Figure:
    return between(name, value, low, math.inf, unit)


def falls(name: str, before: float, after: float, published: str, unit: str = "") -> Figure:
    """A finding whose direction must hold, by more than rounding."""
    ours = f"{text(before)} → {text(after, unit)}"
    return Figure(name, ours, published, bool(after < before - 0.01 * abs(before)))


def rises(name: str, before: float, after: float, published: str, unit: str = "") -> Figure:
    ours = f"{text(before)} → {text(after, unit)}"
    return Figure(name, ours, published, bool(after > before + 0.01 * abs(before)))
