"""The doctor's findings, as a table, sentences and JSON."""

import dataclasses
import math
from collections.abc import Iterator
from typing import Any

from rich.text import Text

from diffcar.base.dial import OFF
from diffcar.car import DIALS
from diffcar.doctor.symptoms import Findings, Reading
from diffcar.io import Part, Shown, table
from diffcar.tuning import Setup, Shift, measured_text
from diffcar.tuning.guards import SIDE_EFFECT_PCT

_MOST_SIDE_EFFECTS = 6
_NO_REMEDY = "None was found in the fit ranges. Mend any other symptom, or check the world."


@dataclasses.dataclass(frozen=True, kw_only=True)
class Remedy:
    changed: dict[str, tuple[float, float]]  # before and after, by path
    reading: Reading  # of the symptom, in the re-run
    brings: list[str]  # symptoms that show only with it
    uncovers: list[str]  # symptoms that could not be checked without it, and show
    side_effects: list[Shift]  # bands that turn red first, and then by size


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False)
class Diagnosis(Findings, Shown):
    """What the doctor found in one car.

    Attributes:
        symptoms: The names of the symptoms that show, such as "oversteer". A healthy car has none.
        unchecked: The symptoms that could not be checked, each with the reason.
        readings: For each symptom, the measurement that decided it, with its `value`.
        remedies: For each symptom that shows, up to three cures, the best first. Each has the dials
            that it `changed`, as `{path: (before, after)}`, the new `reading`, its `side_effects`
            on other metrics, and any symptoms that it `brings` or `uncovers`.
    """

    remedies: dict[str, list[Remedy]]
    setup: Setup = dataclasses.field(compare=False)

    def parts(self) -> Iterator[Part]:
        yield from (Text(" ".join([f"{self.setup.name}.", *self.setup.notes()]), "bold"), "")
        rows = []
        for name, reading in self.readings.items():
            if name in self.unchecked:
                rows.append([name, "not checked", self.unchecked[name]])
            else:
                light = Text("YES", "bold red") if name in self.symptoms else Text("no", "green")
                rows.append([name, light, _measurement(reading)])
        yield table(["symptom", "", "measurement"], rows)
        for name, remedies in self.remedies.items():
            yield from ("", Text(f"Remedies for {name}, each checked by a re-run", "bold"))
            for place, remedy in enumerate(remedies, 1):
                yield from _remedy_lines(place, remedy)
            if not remedies:
                yield _NO_REMEDY
        yield ""
        if self.symptoms:
            yield Text(f"Symptoms: {', '.join(self.symptoms)}.", "bold red")
        else:
            yield Text("No symptoms.", "bold green")

    def as_json(self) -> dict[str, Any]:
        def read(name: str, reading: Reading) -> dict[str, Any]:
            known = math.isfinite(reading.value) and name not in self.unchecked
            value, criterion = reading.value if known else None, reading.criterion
            measures = f"{criterion.runs[0]}.{criterion.metric}"
            return {"value": value, "limit": criterion.limit, "of": measures}

        return {
            "ok": not self.symptoms,
            "symptoms": self.symptoms,
            "unchecked": self.unchecked,
            "readings": {name: read(name, reading) for name, reading in self.readings.items()},
            "remedies": {name: list(map(_as_json, found)) for name, found in self.remedies.items()},
        }


def _as_json(remedy: Remedy) -> dict[str, Any]:
    return dataclasses.asdict(remedy) | {"reading": remedy.reading.value}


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
