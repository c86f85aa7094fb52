"""Whether the tuned cars' results are an accident of the simulation.

python -m benchmarks.steady [--cars hatch ...]

Each must be green at 60, 144 and 240 ticks a second, and its core bands at 30. It is also measured
with every dial moved by 0.5%: all up, all down, and up or down at random. No band may then be
missed by over 3% of its limit.
"""

import argparse
import dataclasses
import math
import sys

import diffcar
from diffcar.battery.batched import BatchedBattery
from diffcar.battery.maneuvers import CORE
from diffcar.car.build import plain_dials
from diffcar.car.paths import to_vector
from diffcar.runtime import cache
from diffcar.tuning.bands import maneuver_of
from diffcar.tuning.guards import LOCK_IN
from diffcar.tuning.solver.robustness import perturbed_cars
from diffcar.tuning.verdict import Verdict, absolute, judge, read_verdict
from harness.sampling import FLEET

ALLOWED = 0.03
RATES_HZ = 60, 144, 240
CORE_HZ = 30
_MOVE = 0.005


def worst_miss(verdicts: list[Verdict]) -> tuple[float, str]:
    """The most that a band is missed by, as a share of its limit."""
    misses = [(0.0, "")]
    for verdict in verdicts:
        for band in (band for band in verdict.bands if not verdict.holds(band)):
            value = verdict.metrics[band.metric]
            limit = math.nan if value is None else min(max(value, band.low), band.high)
            known = value is not None and limit != 0
            misses.append((abs(value / limit - 1) if known else math.inf, band.metric))
    return max(misses)


def with_dials_moved(car: diffcar.Car, bands: diffcar.Bands, count: int) -> list[Verdict]:
    dials, limits = plain_dials(car), absolute(bands).bands
    rows = perturbed_cars(dials, to_vector(dials), _MOVE, count, seed=1)
    battery = BatchedBattery(
        dials, bands.world, {name: bands.maneuvers[name] for name in _banded(bands)}
    )
    return [read_verdict(battery, values, limits) for values in battery.values(rows)]


def at_tick_rate(car: diffcar.Car, bands: diffcar.Bands, tick_hz: float) -> Verdict:
    world = dataclasses.replace(bands.world, tick_hz=tick_hz)
    return judge(car, dataclasses.replace(bands, world=world), _banded(bands))


def core_of(bands: diffcar.Bands) -> diffcar.Bands:
    return dataclasses.replace(
        bands, bands=[b for b in bands.bands if maneuver_of(b.metric) in CORE]
    )


def _banded(bands: diffcar.Bands) -> set[str]:
    return {maneuver_of(band.metric) for band in bands.bands}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cars", nargs="+", default=FLEET)
    parser.add_argument("--moves", type=int, default=128)
    options = parser.parse_args()
    cache.use_cache()
    print("| Car | At other rates | Moved cars green | Worst of those | Peak slip | Recovery, s |")
    print("|---|---|---|---|---|---|")
    failed = False
    for name in options.cars:
        car, bands = diffcar.load_car(f"{name}-tuned"), diffcar.load_bands(name)
        moved = with_dials_moved(car, bands, options.moves)
        rates = [at_tick_rate(car, bands, hz) for hz in RATES_HZ]
        rates.append(at_tick_rate(car, core_of(bands), CORE_HZ))
        misses = [worst_miss(rates), worst_miss(moved)]
        cells = [f"`{metric}` {miss:.1%} out" if metric else "green" for miss, metric in misses]
        cells.insert(1, f"{sum(verdict.ok for verdict in moved)} of {len(moved)}")
        corner = judge(car, bands, ["power_corner"]).metrics
        cells += ["locked in" if corner[key] is None else f"{corner[key]:.2f}" for key in LOCK_IN]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
        failed |= misses[0][0] > 0 or misses[1][0] > ALLOWED
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
