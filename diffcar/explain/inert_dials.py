"""The dials that do nothing in these runs, each with its reason."""

import numpy as np

from diffcar.explain.elasticities import Local
from diffcar.explain.line_search import Ray, edges
from diffcar.tuning.perturbation.inactive_dials import gate, never_reached, saturation

# A dial starts to act where it has moved a metric by this much.
_ACTS_PCT = 0.1


def inert(local: Local) -> dict[str, str]:
    baseline = local.baseline
    gates = {path: gate(baseline, path) for path in local.idle}
    idle = [path for path, why in gates.items() if why or local.any_finished]

    def acts(measured: np.ndarray) -> list[str]:
        return ["acts" if moved else "" for moved in local.differs(measured, _ACTS_PCT)]

    def cause(path: str) -> str | None:
        usual = never_reached(path) if path in local.unused else "it hardly acts at this value"
        return saturation(baseline, path) or usual

    rays = edges(baseline, [path for path in idle if not gates[path]], acts)
    found = {path: gates[path] or _reason(cause(path), *rays[path]) for path in idle}
    return found | dict.fromkeys(baseline.off, "it is off")


def _reason(cause: str | None, down: Ray, up: Ray) -> str:
    starts = [
        f"{side} {ray.inside:g}" for side, ray in (("below", down), ("above", up)) if ray.what
    ]
    if not starts:
        return cause or "these runs do not use it, anywhere in its fit range"
    return f"{cause or 'these runs do not get to where it matters'}; it acts {' or '.join(starts)}"
