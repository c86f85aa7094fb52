"""The doctor's findings, for the terminal."""

import dataclasses
import math
from collections.abc import Iterator
from typing import Any

from rich.console import RenderableType
from rich.text import Text

from diffcar.base.dial import OFF
from diffcar.car.paths import DIALS
from diffcar.doctor.diagnose import Diagnosis, Remedy
from diffcar.doctor.symptoms import SYMPTOMS, Reading
from diffcar.io.display import table
from diffcar.tuning.guards import SIDE_EFFECT_PCT
from diffcar.tuning.metric_changes import Shift
from diffcar.tuning.verdict_tables import measured_text

_MOST_SIDE_EFFECTS = 6


def diagnosis_parts(diagnosis: Diagnosis) -> Iterator[RenderableType]:
    findings, rows = diagnosis.findings, []
    for symptom in SYMPTOMS:
        if symptom.name in findings.unchecked:
            rows.append([symptom.name, "not checked", findings.unchecked[symptom.name]])
        else:
            light = (
                Text("YES", "bold red") if symptom.name in findings.found else Text("no", "green")
            )
            rows.append([symptom.name, light, measurement(findings.readings[symptom.name])])
    yield table(["symptom", "", "measurement"], rows)
    for symptom in (symptom for symptom in SYMPTOMS if symptom.name in findings.found):
        yield from ("", Text(f"Remedies for {symptom.name}, each checked by a re-run", "bold"))
        remedies = diagnosis.remedies[symptom.name]
        for place, remedy in enumerate(remedies, 1):
            yield from _remedy_lines(place, remedy)
        if not remedies:
            yield "None was found in the fit ranges. Mend any other symptom, or check the world."


def measurement(reading: Reading) -> str:
    if math.isnan(reading.value):
        return "the simulation diverged"
    plain = reading.criterion.is_count or math.isinf(reading.value)
    return str(reading) + ("" if plain else f" (limit {reading.criterion.limit:g})")


def _remedy_lines(place: int, remedy: Remedy) -> Iterator[str]:
    yield f"{place}. " + " ".join(f"--set {k}={new:g}" for k, (_, new) in remedy.changed.items())
    olds = dict.fromkeys(f"{old:g}" for old, _ in remedy.changed.values())
    yield f"   From {' and '.join(olds)}. Then: {remedy.reading}."
    for name in filter(DIALS.get, remedy.changed):
        if DIALS[name].choices and DIALS[name].choices != OFF:
            yield f"   {name} as a number: {DIALS[name].meaning}."
    if remedy.uncovers:
        yield f"   It uncovers what could not be checked before: {', '.join(remedy.uncovers)}."
    if remedy.brings:
        yield f"   It brings out: {', '.join(remedy.brings)}."
    effects = remedy.side_effects
    shown = max(_MOST_SIDE_EFFECTS, sum(shift.turns == "red" for shift in effects))
    if not effects:
        yield f"   Side effects: no metric moves by {SIDE_EFFECT_PCT:g}%."
        return
    yield "   Side effects:"
    yield from (f"     {_shift_text(shift)}" for shift in effects[:shown])
    if effects[shown:]:
        yield f"     and {len(effects[shown:])} more, which --json lists"


def _shift_text(shift: Shift) -> str:
    values = " to ".join(measured_text(value, None) for value in (shift.before, shift.after))
    turns = {"red": ", turns RED", "green": ", turns green", None: ""}[shift.turns]
    return f"{shift.metric} {values}{turns}"


def doctor_json(diagnosis: Diagnosis) -> dict[str, Any]:
    findings = diagnosis.findings

    def read(name: str, reading: Reading) -> dict[str, Any]:
        known = math.isfinite(reading.value) and name not in findings.unchecked
        measures = f"{reading.criterion.runs[0]}.{reading.criterion.metric}"
        return {
            "value": reading.value if known else None,
            "limit": reading.criterion.limit,
            "of": measures,
        }

    return {
        "ok": not findings.found,
        "symptoms": findings.found,
        "unchecked": findings.unchecked,
        "readings": {name: read(name, reading) for name, reading in findings.readings.items()},
        "remedies": {
            name: [dataclasses.asdict(each) | {"reading": each.reading.value} for each in remedies]
            for name, remedies in diagnosis.remedies.items()
        },
    }
