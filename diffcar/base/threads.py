"""Work on other threads, which Ctrl-C cannot leave stuck.

`concurrent.futures` and `Thread.start` take their locks in Python, where an interrupt can land
before the release. An interrupted fit still has to measure its best car, so the caller here meets
only locks, queues and threads made in C.
"""

import _thread
import atexit
import functools
import os
from collections.abc import Callable
from queue import SimpleQueue
from threading import Lock, Thread
from typing import Any

_BUSY: set[_thread.LockType] = set()
# On Windows, Ctrl-C does not break a wait for a lock. It is heard between two waits.
_POLL_S = 0.1


class Task:
    """Like a `Future`. With `wanted` set to False, work that has not begun is skipped."""

    def __init__(self, work: Callable[..., Any], *args: Any) -> None:
        self._work = functools.partial(work, *args)
        self._pending, self._done, self._value, self._error = Lock(), False, None, None
        self._pending.acquire()
        self.wanted = True

    def run(self) -> None:
        try:
            self._value = self._work() if self.wanted else None
        except BaseException as error:
            self._error = error
        self._done = True
        self._pending.release()
        del self._work

    def ends_within(self, wait_s: float) -> bool:
        if not self._done and self._pending.acquire(timeout=wait_s):
            self._pending.release()
        return self._done

    def result(self) -> Any:
        while not self.ends_within(_POLL_S):
            pass
        if self._error:
            raise self._error
        return self._value


def cores() -> int:
    """How many cores this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def start(work: Callable[..., Any], *args: Any) -> Task:
    """Queue the work for a pool with a thread for each core. Jobs begin in the order asked."""
    task = Task(work, *args)
    _queue(cores()).put([task])
    return task


def start_thread(work: Callable[..., Any], *args: Any) -> Task:
    """Begin the work at once, on a thread of its own. No interrupt lands there."""
    task = Task(work, *args)
    _thread.start_new_thread(_do, ([task],))
    return task


def _do(job: list[Task]) -> None:
    """The task is in a list, so that this thread can drop the last reference while it is busy."""
    with (busy := Lock()):
        _BUSY.add(busy)
        job.pop().run()
        _BUSY.remove(busy)


@atexit.register
def _let_finish() -> None:
    """An interrupt can leave work behind. An exit crashes while it runs, or frees its arrays."""
    while busy := _BUSY.copy():
        for lock in busy:
            with lock:
                pass


@functools.cache
def _queue(threads: int) -> "SimpleQueue[list[Task]]":
    waiting = SimpleQueue()

    def serve() -> None:
        while True:
            _do(waiting.get())

    for _ in range(threads):
        start_thread(Thread(target=serve, name="diffcar", daemon=True).start).result()
    return waiting
