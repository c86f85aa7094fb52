"""`sensitivity`: which dial moves which metric, near this car and across the fit ranges."""

from collections.abc import Callable, Iterable, Sequence

from diffcar.base.errors import InputError
from diffcar.car import Car
from diffcar.explain.confounded_dials import confounded_pairs
from diffcar.explain.dial_margins import dial_margins, inert_dials
from diffcar.explain.elasticities import Elasticities
from diffcar.explain.result import TOP, Sensitivity
from diffcar.explain.sobol import DEFAULT_SAMPLES, check_samples, sobol_indices
from diffcar.io import Source
from diffcar.tuning import Bands, Overrides, load_setup, maneuver_of, narrowed
from diffcar.tuning.dial_space import Free, Space
from diffcar.tuning.perturbation.baseline import Baseline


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

    An effect is a slope, found as in a fit. Where that needs finite differences, the step is 1%.
    Effects under 0.001 count as 0. Each dial is also moved by 2% each way, and if the slope
    mispredicts either change by over 15%, the effect is not linear. A slope that is over 10, and
    over ten times the real change, is replaced by that change. A change shows as `none` if the dial
    left its valid range or the run did not finish.

    A lap's time has only its slopes: no real changes, Sobol indices or room.

    A dial at 0 has no percent of its own, so it is ranked apart, per percent of the top of its fit
    range. There are no effects for choices, the torque curve's positions, dials that are off, or
    metrics that are 0 or unfinished.

    A dial does nothing if a change of 2% moves no metric by 0.01%. Only the runs that finished
    count, so `only` makes that list longer. Two dials only act together if their effects are in the
    same proportion on three or more metrics, and one undoes nine tenths of the other's change.

    The search for room takes five steps each way, and halves the first red step five times, so it
    can miss a narrow red stretch. The value shown was measured to be green. Here a tire's tail grip
    does not follow its peak.

    For the Sobol indices, the free dials vary over their fit ranges, by ratio where a range is
    positive. Only dials can be free, and no recipe applies.

    The Sobol indices use the estimators of Saltelli et al. (2010), kept within 0 to 1, on 16 to
    4,096 samples of a scrambled Sobol sequence with a fixed seed. Unfinished runs are left out.
    Their 95% intervals come from 200 bootstrap resamples, and four times the samples about halves
    them.

    Args:
        bands: The bands that each dial's room is measured against: bands, a file or a bundled name.
            By default, if `car` is a file or a name, the bundled bands of its name, if there are
            any.
        only: The maneuvers to study. By default, all of them, which is much slower.
        free: The dials that roam for the Sobol indices, as `fit` takes them. By default, those of a
            fit.
        samples: How many cars to drive for each dial's Sobol indices, from 16 to 4096. 0 leaves
            them out.
        top: How many dials the tables show for each metric.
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
    sobol = sobol_indices(baseline, space, samples) if samples else {}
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
        sobol={name: each for name, each in sobol.items() if name not in baseline.estimated},
        samples=samples,
        room=margins,
        setup=setup,
        verdict=verdict,
        top=top,
        _dials=(*baseline.paths, *baseline.off),
    )
