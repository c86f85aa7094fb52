"""Units as people write them, and what each is in SI."""

import math
import re
import unicodedata

from diffcar.base.units import (
    M_PER_S_PER_KMH,
    RAD_PER_DEG,
    RAD_PER_S_PER_RPM,
    STANDARD_GRAVITY_M_PER_S2,
)

_INCH_M, _FOOT_M, _MILE_M, _POUND_KG = 0.0254, 0.3048, 1609.344, 0.45359237
# The kilogram-force is defined by this, and not by the rounded g of the model.
_KGF_N = 9.80665
_LB_FT_NM = _POUND_KG * _KGF_N * _FOOT_M

# For each kind of quantity: the spellings of each unit, the usual one first.
UNITS = {
    "time": {
        "s|sec|secs|second|seconds|unix time": 1.0, "ms|msec|millis|milliseconds": 1e-3,
        "us|μs|usec": 1e-6, "ns": 1e-9, "min|minutes": 60.0,
    },
    "length": {
        "m|meter|meters|metre|metres": 1.0, "cm": 0.01, "mm": 0.001,
        'in|inch|inches|"': _INCH_M, "ft|feet|foot": _FOOT_M,
    },
    "area": {"m2|sq m|sqm": 1.0, "ft2|sq ft|sqft": _FOOT_M**2},
    "mass": {"kg|kgs": 1.0, "lb|lbs|pounds": _POUND_KG, "t|tonne|tonnes": 1000.0},
    "speed": {
        "km/h|kmh|kph|kmph|km/hr": M_PER_S_PER_KMH, "m/s|mps|m/sec": 1.0,
        "mph|mi/h": _MILE_M / 3600, "ft/s": _FOOT_M, "cm/s": 0.01, "kn|knots|kt": 1852 / 3600,
    },
    "acceleration": {"g": STANDARD_GRAVITY_M_PER_S2, "m/s2|m/s/s|mps2": 1.0, "ft/s2": _FOOT_M},
    "angle": {"deg|°|degree|degrees": RAD_PER_DEG, "rad|radian|radians": 1.0},
    "spin": {
        "deg/s|°/s|dps|deg/sec": RAD_PER_DEG, "rad/s|rad/sec": 1.0,
        "rpm|1/min|r/min|rev/min|revs/min|u/min|min-1": RAD_PER_S_PER_RPM,
    },
    "power": {
        "kW": 1000.0, "hp|bhp": 550 * _LB_FT_NM, "PS|cv|ch|pk": 75 * _KGF_N, "W": 1.0,
    },
    "torque": {
        "Nm": 1.0, "lb-ft|ft-lb|lbf-ft|ft-lbf|lbs-ft|ft-lbs|lb/ft": _LB_FT_NM,
        "kgm|kgf-m|mkg": _KGF_N,
    },
    "share": {"%|pct|percent": 0.01},
    "pressure": {"kPa": 1e3, "bar": 1e5, "psi": _POUND_KG * _KGF_N / _INCH_M**2, "MPa": 1e6},
}  # fmt: skip


def _key(unit: str) -> str:
    text = unicodedata.normalize("NFKC", unit.replace("º", "°")).lower()
    text = re.sub(r"[ _]per[ _]", "/", text)
    return re.sub(r"[\s_.·⋅*^\-\N{EN DASH}\N{HYPHEN}\N{MINUS SIGN}]", "", text)


_SIZES = {
    kind: {_key(word): size for words, size in units.items() for word in words.split("|")}
    for kind, units in UNITS.items()
}


def size_of(unit: str, kind: str) -> float:
    """One of this unit in SI, or NaN if it is no unit of that kind."""
    return _SIZES[kind].get(_key(unit), math.nan)


def kinds_of(unit: str) -> list[str]:
    return [kind for kind, sizes in _SIZES.items() if _key(unit) in sizes]


def usual_units(kind: str) -> list[str]:
    return [words.partition("|")[0] for words in UNITS[kind]]
