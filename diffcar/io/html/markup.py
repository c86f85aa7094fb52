"""Elements. Whatever is not one already is escaped, so users' text stays text."""

import html
from collections.abc import Iterable

from rich.table import Table
from rich.text import Text


class Html(str):
    """Markup, as opposed to text."""


Child = str | None | Iterable["Child"]

_COLORS = {"green": "#1a7f37", "red": "#d1242f", "yellow": "#9a6700"}


def join(*children: Child) -> Html:
    def markup(child: Child) -> str:
        if isinstance(child, str):
            return child if isinstance(child, Html) else html.escape(child)
        return "" if child is None else join(*child)

    return Html("".join(map(markup, children)))


def tag(name: str, /, *children: Child, **attributes: str | float | None) -> Html:
    """An attribute's underscores become hyphens, but for a last one, as in `class_`."""
    pairs = (
        (key.rstrip("_").replace("_", "-"), value if isinstance(value, str) else f"{value:.5g}")
        for key, value in attributes.items()
        if value is not None
    )
    opening = name + "".join(f' {key}="{html.escape(value)}"' for key, value in pairs)
    return Html(f"<{opening}>" if name == "meta" else f"<{opening}>{join(*children)}</{name}>")


def grid(headers: Iterable[Child], rows: Iterable[Iterable[Child]], right: Iterable[int]) -> Html:
    numeric = set(right)

    def row(kind: str, cells: Iterable[Child]) -> Html:
        sides = ((cell, "right" if i in numeric else "left") for i, cell in enumerate(cells))
        return tag("tr", (tag(kind, cell, style=f"text-align:{side}") for cell, side in sides))

    return tag(
        "table", tag("thead", row("th", headers)), tag("tbody", (row("td", r) for r in rows))
    )


def from_terminal(table: Table) -> Html:
    """The same table that a command prints."""
    rows = zip(*(map(styled, column.cells) for column in table.columns), strict=True)
    right = (i for i, column in enumerate(table.columns) if column.justify == "right")
    return grid((str(column.header) for column in table.columns), rows, right)


def styled(cell: object) -> Child:
    words = str(cell.style).split() if isinstance(cell, Text) else []
    color = next((_COLORS[word] for word in words if word in _COLORS), None)
    is_marked = color or "bold" in words
    return tag("b", str(cell), style=color and f"color:{color}") if is_marked else str(cell)


def fold(summary: Child, *children: Child, is_open: bool = False) -> Html:
    return tag("details", tag("summary", summary), children, open="" if is_open else None)
