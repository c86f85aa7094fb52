"""The doctor: a car's symptoms, and for each the remedies that were seen to cure it."""

import dataclasses
from collections.abc import Callable

from diffcar.car.model import Car
from diffcar.doctor.remedies import Change, cures, strays
from diffcar.doctor.symptoms import SYMPTOMS, Checkup, Reading, Symptom, check, runs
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
    checkup: Checkup
    remedies: dict[str, list[Remedy]]  # by symptom, the best first


def diagnose(car: Car, bands: Bands, on_stage: Callable[[str], None] = lambda _: None) -> Diagnosis:
    """`bands` give the world, and the battery that side effects are measured on."""
    # The limits are for level ground: a car that rolls downhill would seem to sink.
    baseline = Baseline(car, changed(bands.world, grade_pct=0.0, terrain=Plane()), runs())
    checkup = check(baseline.results([{}])[0])
    remedies = {}
    for symptom in (symptom for symptom in SYMPTOMS if symptom.name in checkup.found):
        on_stage(f"Looking for a remedy: {symptom.name}")
        banded = Baseline(car, bands.world, bands.maneuvers)
        banded.battery.prepare()
        remedies[symptom.name] = _ranked(baseline, banded, bands, symptom, cures(baseline, symptom))
    return Diagnosis(checkup=checkup, remedies=remedies)


def _ranked(
    baseline: Baseline, banded: Baseline, bands: Bands, symptom: Symptom, changes: list[Change]
) -> list[Remedy]:
    """In the slopes' order, among those that leave the car equally well."""
    rows, limits = baseline.copies([{}, *changes]), absolute(bands).bands
    own, *checkups = map(check, baseline.results([{}, *changes]))
    before, *verdicts = (read_verdict(banded.battery, x, limits) for x in banded.values(rows))

    def remedy(change: Change, checkup: Checkup, after: Verdict) -> Remedy:
        moved = shifts(before, after, SIDE_EFFECT_PCT)
        return Remedy(
            changed={
                path: (baseline[path], x) for path, x in change.items() if x != baseline[path]
            },
            reading=checkup.readings[symptom.name],
            brings=[name for name in checkup.found if own.clears(name)],
            uncovers=[name for name in checkup.found if name in own.unchecked],
            side_effects=sorted(moved, key=lambda s: (s.turns != "red", not s.turns, -s.size_pct)),
        )

    def harm(change: Change, checkup: Checkup, after: Verdict) -> tuple[int, ...]:
        half_cured = bool(symptom.signs[1:]) and checkup.readings[symptom.name].off_aim > 0
        left = len(checkup.found), -strays(baseline, change), half_cured
        return *left, len(after.red), len(after.unfinished)

    checked = sorted(zip(changes, checkups, verdicts, strict=True), key=lambda each: harm(*each))
    return [remedy(*each) for each in checked[:MOST_REMEDIES]]
