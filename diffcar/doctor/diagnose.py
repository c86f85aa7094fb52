"""The doctor: a car's symptoms, and for each the remedies that were seen to cure it."""

from collections.abc import Callable, Sequence

from diffcar.car import Car
from diffcar.doctor.maneuvers import diagnostic_runs
from diffcar.doctor.remedies import Change, count_out_of_range, cures
from diffcar.doctor.result import Diagnosis, Remedy
from diffcar.doctor.symptoms import Findings, Symptom, read_symptoms, symptoms_for
from diffcar.io import Source
from diffcar.tuning import Bands, Overrides, Verdict, absolute, load_setup, read_verdict, shifts
from diffcar.tuning.guards import SIDE_EFFECT_PCT
from diffcar.tuning.perturbation.baseline import Baseline
from diffcar.world import Plane, changed

MOST_REMEDIES = 3


def diagnose(
    car: Car | Source,
    bands: Bands | Source | None = None,
    *,
    changes: Overrides | None = None,
    plugins: Sequence[Source] | None = None,
    on_stage: Callable[[str], object] = lambda _: None,
) -> Diagnosis:
    """Find out why a car feels wrong, and what cures it, as `diffcar doctor` does.

    To find a remedy, the doctor ranks the dials by their slope times the room left in their fit
    range. For a count such as rollovers, it takes the slope of a smooth stand-in. It also ranks
    each pair of axles, and the four dampers, as one dial. It tries eight amounts of each of the
    best eight, and of any dial that is outside its fit range, and keeps the least change that cures
    with a margin. Failing that, it tries the ends of every range, and then up to three dials
    together. For oversteer, one more remedy cures its three signs in turn.

    Each cure is run through all the checks and the whole battery. Cures that leave fewer symptoms
    come first. Ties go to those that bring dials back into their fit range, and then to those that
    leave fewer red bands.

    Args:
        bands: The bands that a remedy should keep green: bands, a file or a bundled name. By
            default, if `car` is a file or a name, the bundled bands of its name, if there are any.
    """
    setup = load_setup(car, bands, changes, plugins, own_bands=True)
    car, bands = setup.car, setup.bands
    # The limits are for level ground: a car that rolls downhill would seem to sink.
    level = changed(bands.world, grade_pct=0.0, terrain=Plane())
    baseline = Baseline(car, level, diagnostic_runs(towing=bool(car.trailer.axle_count)))
    findings = read_symptoms(row := baseline.results([{}])[0])
    remedies = {}
    for symptom in (symptom for symptom in symptoms_for(row) if symptom.name in findings.symptoms):
        on_stage(f"Looking for a remedy: {symptom.name}")
        banded = Baseline(car, bands.world, bands.maneuvers)
        banded.battery.prepare()
        remedies[symptom.name] = _ranked(baseline, banded, bands, symptom, cures(baseline, symptom))
    return Diagnosis(**vars(findings), remedies=remedies, setup=setup)


def _ranked(
    baseline: Baseline, banded: Baseline, bands: Bands, symptom: Symptom, changes: list[Change]
) -> list[Remedy]:
    """In the slopes' order, among those that leave the car equally well."""
    rows, limits = baseline.copies([{}, *changes]), absolute(bands).bands
    own, *results = map(read_symptoms, baseline.results([{}, *changes]))
    before, *verdicts = (read_verdict(banded.battery, x, limits) for x in banded.values(rows))

    def remedy(change: Change, findings: Findings, after: Verdict) -> Remedy:
        moved = shifts(before, after, SIDE_EFFECT_PCT)
        return Remedy(
            changed={
                path: (baseline[path], x) for path, x in change.items() if x != baseline[path]
            },
            reading=findings.readings[symptom.name],
            brings=[name for name in findings.symptoms if own.clears(name)],
            uncovers=[name for name in findings.symptoms if name in own.unchecked],
            side_effects=sorted(moved, key=lambda s: (s.turns != "red", not s.turns, -s.size_pct)),
        )

    def harm(change: Change, findings: Findings, after: Verdict) -> tuple[int, ...]:
        half_cured = bool(symptom.criteria[1:]) and findings.readings[symptom.name].off_aim > 0
        left = len(findings.symptoms), -count_out_of_range(baseline, change), half_cured
        return *left, len(after.red), len(after.unfinished)

    checked = sorted(zip(changes, results, verdicts, strict=True), key=lambda each: harm(*each))
    return [remedy(*each) for each in checked[:MOST_REMEDIES]]
