"""How a result shows itself, in a terminal and in a notebook. Users' text is never markup."""

import abc
from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.table import Table
from rich.text import Text

from diffcar.io.html.markup import Html, from_terminal, join, styled, tag

# A table, or a line of text. An empty line leaves a gap.
Part = Table | Text | str


class Shown(abc.ABC):
    """A result that a command prints and a notebook displays, from the same parts."""

    @abc.abstractmethod
    def parts(self) -> Iterable[Part]:
        """What a person reads, from the top."""

    @abc.abstractmethod
    def as_json(self) -> dict[str, Any]:
        """What `--json` prints."""

    def _repr_html_(self) -> str:
        parts = (part for part in self.parts() if isinstance(part, Table) or part)
        # Indents and line breaks carry meaning, as they do in a terminal.
        return tag("div", to_html(parts), style="white-space:pre-wrap")


def to_html(parts: Iterable[Part]) -> Html:
    return join(from_terminal(x) if isinstance(x, Table) else tag("p", styled(x)) for x in parts)


def table(
    headers: Sequence[str], rows: Iterable[Sequence[str | Text]], right: Sequence[int] = ()
) -> Table:
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, header in enumerate(headers):
        justify = "right" if index in right else "left"
        grid.add_column(Text(header), justify=justify, overflow="fold", no_wrap=index == 0)
    for row in rows:
        grid.add_row(*(Text(cell) if isinstance(cell, str) else cell for cell in row))
    return grid
