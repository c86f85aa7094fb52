"""A command line that can be pasted into this system's shell."""

import re
import shlex
import sys
from collections.abc import Iterable

_PLAIN_ON_WINDOWS = re.compile(r"[\w./\\:=+-]+")


def command_line(words: Iterable[object]) -> str:
    """To be pasted. On Windows, cmd and PowerShell have only double quotes in common."""
    if sys.platform != "win32":
        return shlex.join(map(str, words))
    return " ".join(x if _PLAIN_ON_WINDOWS.fullmatch(x) else f'"{x}"' for x in map(str, words))
