"""What is known of each logger's columns: from loggers.toml, and from a VBOX log's sections."""

import dataclasses
import functools
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from diffcar.io.columns import Column, column_of, words_of
from diffcar.io.samples import Samples


@dataclasses.dataclass(frozen=True)
class Meaning:
    channel: str
    unit: str = ""
    sign: float = 1.0
    when: Column | None = None
    values: Mapping[str, float] = dataclasses.field(default_factory=dict)
    note: str = ""


def meanings_of(columns: Sequence[Column]) -> dict[Column, Meaning]:
    """Of those columns of a log that some logger is known to write."""
    named: dict[str, list[Column]] = {}
    for column in columns:
        for key in {_key(column.label), _key(column.name)}:
            named.setdefault(key, []).append(column)
    found = {}
    for logger in known_loggers().values():
        if "shown_by" not in logger or named.keys() & map(_key, logger["shown_by"]):
            for name, facts in logger["columns"].items():
                when = named.get(_key(facts["when"]), [None])[0] if "when" in facts else None
                meaning = Meaning(**facts | {"when": when})
                found |= dict.fromkeys(named.get(_key(name), ()), meaning)
    return found


def _key(name: str) -> str:
    return words_of(name).replace("_", "")


@functools.cache
def known_loggers() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("loggers.toml").read_text("utf-8"))


def with_vbox_units(samples: Samples) -> Samples:
    """[header] has a line for each column, and [channel units] one for each of the last few."""
    titles, count = samples.table.titles, len(samples.columns)
    names = [line for line in _section(titles, "[header]") if line]
    if len(names) != count:
        return samples
    # Less the blank line that ends it. Any other is a channel with no unit.
    listed = "\n".join(_section(titles, "[channel units]")).removesuffix("\n").split("\n")
    units = ([""] * count + listed)[-count:]
    columns = [
        dataclasses.replace(column, unit=column.unit or column_of(0, name).unit or unit)
        for column, name, unit in zip(samples.columns, names, units, strict=True)
    ]
    return dataclasses.replace(samples, columns=columns)


def _section(titles: dict[int, str], name: str) -> list[str]:
    starts = [number for number, line in titles.items() if line.startswith("[")]
    for start, end in zip(starts, starts[1:], strict=False):
        if titles[start].lower() == name:
            return [titles.get(number, "") for number in range(start + 1, end)]
    return []
