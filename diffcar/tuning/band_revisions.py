"""Changing a band's limits in the text of its file, with the old ones and the reason kept."""

import contextlib
import dataclasses
import datetime
import json
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping

from diffcar.base.errors import InputError, suggest

LIMITS = ("min", "max")

_STRING = r'''"""(?:\\.|[^\\])*?"{3,5}|\'\'\'.*?'{3,5}|"(?:\\.|[^"\\])*"|'[^']*\''''
_TOKEN = re.compile(rf"{_STRING}|#[^\n]*|[\w.+:-]+|[^ \t]", re.DOTALL)

Keys = tuple[str, ...]
Limits = Mapping[str, float | None]


@dataclasses.dataclass(frozen=True)
class Revision:
    text: str
    old: Limits
    new: Limits


@dataclasses.dataclass(frozen=True)
class _Pair:
    """Where one `key = value` stands in the text."""

    path: Keys
    header: Keys
    inline: bool
    start: int
    value: int
    end: int


def revised(text: str, metric: str, limits: Limits, reason: str, date: datetime.date) -> Revision:
    """A valid bands file with new limits for one band. A limit of None is an open end.

    It edits the characters: tomlkit regroups tables and dotted keys that are out of order.
    """
    document = tomllib.loads(_plain(text))
    bands = {
        f"{name}.{key}": ((name, key), band)
        for name, table in document.items()
        if isinstance(table, dict)
        for key, band in table.items()
        if isinstance(band, dict) and band.keys() & LIMITS
    }
    if metric not in bands:
        fix = suggest(metric, bands) if bands else "Add one by hand."
        raise InputError(f"it has no band for {metric}. {fix}")
    path, band = bands[metric]
    old = {key: band.get(key) for key in LIMITS}
    new = old | dict(limits)
    if all(limit is None for limit in new.values()):
        raise InputError(f"{metric} would have no limits. A band is never dropped: keep one end.")
    if new == old:
        raise InputError(f"{metric} has those limits already. Give a new --min or --max.")

    entry = [f"{key} = {limit!r}" for key, limit in old.items() if limit is not None]
    entry += [f"reason = {_quoted(reason)}", f"date = {date.isoformat()}"]
    text = text if text.endswith("\n") else text + "\n"
    # Opening comes last, since a new limit is written beside the one that is there.
    for key in sorted(LIMITS, key=lambda key: new[key] is None):
        if new[key] != old[key]:
            text = _with_limit(text, path, key, new[key])
    return Revision(_with_entry(text, path, entry), old, new)


def revised_as_in(other: str, text: str, metric: str, ends: Iterable[str]) -> str | None:
    """`text` with those ends of this band as the `other` file last revised them, if it did."""
    with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        name, _, key = metric.rpartition(".")
        band = tomllib.loads(_plain(other))[name][key]
        last, limits = band["revisions"][-1], {key: band.get(key) for key in ends}
        return revised(text, metric, limits, last["reason"], last["date"]).text


def _with_limit(text: str, band: Keys, key: str, limit: float | None) -> str:
    pairs = {pair.path[-1]: pair for pair in _pairs(text) if pair.path[:-1] == band}
    if key not in pairs:
        other = pairs["max" if key == "min" else "min"]
        return _beside(text, other, key, repr(limit), before=key == "min")
    pair = pairs[key]
    head, tail = text[: pair.start], text[pair.end :]
    if limit is not None:
        return text[: pair.value] + repr(limit) + tail
    if pair.inline:
        if tail.lstrip().startswith(","):
            return head + tail.lstrip()[1:].lstrip()
        return head.rstrip()[:-1] + tail
    rest, tail = tail.split("\n", 1)
    # A comment on the limit's line stays.
    return f"{head}{rest.lstrip()}\n{tail}" if rest.strip() else head[: head.rfind("\n") + 1] + tail


def _beside(text: str, pair: _Pair, key: str, value: str, *, before: bool) -> str:
    """Add a key next to a limit, with the same dotted prefix and spacing."""
    spelled = text[pair.start : pair.value]
    prefix, found, equals = spelled.rpartition(pair.path[-1])
    added = f"{prefix}{key}{equals}{value}" if found else f"{key} = {value}"
    indent = text[text.rfind("\n", 0, pair.start) + 1 : pair.start]
    joint = ", " if pair.inline else "\n" + indent
    if before:
        return text[: pair.start] + added + joint + text[pair.start :]
    at = pair.end if pair.inline else text.index("\n", pair.end)
    return text[:at] + joint + added + text[at:]


def _with_entry(text: str, band: Keys, entry: list[str]) -> str:
    pairs, path = list(_pairs(text)), (*band, "revisions")
    inline = f"{{ {', '.join(entry)} }}"
    # TOML lets no [[table]] extend a list or a table that is written in brackets or braces.
    for pair in pairs:
        if pair.path == path:
            tokens = _TOKEN.finditer(_plain(text), pair.value, pair.end - 1)
            last = [token for token in tokens if token[0][0] not in "#\n"][-1]
            added = {"[": inline, ",": f" {inline},"}.get(last[0], f", {inline}")
            return text[: last.end()] + added + text[last.end() :]
    limit = [pair for pair in pairs if pair.path[:-1] == band and pair.path[-1] in LIMITS][-1]
    if limit.inline:
        return _beside(text, limit, "revisions", f"[{inline}]", before=False)

    # After the band's table, or after its last revision if that is further down.
    at = max(pair.end for pair in pairs if pair.header == limit.header or pair.path[:3] == path)
    at = text.index("\n", at) + 1
    name = ".".join(key if re.fullmatch(r"[\w-]+", key, re.ASCII) else _quoted(key) for key in path)
    return text[:at] + "\n".join(["", f"[[{name}]]", *entry, ""]) + text[at:]


def _pairs(text: str) -> Iterator[_Pair]:
    """Every key outside a list, those of inline tables included."""
    text = _plain(text)
    tokens = (token for token in _TOKEN.finditer(text) if not token[0].startswith("#"))
    header: Keys = ()
    start = end = None
    unfinished: list[tuple[Keys, int, int]] = []
    for token in tokens:
        if token[0] in ("\n", ",", "}"):
            if unfinished and end is not None:
                path, first, value = unfinished.pop()
                yield _Pair(path, header, bool(unfinished), first, value, end)
            start, end = None, token.end() if token[0] == "}" else None
        elif token[0] == "[":
            header = _keys(text[token.end() : _closing(tokens) - 1].strip("[]"))
        elif token[0] == "=" and start is not None:
            path = (unfinished[-1][0] if unfinished else header) + _keys(
                text[start : token.start()]
            )
            value = next(tokens)
            unfinished.append((path, start, value.start()))
            start, end = None, {"{": None}.get(value[0], value.end())
            if value[0] == "[":
                end = _closing(tokens)
        elif end is not None:
            end = token.end()  # The time after a date.
        elif start is None:
            start = token.start()


def _closing(tokens: Iterator[re.Match[str]]) -> int:
    """Pass over the rest of a bracket, and say where it ends."""
    depth = 1
    while True:
        token = next(tokens)
        depth += (token[0] == "[") - (token[0] == "]")
        if not depth:
            return token.end()


def _keys(dotted: str) -> Keys:
    keys, table = [], tomllib.loads(f"[{dotted}]")
    while table:
        key, table = table.popitem()
        keys.append(key)
    return tuple(keys)


def _plain(text: str) -> str:
    return text.replace("\N{NO-BREAK SPACE}", " ")


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", r"\u007f")
