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


def _give_way() -> None:
    """To the clock and the browser. Only on Linux is this for one thread, and those it starts."""
    if sys.platform == "linux":
        with contextlib.suppress(OSError):
            os.nice(_NICENESS)


class Chores:
    """A chore that fails is reported, and stops nothing else."""

    def __init__(self, complain: Callable[[str], None]) -> None:
        self._complain = complain
        self._threads = ThreadPoolExecutor(_THREADS, "chore", _give_way)
        self._tasks: set[asyncio.Task[None]] = set()
        self._closed = False

    async def aside(self, work: Callable[..., Result], *args: Any) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self._threads, work, *args)

    def start(self, work: Coroutine[Any, Any, None]) -> "asyncio.Task[None]":
        async def guarded() -> None:
            with self.reported():
                await work

        self._tasks.add(task := asyncio.create_task(guarded()))
        if self._closed:  # One that is cancelled may start another as it ends.
            task.cancel()
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(lambda _: work.close())  # It may have been cancelled unstarted.
        return task

    @contextlib.contextmanager
    def reported(self, complain: Callable[[str], None] | None = None) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            (complain or self._complain)(str(error))
        except Exception as error:
            _LOG.exception("The tuning page failed at a task")
            (complain or self._complain)(f"diffcar failed at that: {error!r}. See the terminal.")

    def close(self) -> None:
        self._closed = True
        for task in self._tasks:
            task.cancel()
        self._threads.shutdown(wait=False, cancel_futures=True)


class Refresh:
    """Runs again when asked. However often that is while it runs, it runs only once more."""

    def __init__(self, chores: Chores, work: Callable[[], Awaitable[None]]) -> None:
        self._chores, self._work, self._asked = chores, work, False
        self._task: asyncio.Task[None] | None = None

    def ask(self) -> None:
        self._asked = True
        if self._task is None or self._task.done():
            self._task = self._chores.start(self._run())

    async def settled(self) -> None:
        if self._task:
            await asyncio.wait([self._task])

    async def _run(self) -> None:
        while self._asked:
            self._asked = False
            with self._chores.reported():
                await self._work()
