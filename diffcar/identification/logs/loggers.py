"""What is known of each logger's columns. The facts are in loggers.toml."""

import dataclasses
import functools
import tomllib
from collections.abc import Mapping, Sequence
from importlib import resources
from typing import Any

from diffcar.io.columns import Column, words_of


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
    return tomllib.loads(
        (resources.files("diffcar.identification.logs") / "loggers.toml").read_text("utf-8")
    )
