"""How quickly the tuning page answers, timed inside Chromium: python -m benchmarks.live

The car is driven throughout, with a steering key going down and up.
"""

import argparse
import sys
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.page import PATIENCE_MS, chromium, served

MOST_TICKS = 2
MOST_LIGHTS_S = 0.3
MOST_REFIT_S = 2.0
REAL_TIME = (0.99, 1.01)


def measured(car: str, *, drawn: bool) -> dict[str, Any]:
    flags = [] if drawn else ["--disable-3d-apis"]
    with served(car) as (address, _), chromium(*flags) as browser:
        page = browser.new_page(viewport={"width": 1440, "height": 850})
        page.add_init_script(path=Path(__file__).with_suffix(".js"))
        page.goto(address)
        page.wait_for_selector(".metric.green", timeout=PATIENCE_MS)
        return page.evaluate("benchmark()")


def report(found: dict[str, Any]) -> bool:
    ok = True
    print("| Load | Keys | Ticks until it acts | Until the page has it | Real time | Longest gap |")
    print("|---|---|---|---|---|---|")
    for phase in filter(None, dict.fromkeys(phase for phase, *_ in found["inputs"])):
        acts, back = _during(phase, found["inputs"]) / found["tick_ms"]
        wall_ms, time_s = _during(phase, found["frames"])
        rate, gap = 1000 * np.ptp(time_s) / np.ptp(wall_ms), np.diff(wall_ms).max()
        ticks = " | ".join(f"{np.median(x):.1f}, at most {x.max():.1f}" for x in (acts, back))
        print(f"| {phase} | {len(acts)} | {ticks} | {rate:.3f} | {gap:.0f} ms |")
        ok &= acts.max() <= MOST_TICKS and REAL_TIME[0] <= rate <= REAL_TIME[1]
    lights, refits = np.array(found["lights"]) / 1000, found["refits"]
    print(f"\nLights after {len(lights)} sliders: {_spread(lights)}.")
    met = np.array([refit["ms"] for refit in refits if refit["green"]]) / 1000
    print(f"Refits that end green, {len(met)} of {len(refits)}: {_spread(met)}.")
    for refit in (refit for refit in refits if not refit["green"] or refit["others"]):
        red = [refit["metric"]] * (not refit["green"]) + refit["others"]
        way = "up" if refit["side"] > 0 else "down"
        print(f"  {refit['metric']} {way}: {refit['ms'] / 1000:.2f} s, red: {', '.join(red)}.")
    slowest = max(refit["ms"] for refit in refits) / 1000
    return bool(ok and lights.max() <= MOST_LIGHTS_S and slowest <= MOST_REFIT_S)


def _during(phase: str, rows: list[list[Any]]) -> np.ndarray:
    return np.array([numbers for during, *numbers in rows if during == phase]).T


def _spread(seconds: np.ndarray) -> str:
    return f"median {np.median(seconds):.2f} s, slowest {seconds.max():.2f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cars", nargs="+", default=["hatch-tuned"])
    parser.add_argument(
        "--drawn", action="store_true", help="with the 3D view, which takes a core without a GPU"
    )
    arguments, ok = parser.parse_args(), True
    for car in arguments.cars:
        print(f"\n{car}\n")
        ok &= report(measured(car, drawn=arguments.drawn))
    sys.exit(0 if ok else 1)


if __name__ == "__main__":
    main()
