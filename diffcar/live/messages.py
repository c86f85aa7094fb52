"""What the open pages and the server say to each other: JSON objects, each with a `type`."""

import asyncio
import dataclasses
import json
from collections.abc import AsyncIterator, Callable, Hashable, Mapping
from typing import Any

from diffcar.base.errors import InputError
from diffcar.physics import REQUESTS
from diffcar.physics.controls.inputs import SELECTORS

MOST_BYTES = 4096
_LARGEST = 1e9
_WORDS = {"request": REQUESTS, "selector": SELECTORS, "side": ("A", "B")}
# Each of these replaces the one before, so a slow page neither falls behind nor fills memory.
_LATEST_ONLY = ("hello", "scene", "car", "rival", "driver", "state", "lights", "frame")
# These say what the numbers of a frame are, so no older frame may come after one.
_LOOKS = ("car", "rival", "driver")
_MOST_WAITING = 64

# By label: what to do, or the name of a download.
Choices = Mapping[str, Callable[[], object] | str]


class Message:
    """From a page. A field is checked as it is read. Text that is no message has no `kind`."""

    def __init__(self, text: str | bytes) -> None:
        try:
            found = json.loads(text) if isinstance(text, str) and len(text) <= MOST_BYTES else None
        except (ValueError, RecursionError):
            found = None
        self._fields = found if isinstance(found, dict) else {}
        self.kind = self._fields.get("type")

    def __getitem__(self, name: str) -> Any:
        if not _is_valid(name, value := self._fields.get(name)):
            raise InputError(f"a {self.kind} message has no valid {name}. Reload the page.")
        return value


def _is_valid(field: str, value: Any) -> bool:
    is_number = type(value) in (int, float) and abs(value) <= _LARGEST
    match field:
        case "throttle" | "brake" | "handbrake" | "skill":
            return is_number and 0 <= value <= 1
        case "boost" | "hop":  # Buttons, which are up unless they are named.
            return value is None or (is_number and value in (0, 1))
        case "steer":
            return is_number and -1 <= value <= 1
        case "value":
            return is_number
        case "min" | "max" | "gesture":
            return is_number or value is None
        case "driving" | "on" | "locked" | "done":
            return isinstance(value, bool)
    return isinstance(value, str) and (field not in _WORDS or value in _WORDS[field])


class Tab:
    """An open page, and what waits to be sent to it."""

    def __init__(self) -> None:
        self.driving = True
        self._waiting: dict[Hashable, str] = {}
        self._ready = asyncio.Event()

    def send(self, kind: str, **content: Any) -> None:
        self.put(kind, _encoded(kind, content))

    def put(self, kind: str, text: str) -> None:
        if kind in _LOOKS:
            self._waiting.pop("frame", None)
        if kind in _LATEST_ONLY:
            self._waiting.pop(kind, None)
            self._waiting[kind] = text
        elif len(self._waiting) < _MOST_WAITING:
            self._waiting[object()] = text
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
        if kind in _LOOKS:
            self._standing.pop("frame", None)
        if kind in _LATEST_ONLY:
            self._standing[kind] = text
        for tab in self.open:
            tab.put(kind, text)


def _encoded(kind: str, content: dict[str, Any]) -> str:
    return json.dumps({"type": kind, **content}, allow_nan=False, separators=(",", ":"))


@dataclasses.dataclass(frozen=True)
class Prompt:
    """A question for the designer. It is shown on every tab, and outlasts a reload."""

    text: str
    choices: Choices
    bad: bool = False


def prompts_json(prompts: Mapping[str, Prompt]) -> list[dict[str, Any]]:
    return [
        {
            "about": about,
            "text": prompt.text,
            "bad": prompt.bad,
            "choices": {k: x if isinstance(x, str) else None for k, x in prompt.choices.items()},
        }
        for about, prompt in prompts.items()
    ]


def answer(prompts: Mapping[str, Prompt], about: str, choice: str) -> None:
    if not (about in prompts and callable(act := prompts[about].choices.get(choice))):
        raise InputError("that was answered already.")
    act()
