"""The output of a sweep: CSV or Parquet, written a stretch at a time."""

import csv
import hashlib
import importlib
import itertools
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from diffcar.base.errors import InputError
from diffcar.io.outputs import Destination
from diffcar.io.toml import FORMAT
from diffcar.sweeps.measuring import Columns

# What a spreadsheet takes for the start of a formula.
_FORMULA = ("=", "+", "-", "@", "\t", "\r")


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


def write_results(out: Destination, stretches: Iterable[Columns]) -> None:
    tag = hashlib.sha256(os.fsencode(out.path.resolve().name)).hexdigest()[:32]
    with out.writing(tag) as file:
        (_csv if out.path.suffix.lower() == ".csv" else _parquet)(file, stretches)


def _csv(file: TextIO, stretches: Iterable[Columns]) -> None:
    writer = csv.writer(file, lineterminator="\n")
    for index, columns in enumerate(stretches):
        if not index:
            writer.writerow(map(_as_text, columns))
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


def _parquet(file: TextIO, stretches: Iterable[Columns]) -> None:
    import pyarrow
    from pyarrow import parquet

    def table(columns: Columns) -> pyarrow.VariantTable:
        arrays = {
            name: pyarrow.array(column, mask=np.isnan(column) if column.dtype == float else None)
            for name, column in columns.items()
        }
        return pyarrow.table(arrays, metadata={"format": str(FORMAT)})

    tables = map(table, stretches)
    first = next(tables)
    with parquet.ParquetWriter(file.buffer, first.schema) as writer:
        for each in itertools.chain([first], tables):
            writer.write_table(each)
