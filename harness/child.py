"""The time and memory of a whole process."""

import dataclasses
import os
import subprocess
import sys
import time


@dataclasses.dataclass(frozen=True)
class Ran:
    output: str
    seconds: float
    peak_mb: float
    cpu_s: float


def python(*arguments: str, **environment: str) -> Ran:
    """A child's peak starts from its parent's size, so keep the parent small."""
    began, command = time.perf_counter(), [sys.executable, *arguments]
    with subprocess.Popen(
        command, env=os.environ | environment, stdout=subprocess.PIPE, text=True
    ) as child:
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    # 1 only says that a band is red.
    if os.waitstatus_to_exitcode(status) not in (0, 1) or not output:
        sys.exit(f"This failed: {' '.join(command)}")
    peak_mb = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return Ran(output, time.perf_counter() - began, peak_mb, usage.ru_utime + usage.ru_stime)
