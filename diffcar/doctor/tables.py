"""The doctor's findings, as a table, sentences and JSON."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from rich.text import Text

from diffcar.base.dial import OFF
from diffcar.car.paths import DIALS
from diffcar.doctor.symptoms import Reading
from diffcar.io.display import Part, table
from diffcar.tuning.guards import SIDE_EFFECT_PCT
from diffcar.tuning.metric_changes import Shift
from diffcar.tuning.verdict_tables import measured_text

if TYPE_CHECKING:
    from diffcar.doctor.diagnose import Diagnosis, Remedy

_MOST_SIDE_EFFECTS = 6


def diagnosis_parts(diagnosis: Diagnosis) -> Iterator[Part]:
    yield from (Text(" ".join([f"{diagnosis.setup.name}.", *diagnosis.setup.notes()]), "bold"), "")
    rows = []
    for name, reading in diagnosis.readings.items():
        if name in diagnosis.unchecked:
            rows.append([name, "not checked", diagnosis.unchecked[name]])
        else:
            light = Text("YES", "bold red") if name in diagnosis.symptoms else Text("no", "green")
            rows.append([name, light, _measurement(reading)])
    yield table(["symptom", "", "measurement"], rows)
    for name, remedies in diagnosis.remedies.items():
        yield from ("", Text(f"Remedies for {name}, each checked by a re-run", "bold"))
        for place, remedy in enumerate(remedies, 1):
            yield from _remedy_lines(place, remedy)
        if not remedies:
            yield "None was found in the fit ranges. Mend any other symptom, or check the world."
    yield ""
    if diagnosis.symptoms:
        yield Text(f"Symptoms: {', '.join(diagnosis.symptoms)}.", "bold red")
    else:
        yield Text("No symptoms.", "bold green")


def _measurement(reading: Reading) -> str:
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


def diagnosis_json(diagnosis: Diagnosis) -> dict[str, Any]:
    def read(name: str, reading: Reading) -> dict[str, Any]:
        known = math.isfinite(reading.value) and name not in diagnosis.unchecked
        measures = f"{reading.criterion.runs[0]}.{reading.criterion.metric}"
        return {
            "value": reading.value if known else None,
            "limit": reading.criterion.limit,
            "of": measures,
        }

    return {
        "ok": not diagnosis.symptoms,
        "symptoms": diagnosis.symptoms,
        "unchecked": diagnosis.unchecked,
        "readings": {name: read(name, reading) for name, reading in diagnosis.readings.items()},
        "remedies": {
            name: [dataclasses.asdict(each) | {"reading": each.reading.value} for each in remedies]
            for name, remedies in diagnosis.remedies.items()
        },
    }
