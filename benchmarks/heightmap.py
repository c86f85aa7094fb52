"""Peak memory of a whole `diffcar run` over a large heightmap, in each format.

python -m benchmarks.heightmap
"""

import multiprocessing
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from harness.child import python

CASES = ((4097, "png"), (4097, "raw"), (4097, "npy"), (8193, "png"), (8193, "npy"))
SCRIPT = "time_s,throttle\n0,1\n10,1\n"


def write_map(path: Path, side: int) -> None:
    wave = np.sin(np.arange(side) / 40)
    share = 0.5 + np.outer(wave, wave) / 2
    samples = np.round(share * 65535).astype("<u2")
    if path.suffix == ".png":
        Image.fromarray(samples).save(path, compress_level=1)
    elif path.suffix == ".raw":
        samples.tofile(path)
    else:
        np.save(path, share * 8)


def track_text(side: int, kind: str) -> str:
    scale = "" if kind == "npy" else 'height_m = 8\nfirst_row = "top"\n'
    return (
        f'[[heightfield]]\nfile = "map.{kind}"\ncolumns = {side}\nrows = {side}\n{scale}'
        "[line]\npoints_m = [[2000, 2000], [2300, 2100]]\n"
    )


def main() -> None:
    print("| Samples | File | Seconds | Peak MB |\n|---|---|---|---|")
    for side, kind in CASES:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            # Elsewhere, because a child's peak starts from its parent's.
            writer = multiprocessing.Process(target=write_map, args=(folder / f"map.{kind}", side))
            writer.start()
            writer.join()
            (folder / "track.toml").write_text(track_text(side, kind))
            (folder / "script.csv").write_text(SCRIPT)
            ran = python(
                "-m", "diffcar", "run", "offroader", f"--script={folder}/script.csv",
                f"--track={folder}/track.toml", f"--out={folder}/trace.csv", DIFFCAR_CACHE_DIR=name,
            )  # fmt: skip
            print(
                f"| {side} × {side} | {kind} | {ran.seconds:.0f} | {ran.peak_mb:.0f} |", flush=True
            )


if __name__ == "__main__":
    main()
