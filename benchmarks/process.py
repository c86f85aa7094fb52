"""What a designer waits for: whole commands, first with an empty cache, and a refit in Python.

python -m benchmarks.process [--cars hatch ...]

The commands are timed with their imports: a fit with an empty cache, the same again, and `battery`
after an edit to the car's file. The last two are medians of three. A refit is `diffcar.fit` in a
running process, from the fitted car, after one band has moved to leave the car a tenth of its width
outside. It is the median over the bands with two ends.
"""

import argparse
import dataclasses
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

import tomlkit

import diffcar
from diffcar.runtime import cache
from diffcar.tuning.recipes import load_recipe
from harness.child import Ran, python
from harness.sampling import FLEET, by_recipe

# For the hatch: a first fit, a later one, the battery after an edit, and the median refit.
TARGETS_S = (45, 6, 2.5, 1)
_TURNS = 3


def _commands(name: str, folder: Path) -> tuple[Ran, Ran, float]:
    def run(*arguments: str) -> Ran:
        return python("-m", "diffcar", *arguments, "--json", DIFFCAR_CACHE_DIR=str(folder))

    def after_an_edit() -> float:
        car = tomlkit.parse(tuned.read_text(encoding="utf-8"))
        car["chassis"]["mass_kg"] += 1
        tuned.write_text(tomlkit.dumps(car), encoding="utf-8")
        return run("battery", str(tuned), "--bands", name).seconds

    tuned = folder / f"{name}.toml"
    cold, *warm = (run("fit", name, "--out", str(tuned)) for _ in range(1 + _TURNS))
    run("battery", name)
    edits = [after_an_edit() for _ in range(_TURNS)]
    return cold, sorted(warm, key=lambda ran: ran.seconds)[_TURNS // 2], statistics.median(edits)


def _refits(name: str) -> list[tuple[float, bool]]:
    """Each band with two ends in turn, moved so that the fitted car is a tenth of its width out."""
    fitted, free, found = by_recipe(name), load_recipe(name).options.free, []
    for band in fitted.bands.bands:
        if band.min is None or band.max is None:
            continue
        width, low = band.max - band.min, fitted.metrics[band.metric]
        moved = dataclasses.replace(band, min=low + 0.1 * width, max=low + 1.1 * width)
        bands = [moved if other is band else other for other in fitted.bands.bands]
        began = time.perf_counter()
        result = diffcar.fit(fitted.car, dataclasses.replace(fitted.bands, bands=bands), free=free)
        found.append((time.perf_counter() - began, result.ok))
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cars", nargs="+", default=FLEET)
    names, missed = parser.parse_args().cars, False
    print(
        "| Car | Green | First fit, s | Peak MB | Later fit, s | Battery, s | Refit, s | Slowest |"
    )
    print("|---|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        runs = [_commands(name, Path(tempfile.mkdtemp(dir=folder))) for name in names]
    cache.use_cache()
    for name, (cold, warm, battery_s) in zip(names, runs, strict=True):
        bands, (seconds, green) = json.loads(warm.output)["bands"], zip(*_refits(name), strict=True)
        times = cold.seconds, warm.seconds, battery_s, statistics.median(seconds)
        print(
            f"| {name} | {sum(band['ok'] for band in bands)} of {len(bands)} | {times[0]:.0f} "
            f"| {cold.peak_mb:.0f} | {times[1]:.1f} | {times[2]:.1f} "
            f"| {times[3]:.2f}, {sum(green)} of {len(green)} green | {max(seconds):.1f} |",
            flush=True,
        )
        missed |= name == "hatch" and any(map(float.__gt__, times, TARGETS_S))
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
