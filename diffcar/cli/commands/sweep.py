"""`diffcar sweep`, and its progress."""

import datetime
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

import diffcar
from diffcar.cli import flags
from diffcar.cli.output import note

_LINE_EVERY_S = 10


def sweep(
    car: flags.CarName,
    /,
    *,
    out: Path,
    grid: Sequence[str] = (),
    sobol: int | None = None,
    vary: Sequence[str] = (),
    seed: int | None = None,
    table: Path | None = None,
    bands: str | None = None,
    only: list[str] | None = None,
    replace: bool = False,
    chunk: int | None = None,
    coordinator: str | None = None,
    processes: int | None = None,
    process_id: int | None = None,
    wait_s: int | None = None,
    shared: flags.Shared = flags.Shared(),
) -> None:
    """Measure many variants of a car. The same command resumes a sweep that was stopped.

    Args:
        out: Where to write the rows: a .csv or .parquet file.
        grid: PATH=LOW:HIGH:COUNT or PATH=A,B,C. Repeats, for every combination.
        sobol: Draw this many variants from a Sobol sequence.
        vary: PATH or PATH=LOW:HIGH: what the sample varies. Repeats. By default, the dials of a
            fit.
        seed: Picks the sample: 0 by default.
        table: CSV with a column for each dial, a row for each variant, and perhaps a name column.
        bands: A bands file or a bundled name. With it, each row says which bands are red.
        only: Run only this maneuver, or `core` for the six of the core battery. Repeats.
        replace: Replace an existing output, and drop the progress of a different sweep.
        chunk: How many variants to measure between saves: 4096 by default.
        coordinator: HOST:PORT, where process 0 listens, for a sweep on several machines.
        processes: How many processes share the sweep.
        process_id: This one's number, from 0. Process 0 writes the output.
        wait_s: How long to wait for all processes to start: 60 by default.
    """
    output = shared.start()
    opening = coordinator and f"Waiting for {processes} processes at {coordinator}."
    spinner = output.waiting(f"Measuring as process {process_id}") if process_id else nullcontext()
    with spinner, _progress_bar(opening) as on_progress:
        result = diffcar.sweep(
            car, grid=grid, sobol=sobol, vary=vary, seed=seed, table=table,
            bands=bands, only=only or (), **shared.keywords(),
            out=out, replace=replace, chunk=chunk, coordinator=coordinator, processes=processes,
            process_id=process_id, wait_s=wait_s, on_progress=on_progress,
        )  # fmt: skip
    output.show(result)


@contextmanager
def _progress_bar(opening: str | None) -> Iterator[Callable[[int, int], None]]:
    """Gives an `on_progress` that writes to standard error: a bar in a terminal, or lines in a log.

    The `opening` is said once the sweep's input has been checked.
    """
    console = Console(stderr=True)
    bar = Progress(BarColumn(), TextColumn("{task.description}"), console=console, transient=True)
    task = bar.add_task("Measuring (the first run compiles)")
    # The rate counts from the end of the first chunk, which also waits for the compiler.
    since: tuple[float, int] | None = None
    said, kept = -float("inf"), None

    def show(done: int, count: int) -> None:
        nonlocal since, said, kept
        now, text = time.perf_counter(), f"{done:,} of {count:,} variants"
        is_start, kept = kept is None, done
        bar.update(task, total=count, completed=done)
        if is_start:
            if done:
                note(f"Resuming after {text}.")
            if opening:
                note(opening)
            if console.is_terminal:
                bar.start()
            return
        if since is None:
            since = now, done
        elif done < count:
            rate = (done - since[1]) / (now - since[0])
            left = datetime.timedelta(seconds=round((count - done) / rate))
            text += f", {rate:,.0f} a second, {left} left"
        bar.update(task, description=text)
        if not console.is_terminal and (now - said >= _LINE_EVERY_S or done == count):
            note(text)
            said = now

    try:
        yield show
    except KeyboardInterrupt:
        if kept:
            note(f"{kept:,} variants are kept. Run the same command to resume.")
        raise
    finally:
        if bar.live.is_started:
            with suppress(OSError):
                bar.stop()
