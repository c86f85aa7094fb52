"""A measured car against its bands, and against another car."""

import dataclasses
import math
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from diffcar.base.errors import InputError
from diffcar.battery import Maneuver
from diffcar.battery.batched import BatchedBattery
from diffcar.battery.plugins import is_builtin
from diffcar.car import Car, plain_dials, to_vector
from diffcar.io.display import Columns
from diffcar.tuning.bands import Band, Bands, maneuver_of, narrowed, relative_limit, renewed

ROLLED_OVER = "rolled over"
# Of a metric that starts at 0, in its own unit. Less is rounding error.
_LEAST = 1e-3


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
    battery = BatchedBattery(dials, bands.world, renewed(maneuvers, dials, bands.world))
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


def read_run(name: str, maneuver: Maneuver, found: Columns) -> tuple[Columns, Any, Any]:
    """A run's metrics, with NaN for none, and whether it stayed finite and whether it finished.

    The battery's columns may be of one car or of many.
    """
    own, shortfall = {k: found[f"{name}.{k}"] for k in maneuver.metrics}, found[f"{name}.shortfall"]
    finite = np.isfinite([*own.values(), shortfall]).all(axis=0)
    finished = finite & (found[f"{name}.rolled"] == 0) & (shortfall <= 0)
    metrics = {}
    for key, values in own.items():
        # A flip or a struck cone is why the run did not finish, so its count still shows.
        counts = finished | (finite & maneuver.metrics[key].count & (values > 0))
        metrics[f"{name}.{key}"] = np.where(counts, values, np.nan)
    return metrics, finite, finished


def read_verdict(battery: BatchedBattery, values: np.ndarray, bands: Sequence[Band]) -> Verdict:
    row, metrics, unfinished = dict(zip(battery.columns, values, strict=True)), {}, {}
    for name, maneuver in battery.maneuvers.items():
        own, finite, finished = read_run(name, maneuver, row)
        metrics |= {path: None if np.isnan(value) else float(value) for path, value in own.items()}
        if not finite:
            unfinished[name] = "the simulation diverged; raise world.tick_hz or soften the car"
            if not is_builtin(kind := type(maneuver)):
                unfinished[name] = f"{kind.__name__} gave no finite number, or {unfinished[name]}"
        elif not finished:
            rolled = row[f"{name}.rolled"]
            unfinished[name] = ROLLED_OVER if rolled else battery.why_unfinished(name)
    return Verdict(metrics=metrics, unfinished=unfinished, bands=tuple(bands))


@dataclasses.dataclass(frozen=True, kw_only=True)
class Shift:
    metric: str
    before: float | None  # None for a run that did not finish
    after: float | None
    percent: float | None  # None without two values, or from 0
    turns: str | None  # "red" or "green", if its band does

    @property
    def size_pct(self) -> float:
        return math.inf if self.percent is None else abs(self.percent)


def shifts(before: Verdict, after: Verdict, least_pct: float) -> list[Shift]:
    """The metrics that moved this much or changed color, in the battery's order."""
    found = []
    for metric, old in before.metrics.items():
        new, percent = after.metrics[metric], None
        was_red, is_red = metric in before.red, metric in after.red
        turns = None if was_red == is_red else "red" if is_red else "green"
        if old is None or new is None:
            moved = old != new
        elif abs(old) < _LEAST:
            moved = abs(new - old) >= _LEAST
        else:
            percent = 100 * (new - old) / abs(old)
            moved = abs(percent) >= least_pct
        if moved or turns:
            found.append(Shift(metric=metric, before=old, after=new, percent=percent, turns=turns))
    return found
