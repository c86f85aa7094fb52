"""Results as the objects that `--json` prints."""

from typing import Any

from diffcar.tuning.fit import FitResult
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


def fit_json(result: FitResult, verdict: Verdict, out: str) -> dict[str, Any]:
    return verdict_json(verdict) | {
        "iterations": result.iterations,
        "seconds": result.seconds,
        "compile_seconds": result.compile_seconds,
        "changed": result.changed,
        "at_bound": result.at_bound,
        "interrupted": result.interrupted,
        "out": out,
    }
