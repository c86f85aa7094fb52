"""A measured car against its bands."""

import dataclasses
import math
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from diffcar.base.errors import InputError
from diffcar.battery.batched import BatchedBattery
from diffcar.battery.plugins import is_builtin
from diffcar.car.build import plain_dials
from diffcar.car.model import Car
from diffcar.car.paths import to_vector
from diffcar.tuning.bands import Band, Bands, maneuver_of, narrowed, relative_limit

ROLLED_OVER = "rolled over"


@dataclasses.dataclass(frozen=True, kw_only=True)
class Verdict:
    metrics: dict[str, float | None]  # None for a run that did not finish
    unfinished: dict[str, str]  # why, by maneuver
    bands: tuple[Band, ...]

    def holds(self, band: Band) -> bool:
        value = self.metrics[band.metric]
        finished = maneuver_of(band.metric) not in self.unfinished
        return finished and value is not None and band.low <= value <= band.high

    @property
    def red(self) -> list[str]:
        return [band.metric for band in self.bands if not self.holds(band)]

    @property
    def ok(self) -> bool:
        return not self.red

    def as_json(self) -> dict[str, Any]:
        return {
            "ok": self.ok,
            "metrics": self.metrics,
            "bands": [
                {
                    "metric": band.metric,
                    "value": self.metrics[band.metric],
                    "min": band.min,
                    "max": band.max,
                    "ok": self.holds(band),
                }
                for band in self.bands
            ],
            "unfinished": self.unfinished,
        }


def judge(car: Car, bands: Bands, only: Collection[str] | None = None) -> Verdict:
    """The whole battery, or only these maneuvers."""
    dials, (maneuvers, bands) = plain_dials(car), narrowed(bands, only)
    battery = BatchedBattery(dials, bands.world, maneuvers)
    battery.prepare()
    limits = absolute(bands).bands
    return read_verdict(battery, battery.values(to_vector(dials)[None])[0], limits)


def absolute(bands: Bands) -> Bands:
    """With each relative band's limits worked out, by measuring the car that it refers to."""

    def resolved(band: Band) -> Band:
        if band.relative_to is None:
            return band
        name = maneuver_of(band.metric)
        other = judge(band.relative_to, dataclasses.replace(bands, bands=()), [name])
        if (value := other.metrics[band.metric]) is None:
            raise InputError(
                f"{band.metric} is relative to a car that does not finish {name}: "
                f"{other.unfinished[name]}. Tune that car first, or name another."
            )
        low, high = (
            None if x is None else float(f"{relative_limit(x, value):.6g}")
            for x in (band.min, band.max)
        )
        return dataclasses.replace(band, min=low, max=high, relative_to=None)

    return dataclasses.replace(bands, bands=[resolved(band) for band in bands.bands])


def read_verdict(battery: BatchedBattery, values: np.ndarray, bands: Sequence[Band]) -> Verdict:
    row = dict(zip(battery.columns, values.tolist(), strict=True))
    metrics: dict[str, float | None] = {}
    unfinished = {}
    for name, maneuver in battery.maneuvers.items():
        paths = [f"{name}.{metric}" for metric in maneuver.metrics]
        finite = all(math.isfinite(row[path]) for path in (*paths, f"{name}.shortfall"))
        if not finite:
            unfinished[name] = "the simulation diverged; raise world.tick_hz or soften the car"
            if not is_builtin(kind := type(maneuver)):
                unfinished[name] = f"{kind.__name__} gave no finite number, or {unfinished[name]}"
        elif row[f"{name}.rolled"]:
            unfinished[name] = ROLLED_OVER
        elif row[f"{name}.shortfall"] > 0:
            unfinished[name] = maneuver._why_unfinished()
        for path, metric in zip(paths, maneuver.metrics.values(), strict=True):
            # A flip or a struck cone is why the run did not finish, so its count still shows.
            known = name not in unfinished or (finite and metric.count and row[path] > 0)
            metrics[path] = row[path] if known else None
    return Verdict(metrics=metrics, unfinished=unfinished, bands=tuple(bands))
