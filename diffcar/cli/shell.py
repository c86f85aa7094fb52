"""What differs between the terminals and shells of Windows and of the others."""

import glob
import io
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

from diffcar.io.shell import command_line as command_line

# A polite kill, a closed terminal, and on Windows Ctrl-Break. Each is to act as Ctrl-C does.
STOP_SIGNALS = [
    getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)
]


def matching(paths: Sequence[Path]) -> list[Path]:
    """The shells of Windows leave *.csv as it is."""
    found = ([] if os.path.exists(path) else sorted(glob.glob(str(path))) for path in paths)
    return [Path(x) for path, own in zip(paths, found, strict=True) for x in own or [path]]


def set_up_streams() -> None:
    # On Windows, what is not a console gets a legacy code page, which lacks most letters.
    utf8 = sys.platform == "win32" and not os.environ.get("PYTHONIOENCODING")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8" if utf8 else stream.encoding, errors="replace")
