"""How a result shows itself, in a terminal and in a notebook. Users' text is never markup."""

import abc
import dataclasses
import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from diffcar.io.html.markup import Html, from_terminal, grid, join, styled, tag

# A table, or a line of text. An empty line leaves a gap.
Part = Table | Text | str
# An array for each column, by its name.
Columns = dict[str, np.ndarray]
_ROWS_SHOWN = 10


class Shown(abc.ABC):
    """A result that a command prints and a notebook displays, from the same parts."""

    @abc.abstractmethod
    def parts(self) -> Iterable[Part]:
        """What a person reads, from the top."""

    @abc.abstractmethod
    def as_json(self) -> dict[str, Any]:
        """What `--json` prints."""

    def __str__(self) -> str:
        console = Console(markup=False, emoji=False, color_system=None, force_jupyter=False)
        with console.capture() as captured:
            console.print(*self.parts(), sep="\n")
        return captured.get().rstrip()

    __repr__ = __str__

    def _repr_html_(self) -> str:
        parts = (part for part in self.parts() if isinstance(part, Table) or part)
        # Indents and line breaks carry meaning, as they do in a terminal.
        return tag("div", to_html(parts), style="white-space:pre-wrap")


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False)
class ColumnTable(Shown):
    """A long table, such as a sweep. Iterating gives a dict for each row, which pandas takes."""

    # It gives the table, some thousands of rows at a time at most.
    stretches: Callable[[], Iterable[Columns]] = list

    @functools.cached_property
    def columns(self) -> Columns:
        """The whole table, as a NumPy array for each column. `result[name]` is one of them."""
        parts = list(self.stretches())
        return {k: np.concatenate([part[k] for part in parts]) for k in next(iter(parts), {})}

    def __getitem__(self, name: str) -> np.ndarray:
        return self.columns[name]

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for part in self.stretches():
            rows = zip(*(column.tolist() for column in part.values()), strict=True)
            yield from (dict(zip(part, row, strict=True)) for row in rows)

    def _repr_html_(self) -> str:
        first = next(iter(self.stretches()), {})
        rows = list(zip(*(map(_cell, x[:_ROWS_SHOWN]) for x in first.values()), strict=True))
        head = tag("p", "The first rows:"), grid(first, rows, range(len(first)))
        return super()._repr_html_() + join(head if rows else None)


def _cell(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, np.floating) else str(value)


def to_html(parts: Iterable[Part]) -> Html:
    return join(from_terminal(x) if isinstance(x, Table) else tag("p", styled(x)) for x in parts)


def table(
    headers: Sequence[str], rows: Iterable[Sequence[str | Text]], right: Sequence[int] = ()
) -> Table:
    made = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, header in enumerate(headers):
        justify = "right" if index in right else "left"
        made.add_column(Text(header), justify=justify, overflow="fold", no_wrap=index == 0)
    for row in rows:
        made.add_row(*(Text(cell) if isinstance(cell, str) else cell for cell in row))
    return made
