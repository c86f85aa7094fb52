"""`sensitivity`: which dial moves which metric, near this car and across the fit ranges."""

import dataclasses
from collections.abc import Callable, Iterable

from diffcar.base.errors import InputError, suggest
from diffcar.car.model import Car
from diffcar.explain.confounded_dials import ConfoundedPair, confounded_pairs
from diffcar.explain.dial_margins import DialMargin, dial_margins
from diffcar.explain.elasticities import Effect, Elasticities
from diffcar.explain.inert_dials import inert_dials
from diffcar.explain.sobol import (
    DEFAULT_SAMPLES,
    MAX_SAMPLES,
    SobolIndices,
    is_sample_count,
    sobol_indices,
)
from diffcar.tuning.bands import Bands, narrowed
from diffcar.tuning.dial_space import Free, Space
from diffcar.tuning.perturbation.baseline import Baseline
from diffcar.tuning.verdict import Verdict, absolute, read_verdict


@dataclasses.dataclass(frozen=True, kw_only=True)
class Sensitivity:
    metrics: dict[str, float | None]  # None for a run that did not finish
    effects: dict[str, list[Effect]]  # by metric, the strongest first; the rest are 0
    from_zero: dict[str, list[Effect]]  # of dials at 0, per percent of their fit range's top
    skipped: dict[str, str]  # metrics that have no percentages, and why
    inert: dict[str, str]  # dials that do nothing here, and why
    together: list[ConfoundedPair]
    sobol: dict[str, SobolIndices]  # by metric
    samples: int
    room: dict[str, DialMargin]  # by dial, the tightest first
    _dials: tuple[str, ...] = dataclasses.field(repr=False)
    _verdict: Verdict = dataclasses.field(repr=False)

    def percent(self, metric: str, dial: str) -> float:
        """The metric's change in percent, for 1% more of the dial."""
        if metric in self.skipped:
            raise InputError(f"{metric} has no percentages: {self.skipped[metric]}.")
        if metric not in self.effects:
            raise InputError(f"unknown metric {metric}. {suggest(metric, self.effects)}")
        if dial not in self._dials:
            raise InputError(f"{dial} is no single number of the car. {suggest(dial, self._dials)}")
        return next((effect.percent for effect in self.effects[metric] if effect.dial == dial), 0.0)

    def _repr_html_(self) -> str:
        from diffcar.explain.tables import sensitivity_html

        return sensitivity_html(self)


def sensitivity(
    car: Car,
    bands: Bands | None = None,
    *,
    only: Iterable[str] | str | None = None,
    free: Free | None = None,
    samples: int = DEFAULT_SAMPLES,
) -> Sensitivity:
    """Every metric against every dial, for the whole battery or `only` these maneuvers.

    `bands` gives the maneuvers' settings, and the limits that each dial's room is measured
    against. The Sobol indices take `samples` cars for each of the `free` dials, as `fit` names
    them; 0 leaves them out.
    """
    return study(car, bands, only, free, samples, lambda _: None)


def study(
    car: Car,
    bands: Bands | None,
    only: Iterable[str] | str | None,
    free: Free | None,
    samples: int,
    on_stage: Callable[[str], None],
) -> Sensitivity:
    if not isinstance(bands, Bands | None):
        raise InputError(f"bands is a {type(bands).__name__}. Get them from load_bands.")
    if not is_sample_count(samples):
        raise InputError(f"samples is {samples!r}. Use a whole number, 16 to {MAX_SAMPLES}, or 0.")
    maneuvers, bands = narrowed(bands or Bands(), only)
    baseline = Baseline(car, bands.world, maneuvers)
    battery, space = baseline.battery, Space(baseline.dials, free)
    battery.prepare(battery.on_plain_ground(), slopes=True)
    battery.prepare()
    verdict = read_verdict(battery, battery.values(baseline.row[None])[0], absolute(bands).bands)

    on_stage("Taking slopes, and checking each against a real change")
    elasticities = Elasticities(baseline)
    idle, pairs = inert_dials(elasticities), confounded_pairs(elasticities)
    on_stage("Moving each dial until a band turns red")
    rooms = dial_margins(baseline, [band for band in verdict.bands if verdict.holds(band)])
    on_stage(f"Driving {samples * (len(space.bounds) + 2)} cars for the Sobol indices")
    return Sensitivity(
        metrics=verdict.metrics,
        effects=elasticities.ranked(at_zero=False),
        from_zero=elasticities.ranked(at_zero=True),
        skipped={
            name: "the run did not finish"
            if name.rpartition(".")[0] in verdict.unfinished
            else "the value is 0"
            for name in baseline.metrics
            if name not in elasticities.metrics
        },
        inert=idle,
        together=pairs,
        sobol=sobol_indices(baseline, space, samples) if samples else {},
        samples=samples,
        room=rooms,
        _dials=(*baseline.paths, *baseline.off),
        _verdict=verdict,
    )
