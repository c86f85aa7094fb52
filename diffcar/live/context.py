"""What the parts of a session share, and how they keep slow work off the clock's thread."""

import asyncio
import contextlib
import logging
import os
import sys
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from diffcar.base.errors import InputError
from diffcar.live.messages import Tabs
from diffcar.live.options import PageOptions

Result = TypeVar("Result")
_LOG = logging.getLogger("diffcar")
_NICENESS = 5


def _lower_priority() -> None:
    """Below the clock and the browser. Only Linux does this per thread, and for its children."""
    if sys.platform == "linux":
        with contextlib.suppress(OSError):
            os.nice(_NICENESS)


# Most of them only wait, for a compile or for the battery's own threads.
_THREADS = ThreadPoolExecutor(32, "background", _lower_priority)


async def in_thread(work: Callable[..., Result], *args: Any) -> Result:
    return await asyncio.get_running_loop().run_in_executor(_THREADS, work, *args)


class Context:
    """A part calls `changed` whenever what its `state` says is no longer so."""

    def __init__(self, options: PageOptions, changed: Callable[[], None]) -> None:
        self.options, self.changed = options, changed
        self.tabs = Tabs()
        self._tasks: set[asyncio.Task[Any]] = set()
        self._closed = False

    def start(self, work: Coroutine[Any, Any, None]) -> "asyncio.Task[None]":
        """A task that fails is reported, and stops nothing else."""

        async def guarded() -> None:
            with self.reporting_errors():
                await work

        self.cancel_at_close(task := asyncio.create_task(guarded()))
        task.add_done_callback(lambda _: work.close())  # It may have been cancelled unstarted.
        return task

    def cancel_at_close(self, task: "asyncio.Task[Any]") -> None:
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        if self._closed:  # One that is cancelled may start another as it ends.
            task.cancel()

    @contextlib.contextmanager
    def reporting_errors(self, report: Callable[[str], None] | None = None) -> Iterator[None]:
        report = report or (lambda text: self.tabs.send("notice", text=text, bad=True))
        try:
            yield
        except InputError as error:
            report(str(error))
        except Exception as error:
            _LOG.exception("The tuning page failed at a task")
            report(f"diffcar failed at that: {error!r}. See the terminal.")

    def close(self) -> None:
        self._closed = True
        for task in self._tasks:
            task.cancel()


class CoalescedTask:
    """Runs on request. All the requests that come while it runs make it run just once more."""

    def __init__(self, context: Context, work: Callable[[], Awaitable[None]]) -> None:
        self._context, self._work, self._asked = context, work, False
        self._task: asyncio.Task[None] | None = None

    def request(self) -> None:
        self._asked = True
        if self._task is None or self._task.done():
            self._task = self._context.start(self._run())

    async def finished(self) -> None:
        if self._task:
            await asyncio.wait([self._task])

    async def _run(self) -> None:
        while self._asked:
            self._asked = False
            with self._context.reporting_errors():
                await self._work()
