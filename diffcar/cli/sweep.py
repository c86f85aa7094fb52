"""`diffcar sweep`."""

import collections
import contextlib
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from diffcar.base.errors import InputError
from diffcar.battery.maneuvers import CORE
from diffcar.car.build import plain_dials
from diffcar.cli.output import Output
from diffcar.cli.progress_bar import meter, note
from diffcar.io.outputs import Destination, check_apart, check_writable
from diffcar.runtime.cache import use_cache
from diffcar.sweeps import scheduling
from diffcar.sweeps.fingerprint import Fingerprint, fingerprint
from diffcar.sweeps.journal import Progress, kept_progress, progress_path
from diffcar.sweeps.layout import Layout
from diffcar.sweeps.measuring import Columns, Sweep
from diffcar.sweeps.process_group import GroupOptions, check_whole, join_group
from diffcar.sweeps.results_file import check_results, write_results
from diffcar.sweeps.variant_options import Asked
from diffcar.tuning.car_setup import load_setup
from diffcar.tuning.verdict import absolute

DEFAULT_CHUNK = 4096
MAX_CHUNK = 65_536
_CORE = "core"


def sweep_command(
    source: str,
    bands_source: str | None,
    only: Sequence[str],
    flags: Sequence[str],
    as_json: bool,
    *,
    asked: Asked,
    out: Path,
    replace: bool,
    chunk: int | None,
    options: GroupOptions | None,
    plugins: Sequence[Path],
) -> int:
    began, output = time.perf_counter(), Output(as_json)
    chunk = DEFAULT_CHUNK if chunk is None else chunk
    check_whole("--chunk", chunk, 1, MAX_CHUNK)
    names = [name for name in only if name != _CORE]
    given = load_setup(source, bands_source, flags, plugins, only=names)
    if _CORE in only:
        names += [_CORE] if _CORE in given.bands.maneuvers else CORE
    if options is None or options.rank == 0:
        for path in (out, progress_path(out)) if out.name else (out,):
            check_writable(path)
            check_apart(path, [*given.files(), ("table", asked.table)])
        check_results(out)
    layout = Layout(plain_dials(given.car), given.bands, names or None)
    sweep = Sweep(layout, asked.variants(layout))
    own, count = fingerprint(sweep, plugins), sweep.variants.count

    use_cache()
    if options is not None and options.rank != 0:
        with output.waiting(f"Measuring as process {options.rank}"), join_group(options) as group:
            measured = scheduling.measure_as_worker(group, sweep, own)
        output.say(f"Measured {measured:,} of {count:,} variants. Process 0 writes them.")
        output.result({"ok": True, "variants": count, "measured": measured})
        return 0

    target = Destination(out, replace)
    with kept_progress(out, own, sweep.width, replace) as progress:
        resumed = progress.done
        # With every row kept, the output may be this sweep's own, from just before a kill.
        if resumed < count and not target.is_free():
            raise target.in_the_way()
        # It refuses a band that is relative to a car that does not finish.
        absolute(layout.bands)
        _measure(sweep, progress, own, chunk, options)
        tally = _write(sweep, progress, target)

    bands = layout.bands.bands
    seconds, green = time.perf_counter() - began, tally["green"] if bands else None
    output.say(f"Saved {count:,} variants of {given.name} to {out}, in {seconds:.1f} s.")
    if bands:
        output.say(f"Green in every band: {green:,}.")
    if tally["unfinished"]:
        output.say(f"With a run that did not finish: {tally['unfinished']:,}.")
    counts = {"variants": count, "resumed": resumed, "unfinished": tally["unfinished"]}
    output.result({"ok": True, "out": str(out), **counts, "green": green, "seconds": seconds})
    return 0


def _measure(
    sweep: Sweep, progress: Progress, own: Fingerprint, chunk: int, options: GroupOptions | None
) -> None:
    count = sweep.variants.count
    if progress.done:
        note(f"Resuming after {progress.done:,} of {count:,} variants.")
    try:
        with contextlib.ExitStack() as stack:
            chunks = scheduling.measure_alone(sweep, progress.done, chunk)
            if options is not None:
                note(f"Waiting for {options.size} processes at {options.address}.")
                group = stack.enter_context(join_group(options))
                chunks = scheduling.measure_as_leader(group, sweep, own, progress.done, chunk)
            show = stack.enter_context(meter(progress.done, count))
            for results in chunks:
                progress.append(results)
                show(progress.done)
    except KeyboardInterrupt:
        if progress.done:
            note(f"{progress.done:,} variants are kept. Run the same command to resume.")
        raise


def _write(sweep: Sweep, progress: Progress, out: Destination) -> collections.Counter[str]:
    tally: collections.Counter[str] = collections.Counter()

    def stretches() -> Iterator[Columns]:
        for start, results in progress.stretches():
            columns = sweep.columns(start, results)
            tally["rows"] += len(results)
            tally["green"] += int(np.sum(columns.get("ok", 0)))
            tally["unfinished"] += int(np.sum(columns["unfinished"] != ""))
            yield columns
        if tally["rows"] != sweep.variants.count:
            raise InputError(f"{progress.path} was changed. Run the sweep again to mend it.")

    write_results(out, stretches())
    return tally
