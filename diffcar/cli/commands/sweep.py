"""`diffcar sweep`."""

from contextlib import nullcontext
from pathlib import Path

import diffcar
from diffcar.cli.device import use_device
from diffcar.cli.flags import Changes, Device, Json, Plugins
from diffcar.cli.output import Output
from diffcar.cli.progress_bar import progress_bar


def sweep(
    car: str,
    /,
    *,
    out: Path,
    grid: list[str] | None = None,
    sobol: int | None = None,
    vary: list[str] | None = None,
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
    plugin: Plugins = None,
    changes: Changes = None,
    device: Device = None,
    json: Json = False,
) -> int:
    """Measure many variants of a car. The same command resumes a sweep that was stopped.

    Parameters
    ----------
    car
        A car file or a bundled name.
    out
        Where to write the rows: a .csv or .parquet file.
    grid
        PATH=LOW:HIGH:COUNT or PATH=A,B,C. Repeats, for every combination.
    sobol
        Draw this many variants from a Sobol sequence.
    vary
        PATH or PATH=LOW:HIGH: what the sample varies. Repeats. By default, the dials of a fit.
    seed
        Picks the sample: 0 by default.
    table
        CSV with a column for each dial, a row for each variant, and perhaps a name column.
    bands
        A bands file or a bundled name. With it, each row says which bands are red.
    only
        Run only this maneuver, or `core` for the six of the core battery. Repeats.
    replace
        Replace an existing output, and drop the progress of a different sweep.
    chunk
        How many variants to measure between saves: 4096 by default.
    coordinator
        HOST:PORT, where process 0 listens, for a sweep on several machines.
    processes
        How many processes share the sweep.
    process_id
        This one's number, from 0. Process 0 writes the output.
    wait_s
        How long to wait for all processes to start: 60 by default.
    """
    use_device(device)
    diffcar.use_cache()
    output = Output(json)
    opening = coordinator and f"Waiting for {processes} processes at {coordinator}."
    spinner = output.waiting(f"Measuring as process {process_id}") if process_id else nullcontext()
    with spinner, progress_bar(opening) as on_progress:
        result = diffcar.sweep(
            car, grid=grid or (), sobol=sobol, vary=vary or (), seed=seed, table=table,
            bands=bands, only=only or (), changes=changes or (), plugins=plugin or (),
            out=out, replace=replace, chunk=chunk, coordinator=coordinator, processes=processes,
            process_id=process_id, wait_s=wait_s, on_progress=on_progress,
        )  # fmt: skip
    output.show(result)
    return 0
