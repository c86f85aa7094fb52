"""What the tests of sweeps share."""

import contextlib
import csv
import subprocess
import time
from pathlib import Path

from tests.cli.test_cli import child

BRAKING = ("sweep", "hatch", "--only", "brake")
# Holds a sweep once it has measured two chunks, so that no test races it to its end.
HELD = """
import pathlib, threading
from diffcar.sweeps.result_columns import Sweep
from diffcar.cli.main import main

usual, calls = Sweep.measure, []

def measure(self, start, stop):
    calls.append(start)
    if len(calls) > 2:
        pathlib.Path("held").touch()
        threading.Event().wait()
    return usual(self, start, stop)

Sweep.measure = measure
main()
"""


def rows_of(path):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@contextlib.contextmanager
def started(*arguments, held=False):
    program = ("-c", HELD) if held else ("-m", "diffcar")
    with child(*program, *map(str, arguments), stderr=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.kill()


def until_held(process):
    while not Path("held").exists():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.02)
