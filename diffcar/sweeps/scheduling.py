"""A sweep's chunks, dealt out in rounds: one to each process, in order."""

import functools
import json
from collections.abc import Iterator

import numpy as np

from diffcar.base.errors import InputError
from diffcar.sweeps.fingerprint import Fingerprint, differences
from diffcar.sweeps.measuring import Sweep
from diffcar.sweeps.process_group import Team


def alone(sweep: Sweep, done: int, chunk: int) -> Iterator[np.ndarray]:
    for start, stop in _chunks(sweep, done, chunk):
        yield sweep.measure(start, stop)


def lead(team: Team, sweep: Sweep, own: Fingerprint, done: int, chunk: int) -> Iterator[np.ndarray]:
    """Process 0's part. It yields everyone's results, in order."""
    workers, refusal = range(1, team.size), None
    for rank in workers:
        if differing := differences(_with_size(own, team), json.loads(team.take(f"sweep/{rank}"))):
            refusal = refusal or (
                f"the sweeps of processes 0 and {rank} differ in: {differing}. "
                "Give every process the same command, files and versions."
            )
    # So that a small sweep is shared too.
    chunk = max(1, min(chunk, -((done - sweep.variants.count) // team.size)))
    for rank in workers:
        team.put(f"plan/{rank}", json.dumps([refusal, done, chunk]).encode())
    _stop_if_refused(team, refusal)

    for turn, (start, stop) in enumerate(_chunks(sweep, done, chunk)):
        if turn % team.size == 0:
            yield team.watching(functools.partial(sweep.measure, start, stop))
        else:
            yield np.frombuffer(team.take(f"rows/{start}"), "<f8").reshape(-1, sweep.width)
            team.put(f"kept/{start}", b"kept")
    for rank in workers:
        team.put(f"end/{rank}", b"end")
    team.leave()


def follow(team: Team, sweep: Sweep, own: Fingerprint) -> int:
    """Any other process's part. It returns how many variants it measured."""
    team.put(f"sweep/{team.rank}", json.dumps(_with_size(own, team)).encode())
    refusal, done, chunk = json.loads(team.take(f"plan/{team.rank}"))
    _stop_if_refused(team, refusal)

    measured, last = 0, None
    for turn, (start, stop) in enumerate(_chunks(sweep, done, chunk)):
        if turn % team.size == team.rank:
            results = team.watching(functools.partial(sweep.measure, start, stop))
            # A fast process stays one chunk ahead, or its rows would pile up in the coordinator.
            if last is not None:
                team.take(f"kept/{last}")
            team.put(f"rows/{start}", results.astype("<f8").tobytes())
            measured, last = measured + len(results), start
    team.take(f"end/{team.rank}")
    team.leave()
    return measured


def _chunks(sweep: Sweep, done: int, chunk: int) -> Iterator[tuple[int, int]]:
    count = sweep.variants.count
    return ((start, min(start + chunk, count)) for start in range(done, count, chunk))


def _with_size(own: Fingerprint, team: Team) -> Fingerprint:
    return {**own, "--processes": str(team.size)}


def _stop_if_refused(team: Team, refusal: str | None) -> None:
    if refusal:
        team.leave()
        raise InputError(refusal)
