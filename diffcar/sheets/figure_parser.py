"""Figures as a spec sheet prints them: a number in any country's spelling, and its unit."""

import dataclasses
import math
import re
import unicodedata
from typing import Any

from diffcar.base.errors import InputError
from diffcar.io.numbers import number_in
from diffcar.io.unit_spellings import kinds_of, size_of, usual_units

_ABOUT = r"(?i:(?:about|approx\.?|approximately|around|ca?\.|[~≈]) ?)?"
_FIGURE = re.compile(_ABOUT + r"([.,]?\d(?:[\d.,']|\s(?=\d{3}))*)\s*(.*)", re.S)
# As in "155 hp (116 kW)".
_CONVERSION = re.compile(r" ?\(\d[^()]*\)$")
# As in "155 hp @ 6000 rpm".
AT = re.compile(r"\s*@\s*| at ", re.I)
_DASHES = re.compile("[\N{HYPHEN}-\N{HORIZONTAL BAR}\N{MINUS SIGN}]")


@dataclasses.dataclass(frozen=True)
class Quantity:
    """Its range is wide enough for a kart and a truck, and still catches a slip of the unit."""

    kind: str  # as in `units`; empty for a bare number
    unit: str  # of the range
    low: float
    high: float
    example: str

    def read(self, given: Any) -> float:
        """In SI. The errors leave it to the caller to name the key."""
        found = _FIGURE.fullmatch(_CONVERSION.sub("", tidy(given)))
        # A number of TOML's own has only one meaning.
        marks = "" if isinstance(given, str) else "."
        if not found or isinstance(number_in(found[1]), str):
            raise InputError(f"this is no figure above zero. Write it like {self.example}.")
        size, own = self._size(found[2]), self._size(self.unit)
        low, high = (round(end * own / size, 9) for end in (self.low, self.high))
        number = float(number_in(found[1], marks, (low, high)))
        if not low <= number <= high:
            span = f"{self.low:g} to {self.high:g} {self.unit}".rstrip()
            raise InputError(f"this is outside {span}. Write it like {self.example}.")
        return number * size

    def _size(self, unit: str) -> float:
        size = size_of(unit, self.kind) if self.kind else math.nan if unit else 1.0
        if not math.isnan(size):
            return size
        if not self.kind:
            raise InputError(f"this is not a plain number. Write it like {self.example}.")
        fault = f"{unit!r} is no unit of {self.kind}" if unit else "it has no unit"
        if others := kinds_of(unit):
            fault = f"{unit} is a unit of {others[0]}, not of {self.kind}"
        units = ", ".join(usual_units(self.kind))
        raise InputError(f"{fault}. Write it like {self.example}, with one of: {units}.")


def tidy(given: Any) -> str:
    """As text, with plain letters, spaces, dashes and apostrophes."""
    text = unicodedata.normalize("NFKC", str(given)).replace("\N{FRACTION SLASH}", "/")
    text = _DASHES.sub("-", text).replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    return " ".join(text.replace("\N{ZERO WIDTH SPACE}", "").split())


def shown(key: str, value: Any) -> str:
    """The place of an error: the line, much as the file has it."""
    text = repr(value).replace("'", '"') if not isinstance(value, bool) else str(value).lower()
    return f"{key} = {text[:80]}"
