"""A first `fit hatch` under Wine, against one on Linux, each with an empty cache.

.ci/windows-python /tmp/windows . && python -m benchmarks.windows /tmp/windows/python
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TARGET = 2.5


def _first_fit(python: str) -> tuple[float, bytes]:
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        subprocess.run(
            [python, "-m", "diffcar", "fit", "hatch"], cwd=folder, check=True,
            env=os.environ | {"DIFFCAR_CACHE_DIR": "cache"}, stdout=subprocess.DEVNULL,
        )  # fmt: skip
        return time.perf_counter() - began, Path(folder, "hatch-tuned.toml").read_bytes()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", type=os.path.abspath, help="what runs Python for Windows")
    parser.add_argument("--turns", type=int, default=3)
    options = parser.parse_args()
    pythons = sys.executable, options.python
    turns = [[_first_fit(python) for python in pythons] for _ in range(options.turns)]
    linux_s, wine_s = (statistics.median(turn[side][0] for turn in turns) for side in (0, 1))
    cars = {car for turn in turns for _, car in turn}
    print(f"Linux: {linux_s:.1f} s. Wine: {wine_s:.1f} s, or {wine_s / linux_s:.2f} times as long.")
    print("The cars are the same." if len(cars) == 1 else "The cars differ.")
    return int(wine_s > TARGET * linux_s or len(cars) > 1)


if __name__ == "__main__":
    sys.exit(main())
