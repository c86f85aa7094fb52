"""`compare`: the dials and the metrics that differ between two cars."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from diffcar.tuning.json import verdict_json
from diffcar.tuning.metric_changes import Shift
from diffcar.tuning.verdict import Verdict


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
