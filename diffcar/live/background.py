"""Slow work, kept off the thread that holds the clock."""

import asyncio
import contextlib
import logging
import os
import sys
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from diffcar.base.errors import InputError

Result = TypeVar("Result")
_LOG = logging.getLogger("diffcar")
# Most of them only wait, for a compile or for the battery's own threads.
_THREADS = 32
_NICENESS = 5


def _lower_priority() -> None:
    """Below the clock and the browser. Only Linux does this per thread, and for its children."""
    if sys.platform == "linux":
        with contextlib.suppress(OSError):
            os.nice(_NICENESS)


class Background:
    """Tasks and worker threads. One that fails is reported, and stops nothing else."""

    def __init__(self, on_error: Callable[[str], None]) -> None:
        self._on_error = on_error
        self._threads = ThreadPoolExecutor(_THREADS, "background", _lower_priority)
        self._tasks: set[asyncio.Task[None]] = set()
        self._closed = False

    async def in_thread(self, work: Callable[..., Result], *args: Any) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self._threads, work, *args)

    def start(self, work: Coroutine[Any, Any, None]) -> "asyncio.Task[None]":
        async def guarded() -> None:
            with self.reporting_errors():
                await work

        self._tasks.add(task := asyncio.create_task(guarded()))
        if self._closed:  # One that is cancelled may start another as it ends.
            task.cancel()
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(lambda _: work.close())  # It may have been cancelled unstarted.
        return task

    @contextlib.contextmanager
    def reporting_errors(self, on_error: Callable[[str], None] | None = None) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            (on_error or self._on_error)(str(error))
        except Exception as error:
            _LOG.exception("The tuning page failed at a task")
            (on_error or self._on_error)(f"diffcar failed at that: {error!r}. See the terminal.")

    def close(self) -> None:
        self._closed = True
        for task in self._tasks:
            task.cancel()
        self._threads.shutdown(wait=False, cancel_futures=True)


class CoalescedTask:
    """Runs on request. All the requests that come while it runs make it run just once more."""

    def __init__(self, background: Background, work: Callable[[], Awaitable[None]]) -> None:
        self._background, self._work, self._asked = background, work, False
        self._task: asyncio.Task[None] | None = None

    def request(self) -> None:
        self._asked = True
        if self._task is None or self._task.done():
            self._task = self._background.start(self._run())

    async def finished(self) -> None:
        if self._task:
            await asyncio.wait([self._task])

    async def _run(self) -> None:
        while self._asked:
            self._asked = False
            with self._background.reporting_errors():
                await self._work()
