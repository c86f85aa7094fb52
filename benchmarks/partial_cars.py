"""Whether a fit gives a good car for any partial file, from a kart to a bus.

python -m benchmarks.partial_cars [--cars 200] [--seed 0]

Each file gives a mass, and a few other dials at random. Its bands lie around the core metrics of
the same car with every free dial moved by up to 25%, so they can be reached. It exits 1 unless 95%
end green, and 98% of those pass a tap at speed with the assists off.
"""

import argparse
import sys
from typing import Any

import numpy as np

import diffcar
from diffcar.car.build import build_car, plain_dials
from diffcar.runtime import cache
from diffcar.tuning.dial_space import Space
from harness.driving import metrics
from harness.sampling import as_car, nearby, valid
from harness.steering_tap import tapped

MASSES_KG = (200, 12_000)
GREEN_SHARE, TAP_SHARE = 0.95, 0.98
# Each with its band's half width, as a share.
_METRICS = {
    "launch.time_s": 0.06, "top_speed.speed_kmh": 0.04, "brake.distance_m": 0.05,
    "skidpad.lateral_g": 0.04, "skidpad.roll_deg_per_g": 0.1, "step_steer.rise_s": 0.15,
    "jturn.time_s": 0.12,
}  # fmt: skip
_SPREAD = 0.25


def partial_dials(random: np.random.Generator) -> dict[str, Any]:
    mass = round(float(np.exp(random.uniform(*np.log(MASSES_KG)))))
    usual = plain_dials(build_car([("chassis.mass_kg", mass)]))
    sizes = ("wheelbase_m", "track_m", "height_m")
    known = [*(f"chassis.{name}" for name in sizes), "tire.radius_m"]
    given: dict[str, Any] = {
        path: float(usual[path]) * random.uniform(0.85, 1.15) for path in known
    }
    given["engine.peak_torque_nm"] = float(usual["engine.peak_torque_nm"]) * random.uniform(
        0.7, 1.8
    )
    given["chassis.front_weight_share"] = random.uniform(0.42, 0.62)
    given["gearbox.layout"] = str(random.choice(["fwd", "rwd", "awd"]))
    return {"chassis.mass_kg": mass} | {k: v for k, v in given.items() if random.random() < 0.6}


def reachable_bands(car: diffcar.Car, random: np.random.Generator) -> diffcar.Bands:
    space = Space(plain_dials(car))
    row = valid(space, nearby(space, 1, int(random.integers(2**31)), _SPREAD))[0]
    # A dial that was moved past its bounds would make the bands unreachable.
    inside = np.clip(space.point(row[[space.all_paths.index(path) for path in space.bounds]]), 0, 1)
    found = metrics(as_car(space, space.cars(inside[None])[0]))
    names = [name for name in _METRICS if found[name] is not None]
    return diffcar.Bands(
        bands=[
            diffcar.Band(
                metric=name,
                min=found[name] * (1 - _METRICS[name]),
                max=found[name] * (1 + _METRICS[name]),
            )
            for name in random.permutation(names)[: random.integers(2, len(_METRICS) + 1)].tolist()
        ]
    )


def trial(seed: int) -> tuple[bool, diffcar.FitResult, bool]:
    """Whether the unfitted car passes the tap, the fit, and whether the fitted car does."""
    random = np.random.default_rng(seed)
    car = build_car(partial_dials(random).items())
    result = diffcar.fit(car, reachable_bands(car, random))
    return tapped(car).holds(), result, tapped(result.car).holds()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cars", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    cache.use_cache()
    trials = [trial(options.seed * options.cars + index) for index in range(options.cars)]
    green = [passes for _, result, passes in trials if result.ok]
    results = [result for _, result, _ in trials]
    medians = np.median([(r.iterations, r.seconds, len(r.changed)) for r in results], axis=0)
    print(
        "| Cars | Pass the tap unfitted | Green | Of those, pass the tap | No guard broken |",
        end="",
    )
    print(" Steps | Seconds | Dials |\n|---|---|---|---|---|---|---|---|")
    print(
        f"| {len(trials)} | {sum(unfitted for unfitted, *_ in trials)} | {len(green)} "
        f"| {sum(green)} | {sum(not result.broken_guards for result in results)} "
        f"| {medians[0]:g} | {medians[1]:.1f} | {medians[2]:g} |"
    )
    return int(len(green) < GREEN_SHARE * len(trials) or sum(green) < TAP_SHARE * len(green))


if __name__ == "__main__":
    sys.exit(main())
