"""A table's columns: what their headers say, and what the user says of them."""

import dataclasses
import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence

from diffcar.base.errors import InputError, suggest
from diffcar.io.unit_spellings import kinds_of

# What `--column` says: "COLUMN:UNIT" by name, or "NAME=COLUMN:UNIT" texts.
Columns = Mapping[str, str] | Sequence[str]

_BRACKETS = re.compile(r"(.*\S)\s*[(\[]\s*([^()\[\]]*?)\s*[)\]]")
# Where a value comes from, as in "Speed (km/h) *OBD".
_SOURCE = re.compile(r" \*[^\W\d][\w ]*$")
_BREAK = re.compile(r"[\s_,]+")


@dataclasses.dataclass(frozen=True)
class Column:
    number: int  # from 1
    label: str  # as the header has it
    name: str  # its words in lower case, less the unit
    unit: str
    suffix: str = ""  # the unit, where each cell ends in it

    def __str__(self) -> str:
        return self.label[:60] or f"column {self.number}"


@dataclasses.dataclass(frozen=True)
class Choice:
    """One `--column` flag. With no `column`, it is the one that would be found by name."""

    flag: str
    column: str
    unit: str
    sign: float | None

    @property
    def is_none(self) -> bool:
        return self.column.lower() == "none"

    def names(self, column: Column) -> bool:
        is_number = self.column == f"#{column.number}"
        return is_number or words_of(self.column) in {column.name, words_of(column.label)} - {""}


def words_of(text: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", text))
    return re.sub(r"[\W_]+", "_", spaced.lower()).strip("_")


def column_of(number: int, label: str) -> Column:
    """From a header such as "Speed [km/h]", "vx(m/s)" or "speed_m_per_s"."""
    text = _SOURCE.sub("", unicodedata.normalize("NFKC", label.replace("º", "°")))
    if bracketed := _BRACKETS.fullmatch(text):
        return Column(number, label, words_of(bracketed[1]), bracketed[2])
    for gap in _BREAK.finditer(text):
        if gap.start() and kinds_of(text[gap.end() :]):
            return Column(number, label, words_of(text[: gap.start()]), text[gap.end() :])
    return Column(number, label, words_of(text), "")


def parse_choices(flags: Columns, names: Collection[str]) -> dict[str, Choice]:
    if isinstance(flags, Mapping):
        flags = [f"{name}={where}" for name, where in flags.items()]
    choices = {}
    for flag in [flags] if isinstance(flags, str) else flags:
        name, equals, rest = (part.strip() for part in flag.partition("="))
        if not (name and equals and rest):
            raise InputError(
                f"--column {flag}: write NAME=COLUMN, NAME=COLUMN:UNIT, NAME=:UNIT or NAME=none."
            )
        if name not in names:
            raise InputError(f"--column {flag}: unknown name {name}. {suggest(name, names)}")
        if name in choices:
            raise InputError(f"--column {flag}: {name} is given twice. Keep one.")
        sign = {"-": -1.0, "+": 1.0}.get(rest[0])
        rest = rest[1:] if sign else rest
        column, _, unit = rest.rpartition(":") if ":" in rest else (rest, "", "")
        choices[name] = Choice(f"--column {flag}", column.strip(), unit.strip(), sign)
    return choices
