"""Work on other threads, which Ctrl-C cannot leave stuck.

`concurrent.futures` takes its locks in Python, where an interrupt can land before the release. An
interrupted fit still has to measure its best car, so this uses only locks and queues made in C.
"""

import contextlib
import functools
from collections.abc import Callable, Iterator
from queue import SimpleQueue
from threading import Lock, Thread
from typing import Any

from diffcar.runtime.engine import cores


class Task:
    """A result to come."""

    def __init__(self) -> None:
        self._pending, self._value, self._error = Lock(), None, None
        self._pending.acquire()
        self.wanted = True

    def finish(self, value: Any) -> None:
        self._value = value
        self._pending.release()

    @contextlib.contextmanager
    def taking_errors(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self._error = error
            self.finish(None)

    def result(self) -> Any:
        with self._pending:
            if self._error:
                raise self._error
            return self._value


def start(work: Callable[..., Any], *args: Any) -> Task:
    """On the next free core, in the order asked."""
    task = Task()
    _queue(cores()).put((task, functools.partial(work, *args)))
    return task


@functools.cache
def _queue(threads: int) -> "SimpleQueue[tuple[Task, Callable[[], Any]]]":
    waiting = SimpleQueue()

    def serve() -> None:
        while True:
            task, work = waiting.get()
            with task.taking_errors():
                task.finish(work() if task.wanted else None)

    for _ in range(threads):
        Thread(target=serve, name="diffcar", daemon=True).start()
    return waiting
