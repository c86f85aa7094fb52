"""What the writers of both languages share: templates, wrapping, and the loader's list of dials."""

import re
import string
import textwrap
from collections.abc import Iterable, Iterator
from importlib import metadata, resources

from diffcar.export import dials
from diffcar.export.records import Leaf
from diffcar.export.statements import INDENT, Dialect

_WIDTH = 92


def filled(template: str, name: str, **parts: Iterable[str]) -> str:
    """The template, with each part's lines at the indent of its $placeholder."""
    text = (resources.files("diffcar.export") / "templates" / template).read_text("utf-8")
    indents = {key: indent for indent, key in re.findall(r"^( *)\$(\w+)$", text, re.M)}
    blocks = {
        key: textwrap.indent("\n".join(lines), indents[key]).strip() for key, lines in parts.items()
    }
    # A name could close its comment, or be no ASCII.
    shown = re.sub(r"[^A-Za-z0-9 _.+-]", "_", name)[:60]
    about = {"car": shown, "version": metadata.version("diffcar"), "format": dials.FORMAT}
    return string.Template(text).substitute(blocks | about)


def wrapped(doc: str) -> Iterator[str]:
    for number, paragraph in enumerate(doc.split("\n\n")):
        yield from [""] * bool(number) + textwrap.wrap(paragraph, _WIDTH)


def indented(lines: Iterable[str]) -> Iterator[str]:
    return (INDENT + line if line else line for line in lines)


def single_dials() -> list[Leaf]:
    return [leaf for leaf in dials.RECORD.leaves if not leaf.count]


def unset(leaf: Leaf, dialect: Dialect, missing: str) -> str:
    """What a dial is if the JSON lacks it. A later one leaves a car from before it as it was."""
    before = leaf.dial and leaf.dial.before
    return missing if before is None else dialect.number(before, leaf.kind)


def listed_dials() -> dict[str, list[Leaf]]:
    """Each array, with the leaves of one entry."""
    found: dict[str, list[Leaf]] = {}
    for leaf in (leaf for leaf in dials.RECORD.leaves if leaf.count):
        found.setdefault(leaf.array, []).append(leaf)
    return found
