"""Changing a band's limits in the text of its file, with the old ones and the reason kept."""

import contextlib
import dataclasses
import datetime
import json
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from diffcar.base.errors import InputError, suggest

LIMITS = ("min", "max")

# A limit up to its value, with any dotted keys before it. Strings and comments may match too.
_LIMIT = re.compile(
    r"""(?<![\w-]) ( ([\w-]+ | "[^"\n]*" | '[^'\n]*') [ \t]*\.[ \t]* )*
        ["']?(?P<key>min|max)["']? [ \t]*=[ \t]* (?P<value>[-+]?\d[\w.+-]*) (?=[ \t]*[,}\#\r\n])""",
    re.VERBOSE,
)
# Where the last item of a list may end, or the bracket of an empty one.
_LIST_END = re.compile(r"(?<=[^\s,])(?=[\s,]*[\]#])")

Keys = tuple[str, str]
Limits = Mapping[str, float | None]


@dataclasses.dataclass(frozen=True)
class Revision:
    text: str
    old: Limits
    new: Limits


def revised(text: str, metric: str, limits: Limits, reason: str, date: datetime.date) -> Revision:
    """A valid bands file with new limits for one band. A limit of None is an open end.

    It edits the characters: tomlkit regroups tables and dotted keys that are out of order.
    """
    document = _parsed(text)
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
        band = _parsed(other)[name][key]
        last, limits = band["revisions"][-1], {key: band.get(key) for key in ends}
        return revised(text, metric, limits, last["reason"], last["date"]).text


def _with_limit(text: str, band: Keys, key: str, limit: float | None) -> str:
    found = _find_limits(text, band)
    if key not in found:
        other = "max" if key == "min" else "min"
        return _beside(text, found[other], key, repr(limit))
    head, tail = text[: found[key].start()], text[found[key].end() :]
    if limit is not None:
        return text[: found[key].start("value")] + repr(limit) + tail
    if _is_inline(found[key]):
        if tail.lstrip().startswith(","):
            return head + tail.lstrip()[1:].lstrip()
        return head.rstrip()[:-1] + tail
    rest, tail = tail.split("\n", 1)
    # A comment on the limit's line stays.
    return f"{head}{rest.lstrip()}\n{tail}" if rest.strip() else head[: head.rfind("\n") + 1] + tail


def _find_limits(text: str, band: Keys) -> dict[str, re.Match[str]]:
    """Each match's value is replaced by its position, so that the parser says which are meant."""
    name, metric = band
    matches = {x.start(): x for x in _LIMIT.finditer(_plain(text))}
    marked = _LIMIT.sub(lambda x: x[0].removesuffix(x["value"]) + str(x.start()), _plain(text))
    table = _parsed(marked)[name][metric]
    return {key: matches[position] for key, position in table.items() if key in LIMITS}


def _is_inline(limit: re.Match[str]) -> bool:
    return limit.string[: limit.start()].rstrip(" \t").endswith(("{", ","))


def _beside(text: str, limit: re.Match[str], key: str, value: str) -> str:
    """Add a key next to a limit, with the same dotted prefix and spacing. Only min goes before."""
    start, end = limit.span()
    added = text[start : limit.start("key")] + key + text[limit.end("key") : limit.start("value")]
    indent = text[text.rfind("\n", 0, start) + 1 : start]
    joint = ", " if _is_inline(limit) else "\n" + indent
    if key == "min":
        return text[:start] + added + value + joint + text[start:]
    at = end if _is_inline(limit) else text.index("\n", end)
    return text[:at] + joint + added + value + text[at:]


def _with_entry(text: str, band: Keys, entry: list[str]) -> str:
    """At the first place where it becomes the band's last revision and changes nothing else."""
    name, metric = band
    # Floats are compared as text, since NaN equals nothing.
    wanted = _parsed(text, str)
    wanted[name][metric].setdefault("revisions", []).append(_parsed("\n".join(entry), str))
    for candidate in _placements(text, band, entry):
        with contextlib.suppress(tomllib.TOMLDecodeError):
            if _parsed(candidate, str) == wanted:
                return candidate
    raise InputError(f"there is no place for a revision of {name}.{metric}. Edit it by hand.")


def _placements(text: str, band: Keys, entry: list[str]) -> Iterator[str]:
    """TOML lets no [[table]] extend a list or a table that is written in brackets or braces."""
    inline = f"{{ {', '.join(entry)} }}"
    *_, limit = _find_limits(text, band).values()
    if _is_inline(limit):
        yield _beside(text, limit, "revisions", f"[{inline}]")
    else:
        keys = (key if re.fullmatch(r"[\w-]+", key, re.ASCII) else _quoted(key) for key in band)
        table = "\n".join(["", f"[[{'.'.join(keys)}.revisions]]", *entry, ""])
        for line in re.compile("\n").finditer(text, limit.end()):
            yield text[: line.end()] + table + text[line.end() :]
    for end in _LIST_END.finditer(_plain(text)):
        head, tail = text[: end.start()], text[end.start() :]
        yield head + (inline if head.endswith("[") else f", {inline}") + tail


def _parsed(text: str, parse_float: Callable[[str], Any] = float) -> dict[str, Any]:
    return tomllib.loads(_plain(text), parse_float=parse_float)


def _plain(text: str) -> str:
    return text.replace("\N{NO-BREAK SPACE}", " ")


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", r"\u007f")
