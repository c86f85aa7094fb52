"""Where a command's text goes."""

import contextlib
import json
import os
import sys
from collections.abc import Mapping
from typing import Any

from rich.console import Console, RenderableType
from rich.text import Text

from diffcar.io import Destination, Shown

# Each warning about the input that this command line has shown so far.
WARNED: list[str] = []


class _Console(Console):
    def on_broken_pipe(self) -> None:
        # A reader that has left, as `head` does, must not cost the user the result.
        self.quiet = True
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


class Output:
    """With `--json`, standard output is that one object, and people's text is dropped."""

    def __init__(self, as_json: bool) -> None:
        self._as_json = as_json
        self._console = _Console(markup=False, highlight=False, emoji=False, quiet=as_json)

    def say(self, *parts: RenderableType, style: str | None = None) -> None:
        for part in parts:
            # A line in one style is left for the terminal to wrap, so that it can be copied whole.
            is_line = isinstance(part, str) or (isinstance(part, Text) and not part.spans)
            with contextlib.suppress(OSError):  # The terminal has closed.
                self._console.print(part, style=style, soft_wrap=is_line)

    def show(self, result: Shown, report: Destination | None = None, /, **more: Any) -> None:
        """`more` is what the command adds to the result's JSON."""
        self.say(*result.parts())
        self.result(result.as_json() | self.save_report(result, report) | more)

    def save_report(self, result: Any, report: Destination | None) -> dict[str, str]:
        """Gives what `--json` says of it."""
        if report is None:
            return {}
        from diffcar.report import report_page

        with self.waiting("Driving for the report (the first one compiles)"):
            path = report.keep(report_page(result))
        self.say(f"Saved the report as {path}.")
        return {"report": str(path)}

    def waiting(self, message: str) -> Any:
        """A spinner, in a terminal, for as long as this context lasts."""
        return self._console.status(message)

    def result(self, content: Mapping[str, Any]) -> None:
        if self._as_json:
            with contextlib.suppress(OSError):
                print(json.dumps(content, allow_nan=False))


def note(text: str) -> None:
    """A line on standard error."""
    with contextlib.suppress(OSError):  # The terminal has closed.
        print(text, file=sys.stderr, flush=True)
