"""Time and memory of a whole `diffcar fit`, first with an empty cache and then with a full one.

python -m benchmarks.process
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.sampling import CLASSES


def main() -> None:
    print("| Command | Cache | Green | Seconds | Over the first | Peak MB | Programs compiled |")
    print("|---|---|---|---|---|---|---|")
    first = None
    with tempfile.TemporaryDirectory() as folder:
        programs = Path(folder, "programs")
        for name in ("hatch", *CLASSES):
            before = len(list(programs.glob("*")))
            command = ["-m", "diffcar", "fit", name, "--json", "--out", f"{folder}/tuned.toml"]
            began = time.perf_counter()
            with subprocess.Popen(
                [sys.executable, *command],
                env=os.environ | {"DIFFCAR_CACHE_DIR": folder},
                stdout=subprocess.PIPE,
            ) as child:
                result = json.load(child.stdout)
                usage = os.wait4(child.pid, 0)[2]
            seconds = time.perf_counter() - began
            first = first or seconds
            peak_mb = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
            print(
                f"| `diffcar fit {name}` | {'full' if before else 'empty'} | {result['ok']} "
                f"| {seconds:.1f} | {seconds / first:.2f} | {peak_mb:.0f} "
                f"| {len(list(programs.glob('*'))) - before} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
