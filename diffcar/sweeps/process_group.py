"""The processes that share a sweep: how they meet, and the messages that they exchange."""

import contextlib
import dataclasses
import numbers
import os
import pickle
import re
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from diffcar.base.errors import InputError, LostProcess
from diffcar.base.threads import start_thread
from diffcar.sweeps import coordinator

MAX_PROCESSES = 256
DEFAULT_WAIT_S = 60
_MAX_WAIT_S = 86_400
_ADDRESS = re.compile(r"([A-Za-z0-9._-]+|\[[0-9A-Fa-f:.]+\]):([0-9]{1,5})")
_Result = TypeVar("_Result")


@dataclasses.dataclass(frozen=True)
class GroupOptions:
    address: str
    size: int
    rank: int
    wait_s: int


def group_options(
    address: str | None, size: int | None, rank: int | None, wait_s: int | None
) -> GroupOptions | None:
    if (address, size, rank, wait_s) == (None,) * 4:
        return None
    if address is None or size is None or rank is None:
        raise InputError("for several machines, give --coordinator, --processes and --process-id.")
    if not (parts := _ADDRESS.fullmatch(address)) or not 0 < int(parts[2]) < 2**16:
        raise InputError(f"--coordinator is {address}. Write HOST:PORT, as in 10.0.0.5:7700.")
    wait_s = DEFAULT_WAIT_S if wait_s is None else wait_s
    check_whole("--processes", size, 1, MAX_PROCESSES)
    check_whole("--process-id", rank, 0, size - 1)
    check_whole("--wait-s", wait_s, 1, _MAX_WAIT_S)
    return GroupOptions(address, size, rank, wait_s)


def check_whole(flag: str, value: int, low: int, high: int) -> None:
    if not (isinstance(value, numbers.Integral) and low <= value <= high):
        raise InputError(f"{flag} is {value!r}. Use a whole number from {low} to {high:,}.")


class ProcessGroup:
    """Every call raises LostProcess soon after any process is lost."""

    def __init__(self, options: GroupOptions, child: "subprocess.Popen[bytes]") -> None:
        self.size, self.rank, self._child = options.size, options.rank, child
        self._failure = (
            f"the {options.size} processes did not all meet at {options.address} within "
            f"{options.wait_s} s. Start each with the same --coordinator and --processes and "
            "its own --process-id, or raise --wait-s."
        )

    def meet(self) -> None:
        self._ask("meet")
        self._failure = (
            "a process of this sweep was stopped, or can no longer be reached. Process 0 keeps "
            "the finished rows: run the sweep again to resume, with any number of processes."
        )

    def send(self, key: str, content: bytes) -> None:
        self._ask("put", key, content)

    def receive(self, key: str) -> bytes:
        """Waits for the message, and removes it."""
        return self._ask("take", key)

    def leave(self) -> None:
        """With the others, so that none takes this for a loss. By now a real one does no harm."""
        with contextlib.suppress(LostProcess):
            self._ask("leave")

    def run_or_abort(self, work: Callable[[], _Result]) -> _Result:
        """A chunk or a compile can take minutes, and a loss should not wait for it."""
        task = start_thread(work)
        while not task.ends_within(0.2):
            if self._child.poll() is not None:
                raise LostProcess(self._failure)
        return task.result()

    def _ask(self, verb: str, key: str = "", content: bytes = b"") -> Any:
        requests, replies = self._child.stdin, self._child.stdout
        assert requests and replies

        def exchange() -> Any:
            pickle.dump((verb, f"sweep/{key}", content), requests)
            requests.flush()
            return pickle.load(replies)

        try:
            # On Windows, Ctrl-C does not break a wait for a pipe.
            return start_thread(exchange).result()
        except (OSError, EOFError, pickle.UnpicklingError):
            raise LostProcess(self._failure) from None


@contextlib.contextmanager
def join_group(options: GroupOptions) -> Iterator[ProcessGroup]:
    if options.rank == 0:
        _check_free(options.address)
    # gRPC would send even a local address through a web proxy.
    environment = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}
    environment["PYTHONPATH"] = os.pathsep.join(sys.path)
    # By its path, so that it does not wait to import the rest of this package.
    command = [
        sys.executable,
        "-P",
        "-m",
        coordinator.__file__,
        *map(str, dataclasses.astuple(options)),
    ]
    child = subprocess.Popen(
        command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )  # fmt: skip
    try:
        group = ProcessGroup(options, child)
        group.meet()
        yield group
    finally:
        child.kill()
        with contextlib.suppress(OSError):
            child.communicate()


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
