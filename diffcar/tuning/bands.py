"""Targets for a car's metrics."""

import dataclasses
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from diffcar.base.dial import Dial
from diffcar.base.errors import InputError, suggest
from diffcar.battery.maneuver import Maneuver
from diffcar.battery.maneuvers import KINDS
from diffcar.battery.maneuvers.course import Course
from diffcar.battery.maneuvers.lap import Lap
from diffcar.battery.maneuvers.pit import Pit
from diffcar.battery.measure import battery_for, select
from diffcar.car import Car, Dials
from diffcar.io.html.markup import grid
from diffcar.world import World

_LARGEST_LIMIT = 1e9
_WEIGHT = Dial(1.0, "", (0.01, 100), "How much a band counts where not all can be met")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Band:
    """The range that a metric, such as "launch.time_s", should fall in. One end may be open.

    With `relative_to`, a limit of 1.1 is a tenth above that car's value, and 0.9 a tenth below.
    """

    metric: str
    min: float | None = None
    max: float | None = None
    basis: str = ""
    deviation: str = ""
    weight: float = _WEIGHT.default
    relative_to: Car | None = dataclasses.field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "weight", _WEIGHT.number(f"{self.metric}.weight", self.weight))
        if not isinstance(self.relative_to, Car | None):
            raise InputError(f"{self.metric}.relative_to is no car. Get one from load_car.")
        for key, limit in (("min", self.min), ("max", self.max)):
            if getattr(limit, "shape", None) == ():
                limit = np.asarray(limit).item()
                object.__setattr__(self, key, limit)
            is_number = isinstance(limit, int | float) and not isinstance(limit, bool)
            if limit is not None and not (is_number and abs(limit) <= _LARGEST_LIMIT):
                raise InputError(
                    f"{self.metric}.{key} is {limit!r}. Use a number within ±{_LARGEST_LIMIT:g}, "
                    "or leave it out for an open end."
                )
        if self.min is None and self.max is None:
            raise InputError(f"{self.metric} has no limits. Give it a min, a max or both.")
        if self.low > self.high:
            raise InputError(
                f"{self.metric} has min {self.min:g} over max {self.max:g}. "
                "Swap them, or lower min."
            )

    @property
    def low(self) -> float:
        return -math.inf if self.min is None else self.min

    @property
    def high(self) -> float:
        return math.inf if self.max is None else self.max


@dataclasses.dataclass(frozen=True, kw_only=True)
class Bands:
    """Bands, with the maneuvers and the world that they are measured in.

    `maneuvers` replaces or adds to the battery, by name. A band on a bundled maneuver adds that.
    """

    bands: Sequence[Band] = ()
    maneuvers: Mapping[str, Maneuver] = dataclasses.field(default_factory=dict)
    world: World = dataclasses.field(default_factory=World)

    def __post_init__(self) -> None:
        maneuvers = select(None) | (select(self.maneuvers) if self.maneuvers else {})
        object.__setattr__(self, "bands", tuple(self.bands))
        for band in self.bands:
            if not isinstance(band, Band):
                raise InputError(f"bands holds {band!r}. Use a list of Band(metric=…, max=…).")
            maneuvers = _including(maneuvers, [maneuver_of(band.metric)])
            check_metric(band.metric, maneuvers)
        object.__setattr__(self, "maneuvers", maneuvers)

    def _repr_html_(self) -> str:
        rows = []
        for band in self.bands:
            name, _, key = band.metric.rpartition(".")
            limits = limits_text(band) + (" times another car's" if band.relative_to else "")
            rows.append([band.metric, limits, self.maneuvers[name].metrics[key].meaning])
        return grid(["metric", "band", "meaning"], rows, ())


def limits_text(band: Band) -> str:
    if band.min is None or band.max is None:
        return f"at most {band.max:g}" if band.min is None else f"at least {band.min:g}"
    return f"{band.min:g} to {band.max:g}"


def relative_limit(limit: float, value: Any) -> Any:
    """A multiple of a positive value. The greater limit is the higher for a negative one too."""
    return value + (limit - 1) * abs(value)


def check_metric(metric: str, maneuvers: Mapping[str, Maneuver]) -> None:
    known = [f"{name}.{key}" for name, maneuver in maneuvers.items() for key in maneuver.metrics]
    if metric not in known:
        near = [name for name in known if maneuver_of(name) == maneuver_of(metric)]
        others = [f"{name}.{key}" for name in KINDS for key in KINDS[name].metrics]
        raise InputError(
            f"unknown metric {metric}. {suggest(metric, near or dict.fromkeys(known + others))}"
        )


def maneuver_of(metric: str) -> str:
    return metric.rpartition(".")[0]


def _including(maneuvers: Mapping[str, Maneuver], names: Iterable[Any]) -> dict[str, Maneuver]:
    """With the bundled ones of these names, where there are such and they are missing."""
    added = [name for name in KINDS if name in names and name not in maneuvers]
    return {**maneuvers, **(select(added) if added else {})}


def suited(bands: Bands, dials: Mapping[str, Any], asked: Collection[str]) -> Bands:
    """With the maneuvers that this car has the parts for. It must suit those `asked` for."""
    runs = _including(bands.maneuvers, [*battery_for(dials), *asked])
    banded = {maneuver_of(band.metric) for band in bands.bands}
    for name, run in [*runs.items()]:
        if run._needs and name in asked:
            run._needs.check(name, dials)
        if run._needs and not (run._needs.is_met(dials) or name in banded):
            del runs[name]
    return dataclasses.replace(bands, maneuvers=runs)


def narrowed(bands: Bands, only: Iterable[str] | str | None) -> tuple[dict[str, Maneuver], Bands]:
    """Only these maneuvers, or all for None, and the bands without those of the others."""
    names = [only] if isinstance(only, str) else list(bands.maneuvers if only is None else only)
    runs = _including(bands.maneuvers, names)
    for name in names or [""]:
        if not isinstance(name, str) or name not in runs:
            raise InputError(f"unknown maneuver {name}. {suggest(str(name), {**runs, **KINDS})}")
    kept = [band for band in bands.bands if maneuver_of(band.metric) in names]
    maneuvers = {name: run for name, run in runs.items() if name in names}
    return maneuvers, dataclasses.replace(bands, bands=kept)


def renewed(maneuvers: Mapping[str, Maneuver], dials: Dials, world: World) -> dict[str, Maneuver]:
    """Each as it should be for this car."""
    return {name: run._renewed(dials, world) for name, run in maneuvers.items()}


def is_rival(path: str, maneuvers: Mapping[str, Maneuver]) -> bool:
    """Whether this setting is a car."""
    name, _, key = path.rpartition(".")
    return key == "rival" and isinstance(_including(maneuvers, [name]).get(name), Pit)


def with_settings(bands: Bands, changes: Mapping[str, Any]) -> Bands:
    """With other settings, by paths such as "jump.rise_m" and "world.friction"."""
    runs = _including(bands.maneuvers, [*map(maneuver_of, changes)])
    owners: dict[str, Any] = {**runs, "world": bands.world}
    for path, value in changes.items():
        name, _, key = path.rpartition(".")
        if name not in owners:
            raise InputError(f"unknown key {path}. {suggest(name, owners)}")
        if key == "track" and isinstance(owners[name], Course | Lap):
            raise InputError(f'{path} is a file. In the bands, write track = "…" under [{name}].')
        if not is_rival(path, owners):
            type(owners[name]).check_keys({key: value}, f"{name}.")
        owners[name] = dataclasses.replace(owners[name], **{key: value})
    return dataclasses.replace(bands, world=owners.pop("world"), maneuvers=owners)
