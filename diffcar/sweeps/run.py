"""A whole sweep: check its input, measure what its journal lacks, and write the rows."""

import contextlib
import dataclasses
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from diffcar.base.errors import InputError
from diffcar.battery.maneuvers import CORE
from diffcar.car import Car, plain_dials
from diffcar.io import Destination, Inputs, Source, user_path
from diffcar.io.display import Columns, ColumnTable
from diffcar.io.outputs import check_apart, check_writable
from diffcar.sweeps.distributed import ProcessGroup, measure_chunks
from diffcar.sweeps.fingerprint import fingerprint
from diffcar.sweeps.journal import BUSY, OPEN, Journal, journal_path, open_journal
from diffcar.sweeps.layout import Layout
from diffcar.sweeps.result_columns import Sweep
from diffcar.sweeps.results_file import check_results, write_results
from diffcar.sweeps.variants import ByPath, check_whole, read_variants
from diffcar.tuning import Bands, Overrides, absolute, load_setup

DEFAULT_CHUNK = 4096
MAX_CHUNK = 65_536
_CORE = "core"


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False)
class SweepResult(ColumnTable):
    """A table with a row for each variant, and the columns of the file that a sweep writes.

    `pandas.DataFrame(result)` takes it, and `result["brake.distance_m"]` is a NumPy array. A metric
    is NaN where its run did not finish. The rows of a sweep with `out` stay in that file until
    they are asked for.

    Attributes:
        name: The car's name.
        variants: How many variants the sweep has.
        resumed: How many of them an earlier run had measured.
        unfinished: How many have a maneuver that did not finish.
        green: How many are inside every band, or None if there are no bands.
        out: The file that holds the rows, or None.
        seconds: How long the sweep took.
        measured: For a process other than 0, how many variants it measured. Its table has no rows.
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


def sweep(
    car: Car | Source,
    *,
    grid: ByPath = (),
    sobol: int | None = None,
    vary: ByPath = (),
    seed: int | None = None,
    table: Any = None,
    bands: Bands | Source | None = None,
    only: Sequence[str] | str = (),
    changes: Overrides = (),
    plugins: Sequence[Source] = (),
    out: Source | None = None,
    replace: bool = False,
    chunk: int | None = None,
    coordinator: str | None = None,
    processes: int | None = None,
    process_id: int | None = None,
    wait_s: int | None = None,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> SweepResult:
    """Measure many variants of a car, and return a table with a row for each.

    Give the variants in one of three ways: `grid`, `sobol` or `table`.

    A sample is a scrambled Sobol sequence, which is most even if its size is a power of two. Each
    axle gets a value of its own. Dials that must stay in order, such as the shift points, are kept
    about 5% apart, and the row has the value that was used.

    During a sweep, the SQLite database `FILE.progress` holds the sweep's `fingerprint` and each
    finished row's checksummed `results`, at 8 bytes per metric, maneuver and relative band. A kill
    or power cut loses only the chunk under way, but a truncated copy cannot be resumed.

    Args:
        grid: The values of each path, such as `{"brakes.torque_nm": [2000, 4000]}`. Every
            combination is measured, and the last path changes fastest. "2000:6000:9" stands for
            nine even steps.
        sobol: How many variants to draw from a Sobol sequence.
        vary: What that sample varies: a list of paths, or a dict of each path's `(low, high)`, with
            None for its fit range. By default it varies the dials of a fit.
        seed: Picks the sample. The default is 0.
        table: A row for each variant, with a column for each path and perhaps one called `name`. It
            may be a CSV file, a pandas DataFrame, a dict of columns or a list of dicts.
        bands: Bands, a bands file or a bundled name. With them, each row says which bands are red.
        only: The maneuvers to run, where "core" stands for the six of the core battery. By default,
            all.
        out: A .csv or .parquet file for the rows. With one, memory does not grow with the sweep,
            and the same call resumes a sweep that was stopped. Of a maneuver's code, only a change
            to a plugin's file counts as a different sweep.
        replace: Whether to replace an existing `out`, and to drop the progress of a different
            sweep.
        chunk: How many variants to measure between saves. The default is 4096.
        coordinator: For a sweep on several machines, the "HOST:PORT" at which process 0 listens.
        processes: How many processes share the sweep. Each makes the same call.
        process_id: This process's number, from 0. Process 0 gets the rows.
        wait_s: How long to wait for all the processes to start. The default is 60 s.
        on_progress: Process 0 calls this with the number of variants done and the number in all,
            once at the start and again after each chunk.
    """
    began = time.perf_counter()
    group_options = coordinator, processes, process_id, wait_s
    group = None if group_options == (None,) * 4 else ProcessGroup(*group_options)
    check_whole("--chunk", chunk := DEFAULT_CHUNK if chunk is None else chunk, 1, MAX_CHUNK)
    only = [only] if isinstance(only, str) else only
    names = [name for name in only if name != _CORE]
    setup = load_setup(car, bands, changes, plugins, only=names)
    if _CORE in only:
        names += [_CORE] if _CORE in setup.bands.maneuvers else CORE
    table_path = user_path(table) if isinstance(table, str | os.PathLike) else None
    target = None if out is None or process_id else Destination(user_path(out), replace)
    if target:
        _check_output(target.path, [*setup.files(), ("table", table_path)])
    layout = Layout(plain_dials(setup.car), setup.bands, names or None)
    work = Sweep(layout, read_variants(layout, grid, sobol, vary, seed, table_path or table))
    own, count = fingerprint(work, setup.plugins), work.variants.count

    if process_id:
        measured = sum(map(len, measure_chunks(work, group, own, 0, chunk)))
        return SweepResult(name=setup.name, variants=count, measured=measured)

    with open_journal(target and target.path, own, replace) as journal:
        resumed = journal.done
        # With every row kept, the output may be this sweep's own, from just before a kill.
        if target and resumed < count and not target.is_free():
            raise target.in_the_way()
        # It refuses a band that is relative to a car that does not finish.
        absolute(layout.bands)
        on_progress(resumed, count)
        with contextlib.closing(measure_chunks(work, group, own, resumed, chunk)) as chunks:
            for results in chunks:
                journal.append(results)
                on_progress(journal.done, count)
        read, unfinished, green = _collect(work, journal, target)
    return SweepResult(
        name=setup.name,
        variants=count,
        resumed=resumed,
        unfinished=unfinished,
        green=green if layout.bands.bands else None,
        out=target and target.path,
        seconds=time.perf_counter() - began,
        stretches=read,
    )


def _check_output(out: Path, inputs: Inputs) -> None:
    for path in (out, journal_path(out)) if out.name else (out,):
        if path.resolve() in OPEN:
            raise InputError(BUSY.format(out))
        check_writable(path)
        check_apart(path, inputs)
    check_results(out)


def _collect(
    work: Sweep, journal: Journal, target: Destination | None
) -> tuple[Callable[[], Iterable[Columns]], int, int]:
    """A way to read the rows, and how many of them are unfinished and green."""
    rows = unfinished = green = 0

    def stretches() -> Iterator[Columns]:
        nonlocal rows, unfinished, green
        for start, results in journal.stretches():
            yield (columns := work.columns(start, results))
            rows += len(results)
            unfinished += int(np.sum(columns["unfinished"] != ""))
            green += int(np.sum(columns.get("ok", 0)))
        if target and rows != work.variants.count:
            path = journal_path(target.path)
            raise InputError(f"{path} was changed. Run the sweep again to mend it.")

    read = write_results(target, stretches()) if target else list(stretches()).copy
    return read, unfinished, green
