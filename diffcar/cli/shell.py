"""What differs between the terminals and shells of Windows and of the others."""

import glob
import io
import os
import re
import shlex
import signal
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

_IS_WINDOWS = sys.platform == "win32"
# A polite kill, a closed terminal, and on Windows Ctrl-Break. Each is to act as Ctrl-C does.
STOP_SIGNALS = [
    getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)
]
_PLAIN_ON_WINDOWS = re.compile(r"[\w./\\:=+-]+")


def command_line(words: Iterable[object]) -> str:
    """To be pasted. On Windows, cmd and PowerShell have only double quotes in common."""
    if not _IS_WINDOWS:
        return shlex.join(map(str, words))
    return " ".join(x if _PLAIN_ON_WINDOWS.fullmatch(x) else f'"{x}"' for x in map(str, words))


def matching(paths: Sequence[Path]) -> list[Path]:
    """The shells of Windows leave *.csv as it is."""
    found = ([] if os.path.exists(path) else sorted(glob.glob(str(path))) for path in paths)
    return [Path(x) for path, own in zip(paths, found, strict=True) for x in own or [path]]


def set_up_streams() -> None:
    # On Windows, what is not a console gets a legacy code page, which lacks most letters.
    utf8 = _IS_WINDOWS and not os.environ.get("PYTHONIOENCODING")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8" if utf8 else stream.encoding, errors="replace")
