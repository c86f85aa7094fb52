"""The step's speed on hard level ground, against an earlier commit's, in one run.

python -m benchmarks.against REVISION

Each side runs its own `benchmarks.speed`, pinned to one core, and they take turns.
"""

import argparse
import importlib
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).parents[1]
# Long enough to outlast a busy moment on a shared machine.
SECONDS = 15
TARGET = 0.75
LAYOUTS = {
    "The battery's layout, 256 cars": ("_in_lanes", 256),
    "`jax.vmap` of `rollout`, 256 cars": ("_with_vmap", 256),
    "One car": ("_with_vmap", 1),
}


def compiled(root: Path) -> list[Callable[[], tuple[float, float]]]:
    for name in [name for name in sys.modules if name.split(".")[0] in ("diffcar", "benchmarks")]:
        del sys.modules[name]
    sys.path.insert(0, str(root))
    speed = importlib.import_module("benchmarks.speed")
    if not Path(speed.diffcar.__file__).is_relative_to(root):
        sys.exit(f"diffcar came from {speed.diffcar.__file__}, and not from {root}.")
    return [speed.ours(getattr(speed, layout), count) for layout, count in LAYOUTS.values()]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("revision")
    revision = parser.parse_args().revision
    with tempfile.TemporaryDirectory() as folder:
        files = subprocess.run(["git", "archive", revision], cwd=ROOT, stdout=subprocess.PIPE)
        if files.returncode:
            return 2
        subprocess.run(["tar", "-x", "-C", folder], input=files.stdout, check=True)
        pairs = list(zip(compiled(Path(folder)), compiled(ROOT), strict=True))

    print(f"| Step | µs a tick, at {revision} | Now | Share of its speed |\n|---|---|---|---|")
    ticks, shares = sys.modules["benchmarks.speed"].TICKS, []
    for name, runs in zip(LAYOUTS, pairs, strict=True):
        turns, end = [], time.perf_counter() + SECONDS
        while time.perf_counter() < end:
            turns.append([run()[0] for run in runs])
        old, new = (1e6 * min(seconds) / ticks for seconds in zip(*turns, strict=True))
        shares.append(old / new)
        print(f"| {name} | {old:.2f} | {new:.2f} | {old / new:.2f} |")
    return int(min(shares) < TARGET)


if __name__ == "__main__":
    sys.exit(main())
