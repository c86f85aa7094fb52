"""Results as the objects that `--json` prints."""

from typing import Any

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
