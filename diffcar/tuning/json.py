"""Results as the objects that `--json` prints."""

import dataclasses
from typing import Any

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
