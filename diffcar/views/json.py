"""Results as the objects that `--json` prints."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Any

from diffcar.tuning.shifts import Shift
from diffcar.analysis.doctor import Diagnosis
from diffcar.analysis.sensitivity import Sensitivity
from diffcar.analysis.symptoms import SYMPTOMS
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
    known = {
        name: value
        for name, value in checkup.readings.items()
        if math.isfinite(value) and name not in checkup.unchecked
    }
    return {
        "ok": not checkup.found,
        "symptoms": checkup.found,
        "unchecked": checkup.unchecked,
        "readings": {s.name: {"value": known.get(s.name), "limit": s.limit} for s in SYMPTOMS},
        "remedies": dataclasses.asdict(diagnosis)["remedies"],
    }
