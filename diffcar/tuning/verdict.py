"""A measured car against its bands."""

import dataclasses
import math
from collections.abc import Collection

import numpy as np

from diffcar.battery.bench import Bench
from diffcar.car.build import plain_dials
from diffcar.car.model import Car
from diffcar.car.paths import to_vector
from diffcar.tuning.bands import Band, Bands, maneuver_of


@dataclasses.dataclass(frozen=True, kw_only=True)
class Verdict:
    metrics: dict[str, float | None]  # None for a run that did not finish
    unfinished: dict[str, str]  # why, by maneuver
    bands: tuple[Band, ...]

    def holds(self, band: Band) -> bool:
        value = self.metrics[band.metric]
        return value is not None and band.low <= value <= band.high

    @property
    def red(self) -> list[str]:
        return [band.metric for band in self.bands if not self.holds(band)]

    @property
    def ok(self) -> bool:
        return not self.red

    def only(self, maneuvers: Collection[str]) -> "Verdict":
        return Verdict(
            metrics={k: v for k, v in self.metrics.items() if maneuver_of(k) in maneuvers},
            unfinished={k: v for k, v in self.unfinished.items() if k in maneuvers},
            bands=tuple(band for band in self.bands if maneuver_of(band.metric) in maneuvers),
        )


def judge(car: Car, bands: Bands) -> Verdict:
    dials = plain_dials(car)
    bench = Bench(dials, bands.world, bands.maneuvers)
    return read_verdict(bench, bench.values(to_vector(dials)[None])[0], bands)


def read_verdict(bench: Bench, values: np.ndarray, bands: Bands) -> Verdict:
    row = dict(zip(bench.columns, values.tolist(), strict=True))
    metrics: dict[str, float | None] = {}
    unfinished = {}
    for name, maneuver in bench.maneuvers.items():
        paths = [f"{name}.{metric}" for metric in maneuver.metrics]
        if not all(math.isfinite(row[path]) for path in (*paths, f"{name}.shortfall")):
            unfinished[name] = "the simulation diverged; raise world.tick_hz or soften the car"
        elif row[f"{name}.rolled"]:
            unfinished[name] = "rolled over"
        elif row[f"{name}.shortfall"] > 0:
            unfinished[name] = maneuver._why_unfinished()
        metrics |= {path: None if name in unfinished else row[path] for path in paths}
    return Verdict(metrics=metrics, unfinished=unfinished, bands=tuple(bands.bands))
