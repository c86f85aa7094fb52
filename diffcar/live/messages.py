"""What a page may say, checked. A message is a JSON object with a `type`."""

import json
from collections.abc import Callable, Collection
from typing import Any

from diffcar.base.errors import InputError
from diffcar.live.driving.controls import HELD
from diffcar.physics.controls.inputs import REQUESTS, SELECTORS

MOST_BYTES = 4096
_LARGEST = 1e9

Check = Callable[[Any], bool]


def _number(low: float = -_LARGEST, high: float = _LARGEST) -> Check:
    return lambda value: type(value) in (int, float) and low <= value <= high


def _among(words: Collection[str]) -> Check:
    return lambda value: _text(value) and value in words


def _or_null(check: Check) -> Check:
    return lambda value: value is None or check(value)


def _text(value: Any) -> bool:
    return isinstance(value, str)


def _flag(value: Any) -> bool:
    return isinstance(value, bool)


_LIMIT, _GESTURE = _or_null(_number()), _or_null(_number())
DRIVING: dict[str, dict[str, Check]] = {
    "hold": {name: _number(-1 if name == "steer" else 0, 1) for name in HELD},
    "press": {"request": _among(REQUESTS)},
    "select": {"selector": _among(SELECTORS)},
    "presence": {"driving": _flag},
    "restart": {},
    "track": {"name": _text},
}
FIELDS: dict[str, dict[str, Check]] = DRIVING | {
    "side": {"side": _among(("A", "B"))},
    "keep": {},
    "record": {"on": _flag},
    "dial": {"path": _text, "value": _number(), "gesture": _GESTURE},
    "lock": {"path": _text, "locked": _flag},
    "band": {"metric": _text, "min": _LIMIT, "max": _LIMIT, "gesture": _GESTURE, "done": _flag},
    "fit": {},
    "stop": {},
    "undo": {},
    "redo": {},
    "save": {},
    "cure": {},
    "close_report": {},
    "answer": {"about": _text, "choice": _text},
}


def parsed(text: Any) -> tuple[str, dict[str, Any]]:
    """Its type, and its fields."""
    try:
        message = json.loads(text) if _text(text) and len(text) <= MOST_BYTES else None
    except (ValueError, RecursionError):
        message = None
    if not isinstance(message, dict) or not _among(FIELDS)(kind := message.get("type")):
        raise InputError("a message was not understood. Reload the page.")
    fields = {name: message.get(name) for name in FIELDS[str(kind)]}
    for name, check in FIELDS[str(kind)].items():
        if not check(fields[name]):
            raise InputError(f"a {kind} message has no valid {name}. Reload the page.")
    return str(kind), fields
