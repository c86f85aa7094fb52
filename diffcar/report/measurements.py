"""All that a report shows of a car, or of two, measured."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from diffcar.car.model import Car
from diffcar.car.paths import changed_dials
from diffcar.report.characteristics import characteristics
from diffcar.tuning.bands import Bands, narrowed
from diffcar.tuning.perturbation.baseline import Baseline
from diffcar.tuning.verdict import Verdict


@dataclasses.dataclass(frozen=True, kw_only=True)
class Measurements:
    """Each list has an entry for each car."""

    curves: list[dict[str, np.ndarray]]
    verdicts: list[Verdict]
    traces: list[dict[str, dict[str, np.ndarray]]]  # by maneuver and column
    changed: dict[str, tuple[Any, Any]]  # the dials that differ from the first car to the last
    baseline: Baseline  # of the last car


def measure_cars(cars: Sequence[tuple[Car, Bands]], only: Sequence[str] | None) -> Measurements:
    baselines, verdicts = [], []
    for car, bands in cars:
        maneuvers, bands = narrowed(bands, only)
        baselines.append(Baseline(car, bands.world, maneuvers))
        verdicts.append(baselines[-1].verdict(bands))
    last = baselines[-1]
    # The heat map's slopes compile while the traces are driven.
    last.battery.prepare(last.battery.on_plain_ground(), slopes=True)
    return Measurements(
        traces=[baseline.battery.traces(baseline.row) for baseline in baselines],
        curves=[jax.device_get(characteristics(car)) for car, _ in cars],
        verdicts=verdicts,
        changed=changed_dials(baselines[0].dials, last.dials),
        baseline=last,
    )
