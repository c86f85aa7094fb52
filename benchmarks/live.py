"""How quickly the tuning page answers, timed inside Chromium: python -m benchmarks.live

The car is driven throughout, with a steering key going down and up.
"""

import argparse
import sys
from pathlib import Path
from typing import Any

import numpy as np

from harness.browser import PATIENCE_MS, chromium, served
from harness.sampling import FLEET

MOST_TICKS = 2
MOST_LIGHTS_S = 0.3
MOST_REFIT_S = 2.0
REAL_TIME = (0.99, 1.01)
_HEADERS = ("Key acts, ticks", "Page has it, ticks", "Lights, s", "Refit, s", "Green", "Real time")


def measured(car: str, *, drawn: bool) -> dict[str, Any]:
    flags = [] if drawn else ["--disable-3d-apis"]
    with served(car) as (address, _), chromium(*flags) as browser:
        page = browser.new_page(viewport={"width": 1440, "height": 850})
        page.add_init_script(path=Path(__file__).with_suffix(".js"))
        page.goto(address)
        page.wait_for_selector(".metric.green", timeout=PATIENCE_MS)
        page.keyboard.press("r")  # Only a real key starts the sound.
        return page.evaluate("benchmark()")


def row(found: dict[str, Any]) -> tuple[list[str], bool]:
    """The cells under `_HEADERS`, and whether every target is met."""
    acts, back = np.array(found["inputs"]).T / found["tick_ms"]
    lights, refits = np.array(found["lights"]) / 1000, found["refits"]
    seconds = np.array([refit["ms"] for refit in refits]) / 1000
    phases = [np.array(frames).T for frames in found["frames"].values()]
    rates = [1000 * np.ptp(time_s) / np.ptp(wall_ms) for wall_ms, time_s in phases]
    cells = [
        f"{_spread(acts, 1)}; {_late(acts, MOST_TICKS)}",
        _spread(back, 1),
        _spread(lights, 2),
        f"{_spread(seconds, 2)}; {_late(seconds, MOST_REFIT_S)}",
        str(sum(refit["green"] for refit in refits)),
        f"{max(rates, key=lambda rate: abs(rate - 1)):.3f}",
    ]
    quick = acts.max() <= MOST_TICKS and lights.max() <= MOST_LIGHTS_S
    steady = all(REAL_TIME[0] <= rate <= REAL_TIME[1] for rate in rates)
    return cells, bool(quick and steady and seconds.max() <= MOST_REFIT_S)


def _spread(values: np.ndarray, decimals: int) -> str:
    return f"{np.median(values):.{decimals}f}, {values.max():.{decimals}f}"


def _late(values: np.ndarray, most: float) -> str:
    return f"{np.sum(values > most)} of {len(values)} late"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cars", nargs="+", default=[f"{name}-tuned" for name in FLEET])
    parser.add_argument(
        "--drawn", action="store_true", help="with the 3D view, which takes a core without a GPU"
    )
    arguments, ok, notes = parser.parse_args(), True, []
    print(f"Each cell has the median, and the worst.\n\n| Car | {' | '.join(_HEADERS)} |")
    print("|---" * (1 + len(_HEADERS)) + "|")
    for car in arguments.cars:
        found = measured(car, drawn=arguments.drawn)
        cells, met = row(found)
        print(f"| {car} | {' | '.join(cells)} |", flush=True)
        ok &= met
        notes += [
            f"{car}, {refit['metric']} {'up' if refit['side'] > 0 else 'down'}: "
            f"{refit['ms'] / 1000:.2f} s, and red: {', '.join(refit['red']) or 'none'}."
            for refit in found["refits"]
            if refit["red"] or refit["ms"] > 1000 * MOST_REFIT_S
        ]
    print("", *notes, sep="\n")
    sys.exit(0 if ok else 1)


if __name__ == "__main__":
    main()
