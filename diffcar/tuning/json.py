"""Results as the objects that `--json` prints."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Any

from diffcar.doctor.diagnose import Diagnosis
from diffcar.doctor.symptoms import Reading
from diffcar.explain.sensitivity import Sensitivity
from diffcar.tuning.metric_changes import Shift
from diffcar.tuning.result import FitResult
from diffcar.tuning.verdict import Verdict


def verdict_json(verdict: Verdict) -> dict[str, Any]:
    return {
        "ok": verdict.ok,
        "metrics": verdict.metrics,
        "bands": [
            {
                "metric": band.metric,
                "value": verdict.metrics[band.metric],
                "min": band.min,
                "max": band.max,
                "ok": verdict.holds(band),
            }
            for band in verdict.bands
        ],
        "unfinished": verdict.unfinished,
    }


def fit_json(
    result: FitResult, verdict: Verdict, out: str, bands_out: str | None = None
) -> dict[str, Any]:
    return verdict_json(verdict) | {
        "ok": verdict.ok and result.ok,
        "red": list(dict.fromkeys([*verdict.red, *result.red])),
        "iterations": result.iterations,
        "seconds": result.seconds,
        "compile_seconds": result.compile_seconds,
        "changed": result.changed,
        "at_bound": result.at_bound,
        "interrupted": result.interrupted,
        "conditions": result.conditions,
        "design": {
            name: {"value": f.value, "min": f.low, "max": f.high, "ok": f.plausible}
            for name, f in result.design.items()
        },
        "conflicts": [dataclasses.asdict(conflict) for conflict in result.conflicts],
        "broken_guards": [dataclasses.asdict(guard) for guard in result.broken_guards],
        "side_effects": result.side_effects,
        "out": out,
        "bands_out": bands_out,
    }


def diff_json(
    changed: Mapping[str, Any], before: Verdict, after: Verdict, moved: Sequence[Shift]
) -> dict[str, Any]:
    return {
        "ok": True,
        "changed": changed,
        "moved": [dataclasses.asdict(shift) for shift in moved],
        "before": verdict_json(before),
        "after": verdict_json(after),
    }


def sensitivity_json(study: Sensitivity) -> dict[str, Any]:
    public = {key: value for key, value in dataclasses.asdict(study).items() if key[0] != "_"}
    return {"ok": True} | public


def doctor_json(diagnosis: Diagnosis) -> dict[str, Any]:
    checkup = diagnosis.checkup

    def read(name: str, reading: Reading) -> dict[str, Any]:
        known = math.isfinite(reading.value) and name not in checkup.unchecked
        measures = f"{reading.sign.runs[0]}.{reading.sign.metric}"
        return {
            "value": reading.value if known else None,
            "limit": reading.sign.limit,
            "of": measures,
        }

    return {
        "ok": not checkup.found,
        "symptoms": checkup.found,
        "unchecked": checkup.unchecked,
        "readings": {name: read(name, reading) for name, reading in checkup.readings.items()},
        "remedies": {
            name: [dataclasses.asdict(each) | {"reading": each.reading.value} for each in remedies]
            for name, remedies in diagnosis.remedies.items()
        },
    }
