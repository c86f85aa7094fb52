"""A sweep's chunks, dealt out in rounds: one to each process, in order."""

import json
import math
from collections.abc import Generator

import numpy as np

from diffcar.base.errors import InputError
from diffcar.sweeps.fingerprint import Fingerprint, differences
from diffcar.sweeps.measuring import Sweep
from diffcar.sweeps.process_group import ProcessGroup


def measure_chunks(
    sweep: Sweep, group: ProcessGroup | None, own: Fingerprint, done: int, chunk: int
) -> Generator[np.ndarray, None, None]:
    """The results after the first `done`. Process 0 gets everyone's, and any other its own."""
    if group is None:
        yield from (sweep.measure(*ends) for ends in sweep.variants.chunks(chunk, done))
        return
    with group.joined():
        done, chunk = _agree_on_plan(group, own, done, chunk)
        # So that a small sweep is shared too.
        chunk = max(1, min(chunk, math.ceil((sweep.variants.count - done) / group.size)))
        for turn, (start, stop) in enumerate(sweep.variants.chunks(chunk, done)):
            if turn % group.size == group.rank:
                yield (results := group.run_or_abort(sweep.measure, start, stop))
                if group.rank != 0:
                    # It stays only one chunk ahead, or its rows would pile up in the coordinator.
                    if turn >= group.size:
                        group.receive(f"kept/{turn - group.size}")
                    group.send(f"rows/{turn}", results.astype("<f8").tobytes())
            elif group.rank == 0:
                yield np.frombuffer(group.receive(f"rows/{turn}"), "<f8").reshape(stop - start, -1)
                group.send(f"kept/{turn}", b"kept")
        if group.rank == 0:
            group.send("end", b"end")
        group.receive("end", is_for_all=True)
        group.leave()


def _agree_on_plan(group: ProcessGroup, own: Fingerprint, done: int, chunk: int) -> tuple[int, int]:
    """Process 0's `done` and `chunk`. If any process has another sweep, they all refuse."""
    plan = {**own, "--processes": str(group.size)}, done, chunk
    group.send(f"plan/{group.rank}", json.dumps(plan).encode())
    plans = (json.loads(group.receive(f"plan/{n}", is_for_all=True)) for n in range(group.size))
    first, done, chunk = next(plans)
    for rank, (theirs, *_) in enumerate(plans, 1):
        if differing := differences(first, theirs):
            group.leave()
            raise InputError(
                f"the sweeps of processes 0 and {rank} differ in: {differing}. "
                "Give every process the same command, files and versions."
            )
    return done, chunk
