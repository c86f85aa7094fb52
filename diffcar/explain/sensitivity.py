"""`sensitivity`: which dial moves which metric, near this car and across the fit ranges."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from diffcar.base.errors import InputError, suggest
from diffcar.car.model import Car
from diffcar.explain.confounded_dials import ConfoundedPair, confounded_pairs
from diffcar.explain.dial_margins import DialMargin, dial_margins
from diffcar.explain.elasticities import Effect, Elasticities
from diffcar.explain.inert_dials import inert_dials
from diffcar.explain.sobol import DEFAULT_SAMPLES, SobolIndices, check_samples, sobol_indices
from diffcar.explain.tables import TOP, sensitivity_parts
from diffcar.io.display import Part, Shown
from diffcar.io.files import Source
from diffcar.tuning.bands import Bands, maneuver_of, narrowed
from diffcar.tuning.car_setup import Setup, load_setup
from diffcar.tuning.dial_space import Free, Space
from diffcar.tuning.overrides import Overrides
from diffcar.tuning.perturbation.baseline import Baseline
from diffcar.tuning.verdict import Verdict


@dataclasses.dataclass(frozen=True, kw_only=True)
class Sensitivity(Shown):
    """Which dial moves which metric of one car.

    Attributes
    ----------
    metrics
        Each metric by name, with `None` for a run that did not finish.
    effects
        For each metric, the dials that move it, from the strongest. Each has `dial`, `percent`,
        `slope` (in the metric's unit over the dial's), the real changes `at_minus_2_pct` and
        `at_plus_2_pct`, and `linear`, which says whether the slope predicts those.
    from_zero
        The same for the dials that are 0, per percent of the top of their fit range.
    skipped, inert
        The metrics that have no effects, and the dials that do nothing, each with the reason.
    together
        Pairs of dials that the runs cannot tell apart: 1% more `dial` does what `same_as_pct`
        more `other` does, but for `left_share` of it.
    sobol, samples
        For each metric, the `finished_share` of the sampled cars and the Sobol `indices`, from
        so many samples. Each has `dial`, `first`, `total`, `first_interval` and `total_interval`.
    room
        For each dial, from the tightest: its `value`, how `low` and `high` it can go before a
        band turns red, and which bands those are, `red_below` and `red_above`.
    """

    metrics: dict[str, float | None]
    effects: dict[str, list[Effect]]
    from_zero: dict[str, list[Effect]]
    skipped: dict[str, str]
    inert: dict[str, str]
    together: list[ConfoundedPair]
    sobol: dict[str, SobolIndices]
    samples: int
    room: dict[str, DialMargin]
    # The rest is for the tables and the report, and is not in the JSON.
    setup: Setup = dataclasses.field(compare=False)
    verdict: Verdict
    top: int
    _dials: tuple[str, ...]

    def __repr__(self) -> str:
        return f"Sensitivity({len(self.metrics)} metrics, {len(self._dials)} dials)"

    def percent(self, metric: str, dial: str) -> float:
        """The metric's change in percent, for 1% more of the dial."""
        if metric in self.skipped:
            raise InputError(f"{metric} has no percentages: {self.skipped[metric]}.")
        if metric not in self.effects:
            raise InputError(f"unknown metric {metric}. {suggest(metric, self.effects)}")
        if dial not in self._dials:
            raise InputError(f"{dial} is no single number of the car. {suggest(dial, self._dials)}")
        return next((effect.percent for effect in self.effects[metric] if effect.dial == dial), 0.0)

    def parts(self) -> Iterator[Part]:
        return sensitivity_parts(self)

    def as_json(self) -> dict[str, Any]:
        unlisted = dict.fromkeys(("setup", "verdict", "top", "_dials"))
        fields = dataclasses.asdict(dataclasses.replace(self, **unlisted))
        return {"ok": True} | {name: fields[name] for name in fields if name not in unlisted}


def sensitivity(
    car: Car | Source,
    bands: Bands | Source | None = None,
    *,
    only: Iterable[str] | str | None = None,
    free: Free | None = None,
    samples: int = DEFAULT_SAMPLES,
    top: int = TOP,
    changes: Overrides | None = None,
    plugins: Sequence[Source] | None = None,
    on_stage: Callable[[str], object] = lambda _: None,
) -> Sensitivity:
    """Find which dial moves which metric, and how far each can go, as `diffcar sensitivity` does.

    Parameters
    ----------
    car
        A car, a car file or a bundled name.
    bands
        The bands that each dial's room is measured against: bands, a file or a bundled name. By
        default, if `car` is a file or a name, the bundled bands of its name, if there are any.
    only
        The maneuvers to study. By default, all of them, which is much slower.
    free
        The dials that roam for the Sobol indices, as `fit` takes them. By default, those of a fit.
    samples
        How many cars to drive for each dial's Sobol indices, from 16 to 4096. 0 leaves them out.
    top
        How many dials the tables show for each metric.
    changes
        New values by path, for dials, the world or the maneuvers, as `--set` takes them.
    plugins
        Python files with maneuvers of your own.
    on_stage
        A function that is told, in a sentence, of each stage as it begins.
    """
    setup = load_setup(car, bands, changes, plugins, only=only, own_bands=True)
    if top < 1:
        raise InputError(f"--top is {top}. Use a whole number, 1 or more.")
    check_samples(samples)
    maneuvers, bands = narrowed(setup.bands, setup.only)
    baseline = Baseline(setup.car, bands.world, maneuvers)
    battery, space = baseline.battery, Space(baseline.dials, free)
    battery.prepare(battery.on_plain_ground(), slopes=True)
    battery.prepare()
    verdict = baseline.verdict(bands)

    on_stage("Taking slopes, and checking each against a real change")
    elasticities = Elasticities(baseline)
    inert, pairs = inert_dials(elasticities), confounded_pairs(elasticities)
    on_stage("Moving each dial until a band turns red")
    margins = dial_margins(baseline, [band for band in verdict.bands if verdict.holds(band)])
    on_stage(f"Driving {samples * (len(space.bounds) + 2)} cars for the Sobol indices")
    return Sensitivity(
        metrics=verdict.metrics,
        effects=elasticities.ranked(at_zero=False),
        from_zero=elasticities.ranked(at_zero=True),
        skipped={
            name: "the run did not finish"
            if maneuver_of(name) in verdict.unfinished
            else "the value is 0"
            for name in baseline.metrics
            if name not in elasticities.metrics
        },
        inert=inert,
        together=pairs,
        sobol=sobol_indices(baseline, space, samples) if samples else {},
        samples=samples,
        room=margins,
        setup=setup,
        verdict=verdict,
        top=top,
        _dials=(*baseline.paths, *baseline.off),
    )
