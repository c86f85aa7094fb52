"""All that a report shows of a car, or of two, measured."""

import dataclasses
import itertools
from collections.abc import Container, Iterable, Mapping, Sequence

import jax
import numpy as np

from diffcar.car.difference import changed_dials
from diffcar.car.model import Car
from diffcar.car.paths import DIALS, split_path
from diffcar.explain.elasticities import NOISE, Effect, Elasticities
from diffcar.report.characteristics import characteristics
from diffcar.tuning.bands import Bands, narrowed
from diffcar.tuning.perturbation.baseline import Baseline
from diffcar.tuning.perturbation.jacobian import jacobian
from diffcar.tuning.verdict import Verdict, absolute, read_verdict

_STRONGEST = 26


@dataclasses.dataclass(frozen=True, kw_only=True)
class Measurements:
    """The lists have an entry for each car. The effects are the last car's."""

    dials: list[dict[str, np.ndarray]]
    curves: list[dict[str, np.ndarray]]
    verdicts: list[Verdict]
    traces: list[dict[str, dict[str, np.ndarray]]]  # by maneuver and column
    effects: dict[str, list[Effect]]  # of the banded metrics, or without bands of all
    strongest: list[str]  # the dials of those


def measure_cars(
    cars: Sequence[tuple[Car, Bands]], only: Iterable[str] | None = None
) -> Measurements:
    baselines, verdicts = [], []
    for car, bands in cars:
        maneuvers, bands = narrowed(bands, only)
        baseline = Baseline(car, bands.world, maneuvers)
        values = baseline.values(baseline.row[None])[0]
        baselines.append(baseline)
        verdicts.append(read_verdict(baseline.battery, values, absolute(bands).bands))
    last = baselines[-1]
    last.battery.prepare(last.battery.on_plain_ground(), slopes=True)
    traces = [baseline.battery.traces(baseline.row) for baseline in baselines]

    shown = [band.metric for band in verdicts[-1].bands] or last.metrics
    changed = changed_dials(baselines[0].dials, last.dials)
    last.paths = _strongest(last, {name: verdicts[-1].metrics[name] for name in shown}, changed)
    effects = Elasticities(last).ranked(at_zero=False) if last.paths else {}
    return Measurements(
        dials=[baseline.dials for baseline in baselines],
        curves=[jax.device_get(characteristics(car)) for car, _ in cars],
        verdicts=verdicts,
        traces=traces,
        effects={name: effects[name] for name in shown if name in effects},
        strongest=last.paths,
    )


def _strongest(
    baseline: Baseline, metrics: Mapping[str, float | None], changed: Container[str]
) -> list[str]:
    """The dials that lead the most metrics, in the car's order."""
    known = {name: value for name, value in metrics.items() if value}
    paths = [path for path in baseline.paths if baseline[path]]
    slopes = np.abs(jacobian(baseline, paths)[:, baseline.columns(known)] / list(known.values()))
    slopes = np.where(np.isfinite(slopes) & (slopes >= NOISE), slopes, 0)
    shares = slopes / np.maximum(slopes.max(axis=0), NOISE)
    # A designer would look for those that changed, and reach for those that a fit moves.
    weights = [100 if p in changed else 4 if DIALS[split_path(p)[0]].free else 1 for p in paths]
    scores = (shares**2).sum(axis=1) * weights
    least = max(np.sort(scores)[-_STRONGEST], NOISE)
    return list(itertools.compress(paths, scores >= least))
