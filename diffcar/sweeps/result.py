"""What a sweep gives."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from diffcar.io.column_table import ColumnTable


@dataclasses.dataclass(frozen=True, kw_only=True)
class SweepResult(ColumnTable):
    """A table with a row for each variant, and the columns of the file that a sweep writes.

    `pandas.DataFrame(result)` takes it, and `result["brake.distance_m"]` is a NumPy array. A metric
    is NaN where its run did not finish. The rows of a sweep with `out` stay in that file until
    they are asked for.

    Attributes
    ----------
    name
        The car's name.
    variants
        How many variants the sweep has.
    resumed
        How many of them an earlier run had measured.
    unfinished
        How many have a maneuver that did not finish.
    green
        How many are inside every band, or None if there are no bands.
    out
        The file that holds the rows, or None.
    seconds
        How long the sweep took.
    measured
        For a process other than 0, how many variants it measured. Its table has no rows.
    """

    name: str
    variants: int
    resumed: int = 0
    unfinished: int = 0
    green: int | None = None
    out: Path | None = None
    seconds: float = 0.0
    measured: int | None = None

    def __len__(self) -> int:
        return self.variants if self.measured is None else 0

    def parts(self) -> Iterator[str]:
        if self.measured is not None:
            share = f"{self.measured:,} of {self.variants:,}"
            yield f"Measured {share} variants. Process 0 writes them."
            return
        what = f"{self.variants:,} variants of {self.name}"
        did = f"Saved {what} to {self.out}" if self.out else f"Measured {what}"
        yield f"{did}, in {self.seconds:.1f} s."
        if self.green is not None:
            yield f"Green in every band: {self.green:,}."
        if self.unfinished:
            yield f"With a run that did not finish: {self.unfinished:,}."

    def as_json(self) -> dict[str, Any]:
        if self.measured is not None:
            return {"ok": True, "variants": self.variants, "measured": self.measured}
        names = "variants", "resumed", "unfinished", "green", "seconds"
        counts = {name: getattr(self, name) for name in names}
        return {"ok": True, "out": self.out and str(self.out), **counts}
