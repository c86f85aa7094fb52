"""Time and memory of a whole `diffcar fit`, first with an empty cache and then with a full one.

python -m benchmarks.process [--cars hatch ...]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time

from benchmarks.sampling import FLEET


def _timed(name: str, folder: str) -> tuple[dict, float, float]:
    """The command's result, its seconds and its peak MB."""
    command = ["-m", "diffcar", "fit", name, "--json", "--out", f"{folder}/tuned.toml"]
    began = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, *command],
        env=os.environ | {"DIFFCAR_CACHE_DIR": folder},
        stdout=subprocess.PIPE,
    ) as child:
        result = json.load(child.stdout)
        usage = os.wait4(child.pid, 0)[2]
    peak_mb = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return result, time.perf_counter() - began, peak_mb


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cars", nargs="+", default=FLEET)
    options = parser.parse_args()
    print("| Car | Bands green | Steps | First time, s | After that, s | Ratio | Peak MB |")
    print("|---|---|---|---|---|---|---|")
    for name in options.cars:
        with tempfile.TemporaryDirectory() as folder:
            (_, cold_s, peak_mb), (result, warm_s, _) = (_timed(name, folder) for _ in range(2))
        green = f"{sum(band['ok'] for band in result['bands'])} of {len(result['bands'])}"
        print(
            f"| {name} | {green} | {result['iterations']} | {cold_s:.0f} | {warm_s:.1f} "
            f"| {warm_s / cold_s:.2f} | {peak_mb:.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
