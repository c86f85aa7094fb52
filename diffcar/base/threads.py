"""Work on other threads, which Ctrl-C cannot leave stuck.

`concurrent.futures` and `Thread.start` take their locks in Python, where an interrupt can land
before the release. An interrupted fit still has to measure its best car, so the caller here meets
only locks, queues and threads made in C.
"""

import _thread
import atexit
import contextlib
import functools
import os
from collections.abc import Callable, Iterator
from queue import SimpleQueue
from threading import Lock, Thread
from typing import Any

# In a list, so that the thread that does it can take the last reference.
_Job = list[tuple["Task", Callable[[], Any]]]
_BUSY: set[_thread.LockType] = set()
# On Windows, Ctrl-C does not break a wait for a lock. It is heard between two waits.
_POLL_S = 0.1


class Task:
    """Like a `Future`. With `wanted` set to False, work that has not begun is skipped."""

    def __init__(self) -> None:
        self._pending, self._done, self._value, self._error = Lock(), False, None, None
        self._pending.acquire()
        self.wanted = True

    def finish(self, value: Any) -> None:
        self._value, self._done = value, True
        self._pending.release()

    @contextlib.contextmanager
    def taking_errors(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self._error = error
            self.finish(None)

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
    task = Task()
    _queue(cores()).put([(task, functools.partial(work, *args))])
    return task


def start_thread(work: Callable[..., Any], *args: Any) -> Task:
    """Begin the work at once, on a thread of its own. No interrupt lands there."""
    task = Task()
    _thread.start_new_thread(_do, ([(task, functools.partial(work, *args))],))
    return task


def _do(job: _Job) -> None:
    def run(task: Task, work: Callable[[], Any]) -> None:
        with task.taking_errors():
            task.finish(work() if task.wanted else None)

    with (busy := Lock()):
        _BUSY.add(busy)
        run(*job.pop())
        _BUSY.remove(busy)


@atexit.register
def _let_finish() -> None:
    """An interrupt can leave work behind. An exit crashes while it runs, or frees its arrays."""
    while busy := _BUSY.copy():
        for lock in busy:
            with lock:
                pass


@functools.cache
def _queue(threads: int) -> "SimpleQueue[_Job]":
    waiting = SimpleQueue()

    def serve() -> None:
        while True:
            _do(waiting.get())

    for _ in range(threads):
        start_thread(Thread(target=serve, name="diffcar", daemon=True).start).result()
    return waiting
