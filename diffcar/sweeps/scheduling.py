"""A sweep's chunks, dealt out in rounds: one to each process, in order."""

import functools
import json
from collections.abc import Generator, Iterator

import numpy as np

from diffcar.base.errors import InputError
from diffcar.sweeps.fingerprint import Fingerprint, differences
from diffcar.sweeps.measuring import Sweep
from diffcar.sweeps.process_group import GroupOptions, ProcessGroup, join_group


def measure_chunks(
    sweep: Sweep, options: GroupOptions | None, own: Fingerprint, done: int, chunk: int
) -> Generator[np.ndarray, None, None]:
    """The results after the first `done`, measured alone or as process 0 of a group."""
    if options is None:
        yield from (sweep.measure(start, stop) for start, stop in _chunks(sweep, done, chunk))
    else:
        with join_group(options) as group:
            yield from _measure_as_leader(group, sweep, own, done, chunk)


def _measure_as_leader(
    group: ProcessGroup, sweep: Sweep, own: Fingerprint, done: int, chunk: int
) -> Iterator[np.ndarray]:
    """Process 0's part. It yields everyone's results, in order."""
    workers, refusal = range(1, group.size), None
    for rank in workers:
        theirs = json.loads(group.receive(f"sweep/{rank}"))
        if differing := differences(_with_size(own, group), theirs):
            refusal = refusal or (
                f"the sweeps of processes 0 and {rank} differ in: {differing}. "
                "Give every process the same command, files and versions."
            )
    # So that a small sweep is shared too.
    chunk = max(1, min(chunk, -((done - sweep.variants.count) // group.size)))
    for rank in workers:
        group.send(f"plan/{rank}", json.dumps([refusal, done, chunk]).encode())
    _stop_if_refused(group, refusal)

    for turn, (start, stop) in enumerate(_chunks(sweep, done, chunk)):
        if turn % group.size == 0:
            yield group.run_or_abort(functools.partial(sweep.measure, start, stop))
        else:
            yield np.frombuffer(group.receive(f"rows/{start}"), "<f8").reshape(-1, sweep.width)
            group.send(f"kept/{start}", b"kept")
    for rank in workers:
        group.send(f"end/{rank}", b"end")
    group.leave()


def measure_as_worker(group: ProcessGroup, sweep: Sweep, own: Fingerprint) -> int:
    """Any other process's part. It returns how many variants it measured."""
    group.send(f"sweep/{group.rank}", json.dumps(_with_size(own, group)).encode())
    refusal, done, chunk = json.loads(group.receive(f"plan/{group.rank}"))
    _stop_if_refused(group, refusal)

    measured, last = 0, None
    for turn, (start, stop) in enumerate(_chunks(sweep, done, chunk)):
        if turn % group.size == group.rank:
            results = group.run_or_abort(functools.partial(sweep.measure, start, stop))
            # A fast process stays one chunk ahead, or its rows would pile up in the coordinator.
            if last is not None:
                group.receive(f"kept/{last}")
            group.send(f"rows/{start}", results.astype("<f8").tobytes())
            measured, last = measured + len(results), start
    group.receive(f"end/{group.rank}")
    group.leave()
    return measured


def _chunks(sweep: Sweep, done: int, chunk: int) -> Iterator[tuple[int, int]]:
    count = sweep.variants.count
    return ((start, min(start + chunk, count)) for start in range(done, count, chunk))


def _with_size(own: Fingerprint, group: ProcessGroup) -> Fingerprint:
    return {**own, "--processes": str(group.size)}


def _stop_if_refused(group: ProcessGroup, refusal: str | None) -> None:
    if refusal:
        group.leave()
        raise InputError(refusal)
