"""The doctor: a car's symptoms, and for each the remedies that were seen to cure it."""

import dataclasses
from collections.abc import Callable

from diffcar.car.model import Car
from diffcar.doctor.remedies import Change, count_out_of_range, cures
from diffcar.doctor.symptoms import (
    SYMPTOMS,
    Findings,
    Reading,
    Symptom,
    diagnostic_runs,
    read_symptoms,
)
from diffcar.tuning.bands import Bands
from diffcar.tuning.guards import SIDE_EFFECT_PCT
from diffcar.tuning.metric_changes import Shift, shifts
from diffcar.tuning.perturbation.baseline import Baseline
from diffcar.tuning.verdict import Verdict, absolute, read_verdict
from diffcar.world.model import changed
from diffcar.world.terrain import Plane

MOST_REMEDIES = 3


@dataclasses.dataclass(frozen=True, kw_only=True)
class Remedy:
    changed: dict[str, tuple[float, float]]  # before and after, by path
    reading: Reading  # of the symptom, in the re-run
    brings: list[str]  # symptoms that show only with it
    uncovers: list[str]  # symptoms that could not be checked without it, and show
    side_effects: list[Shift]  # bands that turn red first, and then by size


@dataclasses.dataclass(frozen=True, kw_only=True)
class Diagnosis:
    findings: Findings
    remedies: dict[str, list[Remedy]]  # by symptom, the best first


def diagnose(car: Car, bands: Bands, on_stage: Callable[[str], None] = lambda _: None) -> Diagnosis:
    """`bands` give the world, and the battery that side effects are measured on."""
    # The limits are for level ground: a car that rolls downhill would seem to sink.
    baseline = Baseline(
        car, changed(bands.world, grade_pct=0.0, terrain=Plane()), diagnostic_runs()
    )
    findings = read_symptoms(baseline.results([{}])[0])
    remedies = {}
    for symptom in (symptom for symptom in SYMPTOMS if symptom.name in findings.found):
        on_stage(f"Looking for a remedy: {symptom.name}")
        banded = Baseline(car, bands.world, bands.maneuvers)
        banded.battery.prepare()
        remedies[symptom.name] = _ranked(baseline, banded, bands, symptom, cures(baseline, symptom))
    return Diagnosis(findings=findings, remedies=remedies)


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
            brings=[name for name in findings.found if own.clears(name)],
            uncovers=[name for name in findings.found if name in own.unchecked],
            side_effects=sorted(moved, key=lambda s: (s.turns != "red", not s.turns, -s.size_pct)),
        )

    def harm(change: Change, findings: Findings, after: Verdict) -> tuple[int, ...]:
        half_cured = bool(symptom.criteria[1:]) and findings.readings[symptom.name].off_aim > 0
        left = len(findings.found), -count_out_of_range(baseline, change), half_cured
        return *left, len(after.red), len(after.unfinished)

    checked = sorted(zip(changes, results, verdicts, strict=True), key=lambda each: harm(*each))
    return [remedy(*each) for each in checked[:MOST_REMEDIES]]
