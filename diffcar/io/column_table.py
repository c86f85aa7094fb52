"""A result that is a long table, such as a sweep or a trace."""

import dataclasses
import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from diffcar.io.display import Shown
from diffcar.io.html.markup import grid, join, tag

# An array for each column, by its name.
Columns = dict[str, np.ndarray]
_ROWS_SHOWN = 10


@dataclasses.dataclass(frozen=True, kw_only=True)
class ColumnTable(Shown):
    """Iterating gives a dict for each row, which is a form that `pandas.DataFrame` takes."""

    # It gives the table, some thousands of rows at a time at most.
    stretches: Callable[[], Iterable[Columns]] = dataclasses.field(default=list, repr=False)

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
