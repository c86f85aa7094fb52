"""The open pages, and what waits to be sent to each."""

import asyncio
import itertools
import json
from collections.abc import AsyncIterator, Hashable
from typing import Any

# Each of these replaces the one before, so a slow page neither falls behind nor fills memory.
_LATEST_ONLY = ("hello", "scene", "car", "rival", "state", "lights", "frame")
_MOST_WAITING = 64


class Tab:
    def __init__(self) -> None:
        self.driving = True
        self._waiting: dict[Hashable, str] = {}
        self._ready, self._count = asyncio.Event(), itertools.count()

    def send(self, kind: str, **content: Any) -> None:
        self.put(kind, _encoded(kind, content))

    def put(self, kind: str, text: str) -> None:
        if kind in _LATEST_ONLY:
            self._waiting.pop(kind, None)
            self._waiting[kind] = text
        elif len(self._waiting) < _MOST_WAITING:
            self._waiting[next(self._count)] = text
        self._ready.set()

    async def outgoing(self) -> AsyncIterator[str]:
        while True:
            await self._ready.wait()
            self._ready.clear()
            while self._waiting:
                yield self._waiting.pop(next(iter(self._waiting)))


class Tabs:
    """A page that opens later gets the latest message of each kind."""

    def __init__(self) -> None:
        self.open: set[Tab] = set()
        self._standing: dict[str, str] = {}

    def join(self) -> Tab:
        self.open.add(tab := Tab())
        for kind in filter(self._standing.__contains__, _LATEST_ONLY):
            tab.put(kind, self._standing[kind])
        return tab

    def send(self, kind: str, **content: Any) -> None:
        text = _encoded(kind, content)
        if kind in _LATEST_ONLY:
            self._standing[kind] = text
        for tab in self.open:
            tab.put(kind, text)


def _encoded(kind: str, content: dict[str, Any]) -> str:
    return json.dumps({"type": kind, **content}, allow_nan=False, separators=(",", ":"))
