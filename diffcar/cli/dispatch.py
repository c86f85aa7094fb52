"""Runs a command line: its warnings, errors and exit status."""

import contextlib
import json
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

from cyclopts import CycloptsError, UnusedCliTokensError

from diffcar.base.errors import InputError, InputWarning, LostProcess
from diffcar.cli.app import app
from diffcar.cli.output import WARNED, note

BAD_INPUT = 2
LOST_PROCESS = 3
# What to say of a word too many, for the commands that take more than a car.
_WITHOUT_A_FLAG = {
    "bands": "Write `bands revise BANDS METRIC`, and put the reason in quotes.",
    "replay": "It takes one replay at a time, and a car only after --car.",
    "new": "Only the sheet goes without a flag such as --out or --torque-curve.",
    "diff": "Only the two cars go without a flag such as --bands or --report.",
}


@contextlib.contextmanager
def _plain_warnings() -> Iterator[None]:
    """Show each warning about the input once, without Python's file and line."""
    usual = warnings.showwarning
    WARNED.clear()

    def show(message: Warning | str, category: type[Warning], *place: Any, **more: Any) -> None:
        if category is not InputWarning:
            usual(message, category, *place, **more)
        elif str(message) not in WARNED:
            WARNED.append(str(message))
            note(f"warning: {message}")

    with warnings.catch_warnings(action="always", category=InputWarning):
        warnings.showwarning = show
        yield


def dispatch(arguments: Sequence[str]) -> int:
    """Run one command line, and return its exit status."""
    status = BAD_INPUT
    try:
        with _plain_warnings():
            return app(list(arguments), exit_on_error=False, print_error=False) or 0
    except UnusedCliTokensError as error:
        extra = " ".join(error.unused_tokens or ())
        usual = "Only the car goes without a flag such as --bands or --out."
        message = f"unexpected {extra}. {_WITHOUT_A_FLAG.get(arguments[0], usual)}"
    except CycloptsError as error:
        message = f"{error} See `diffcar --help`."
    except InputError as error:
        message = str(error)
    except LostProcess as error:
        message, status = str(error), LOST_PROCESS
    note(f"error: {message}")
    if "--json" in arguments:
        print(json.dumps({"ok": False, "error": message}))
    return status
