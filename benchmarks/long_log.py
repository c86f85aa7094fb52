"""Time and memory for a log of an hour at 100 Hz, against one of six minutes; and a refusal.

uv run python -m benchmarks.long_log

The log is as wide as a trace, with noise on the channels that a logger has.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import child

TARGET_MB = 2000
_RATE_HZ = 100


def _record(folder: Path) -> None:
    import numpy as np

    import diffcar
    from diffcar.physics.observe import COLUMNS
    from harness import recordings

    truth = diffcar.load_car("coupe-tuned")
    trace = recordings.record(truth, 3600, world=diffcar.World(tick_hz=_RATE_HZ, substeps=2))
    columns = {name: trace[name] for name in COLUMNS} | recordings.sensed(trace)
    for minutes in (6, 60):
        rows = np.s_[: 60 * minutes * _RATE_HZ]
        recordings.write_log(folder / f"{minutes}.csv", {k: v[rows] for k, v in columns.items()})
    diffcar.save_car(recordings.spoiled(truth, 0), folder / "start.toml")


def main() -> int:
    with tempfile.TemporaryDirectory() as name:
        folder, peaks = Path(name), []
        # In a process of its own, because a child's peak starts from its parent's size.
        subprocess.run([sys.executable, "-m", "benchmarks.long_log", name], check=True)
        command = ["-m", "diffcar", "identify", f"{name}/start.toml", "--out", f"{name}/out.toml"]
        command += ["--replace"]
        print("| Log | File | Time | Memory | Dials moved |\n|---|---|---|---|---|")
        for minutes in (6, 60):
            log = folder / f"{minutes}.csv"
            ran = child.python(*command, str(log), "--json", DIFFCAR_CACHE_DIR=f"{name}/{minutes}")
            peaks.append(ran.peak_mb)
            cells = (
                f"{log.stat().st_size / 1e6:.0f} MB",
                f"{ran.seconds:.0f} s",
                f"{peaks[-1]:.0f} MB",
            )
            print(
                f"| {minutes} min | {' | '.join(cells)} | {len(json.loads(ran.output)['dials'])} |"
            )
        os.truncate(log, 10**10)
        began = time.perf_counter()
        refused = subprocess.run(
            [sys.executable, *command, str(log)], capture_output=True, text=True
        )
        print(f"Ten times the log takes {peaks[1] / peaks[0]:.2f} times the memory.")
        print(f"After {time.perf_counter() - began:.1f} s: {refused.stderr.strip()}")
    return int(peaks[1] > TARGET_MB or refused.returncode != 2)


if __name__ == "__main__":
    sys.exit(_record(Path(sys.argv[1])) if sys.argv[1:] else main())
