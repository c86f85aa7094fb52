"""The output of a sweep: CSV or Parquet, written and read a stretch at a time."""

import csv
import hashlib
import importlib
import itertools
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from diffcar.base.errors import InputError
from diffcar.io import Destination
from diffcar.io.display import Columns
from diffcar.io.toml import FORMAT

# What a spreadsheet takes for the start of a formula.
_FORMULA = ("=", "+", "-", "@", "\t", "\r")
_READ_AT_ONCE = 8192
# A CSV cell's value, by the kind of its column's array.
_FROM_CELL = {
    "i": int,
    "f": lambda cell: float(cell or "nan"),
    "b": lambda cell: cell == "true",
    "O": lambda cell: cell.removeprefix("'") if cell[1:].startswith(_FORMULA) else cell,
}


def check_results(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"--out {path}: the kind of file is unknown. End it in .csv or .parquet.")
    if path.suffix.lower() == ".parquet":
        try:
            importlib.import_module("pyarrow.parquet")
        except ImportError:
            raise InputError(
                f"--out {path}: Parquet needs pyarrow. Run `pip install pyarrow`, or install "
                "diffcar with its parquet extra. CSV needs nothing."
            ) from None


def write_results(
    out: Destination, stretches: Iterator[Columns]
) -> Callable[[], Iterator[Columns]]:
    """It returns a way to read them back."""
    first, path, is_csv = next(stretches), out.path.resolve(), out.path.suffix.lower() == ".csv"
    types = {name: column.dtype for name, column in first.items()}
    with out.writing(tag=hashlib.sha256(os.fsencode(path.name)).hexdigest()[:32]) as file:
        (_write_csv if is_csv else _write_parquet)(file, first, stretches)
    written_ns = path.stat().st_mtime_ns

    def read() -> Iterator[Columns]:
        if not path.exists() or path.stat().st_mtime_ns != written_ns:
            raise InputError(f"{path} no longer holds this sweep's rows. Run it again.")
        for cells in _read_csv(path, types.values()) if is_csv else _read_parquet(path):
            pairs = zip(types.items(), cells, strict=True)
            yield {name: np.array(column, kind) for (name, kind), column in pairs}

    return read


def _read_csv(path: Path, types: Iterable[np.dtype]) -> Iterator[list[Any]]:
    with path.open(encoding="utf-8", newline="") as file:
        rows = itertools.islice(csv.reader(file), 1, None)
        while some := list(itertools.islice(rows, _READ_AT_ONCE)):
            pairs = zip(types, zip(*some, strict=True), strict=True)
            yield [list(map(_FROM_CELL[kind.kind], cells)) for kind, cells in pairs]


def _write_csv(file: TextIO, first: Columns, rest: Iterable[Columns]) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(_as_text, first))
    for columns in itertools.chain([first], rest):
        writer.writerows(zip(*map(_cells, columns.values()), strict=True))


def _cells(column: np.ndarray) -> list[Any]:
    if column.dtype == object:
        return list(map(_as_text, column))
    if column.dtype == bool:
        return np.where(column, "true", "false").tolist()
    cells = column.astype(object)
    cells[np.isnan(column)] = None
    return cells.tolist()


def _as_text(text: str) -> str:
    return f"'{text}" if text.startswith(_FORMULA) else text


def _read_parquet(path: Path) -> Iterator[list[Any]]:
    from pyarrow import parquet

    with parquet.ParquetFile(path) as file:
        yield from (list(x.to_pydict().values()) for x in file.iter_batches(_READ_AT_ONCE))


def _write_parquet(file: TextIO, first: Columns, rest: Iterable[Columns]) -> None:
    import pyarrow
    from pyarrow import parquet

    def table(columns: Columns) -> pyarrow.Table:
        arrays = {
            name: pyarrow.array(column, mask=np.isnan(column) if column.dtype == float else None)
            for name, column in columns.items()
        }
        return pyarrow.table(arrays, metadata={"format": str(FORMAT)})

    with parquet.ParquetWriter(file.buffer, table(first).schema) as writer:
        for columns in itertools.chain([first], rest):
            writer.write_table(table(columns))
