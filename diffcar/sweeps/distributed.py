"""Shares a sweep between processes. Its chunks are dealt out in rounds: one to each, in order."""

import contextlib
import json
import math
import os
import pickle
import re
import socket
import subprocess
import sys
from collections.abc import Callable, Generator, Iterator
from typing import Any

import numpy as np

from diffcar.base.errors import InputError, LostProcess
from diffcar.base.threads import start_thread
from diffcar.sweeps import coordinator
from diffcar.sweeps.fingerprint import Fingerprint, differences
from diffcar.sweeps.result_columns import Sweep
from diffcar.sweeps.variants import check_whole

MAX_PROCESSES = 256
DEFAULT_WAIT_S = 60
_MAX_WAIT_S = 86_400
_ADDRESS = re.compile(r"([A-Za-z0-9._-]+|\[[0-9A-Fa-f:.]+\]):([0-9]{1,5})")
_LOST = (
    "a process of this sweep was stopped, or can no longer be reached. Process 0 keeps "
    "the finished rows: run the sweep again to resume, with any number of processes."
)


class ProcessGroup:
    """Once it is joined, every call raises LostProcess soon after any process is lost."""

    def __init__(
        self, address: str | None, size: int | None, rank: int | None, wait_s: int | None
    ) -> None:
        if address is None or size is None or rank is None:
            raise InputError(
                "for several machines, give --coordinator, --processes and --process-id."
            )
        if not (parts := _ADDRESS.fullmatch(address)) or not 0 < int(parts[2]) < 2**16:
            raise InputError(f"--coordinator is {address}. Write HOST:PORT, as in 10.0.0.5:7700.")
        self._address, self.size, self.rank = address, size, rank
        self._wait_s = DEFAULT_WAIT_S if wait_s is None else wait_s
        check_whole("--processes", size, 1, MAX_PROCESSES)
        check_whole("--process-id", rank, 0, size - 1)
        check_whole("--wait-s", self._wait_s, 1, _MAX_WAIT_S)

    @contextlib.contextmanager
    def joined(self) -> Iterator[None]:
        if self.rank == 0:
            _check_free(self._address)
        # gRPC would send even a local address through a web proxy.
        environment = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}
        environment["PYTHONPATH"] = os.pathsep.join(sys.path)
        arguments = map(str, (self._address, self.size, self.rank, self._wait_s))
        # By its path, so that it does not wait to import the rest of this package.
        self._child = subprocess.Popen(
            [sys.executable, "-P", coordinator.__file__, *arguments],
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        try:
            self._meet()
            yield
        finally:
            self._child.kill()
            with contextlib.suppress(OSError):
                self._child.communicate()

    def _meet(self) -> None:
        try:
            self._ask("meet")
        except LostProcess:
            raise LostProcess(
                f"the {self.size} processes did not all meet at {self._address} within "
                f"{self._wait_s} s. Start each with the same --coordinator and --processes and "
                "its own --process-id, or raise --wait-s."
            ) from None

    def send(self, key: str, content: bytes) -> None:
        self._ask("put", key, content)

    def receive(self, key: str, *, is_for_all: bool = False) -> bytes:
        """Waits for the message, and removes it unless the others read it too."""
        content = self._ask("get", key)
        if not is_for_all:
            self._ask("delete", key)
        return content

    def leave(self) -> None:
        """With the others, so that none takes this for a loss. By now a real one does no harm."""
        with contextlib.suppress(LostProcess):
            self._ask("leave")

    def run_or_abort(self, work: Callable[..., np.ndarray], *args: Any) -> np.ndarray:
        """A chunk or a compile can take minutes, and a loss should not wait for it."""
        task = start_thread(work, *args)
        while not task.ends_within(0.2):
            if self._child.poll() is not None:
                raise LostProcess(_LOST)
        return task.result()

    def _ask(self, verb: str, key: str = "", content: bytes = b"") -> bytes:
        requests, replies = self._child.stdin, self._child.stdout
        assert requests and replies

        def exchange() -> bytes:
            pickle.dump((verb, f"sweep/{key}", content), requests)
            requests.flush()
            return pickle.load(replies)

        try:
            # On Windows, Ctrl-C does not break a wait for a pipe.
            return start_thread(exchange).result()
        except (OSError, EOFError, pickle.UnpicklingError):
            raise LostProcess(_LOST) from None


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


def _check_free(address: str) -> None:
    """gRPC would share a port with another coordinator, and says nothing useful if it fails."""
    host, _, port = address.rpartition(":")
    try:
        family, *_, where = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)[0]
        socket.create_server(where, family=family).close()
    except (OSError, UnicodeError) as error:
        why = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise InputError(
            f"--coordinator {address}: process 0 cannot listen there: {why}. "
            "Give an address of its machine, and a free port."
        ) from None
