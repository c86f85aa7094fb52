"""The dials that do nothing in these runs, each with its reason."""

import numpy as np

from diffcar.explain.elasticities import Elasticities
from diffcar.explain.line_search import Bracket, find_thresholds
from diffcar.tuning.perturbation.inactive_dials import why_disabled, why_saturated, why_unreached

# A dial starts to act where it has moved a metric by this much.
_ACTS_PCT = 0.1


def inert_dials(elasticities: Elasticities) -> dict[str, str]:
    baseline = elasticities.baseline
    disabled = {path: why_disabled(baseline, path) for path in elasticities.idle}
    idle = [path for path, why in disabled.items() if why or elasticities.any_finished]

    def acts(measured: np.ndarray) -> list[str]:
        return ["acts" if moved else "" for moved in elasticities.differs(measured, _ACTS_PCT)]

    def cause(path: str) -> str | None:
        is_unused = path in elasticities.unused
        usual = why_unreached(path) if is_unused else "it hardly acts at this value"
        return why_saturated(baseline, path) or usual

    brackets = find_thresholds(baseline, [path for path in idle if not disabled[path]], acts)
    found = {path: disabled[path] or _reason(cause(path), *brackets[path]) for path in idle}
    return found | dict.fromkeys(baseline.off, "it is off")


def _reason(cause: str | None, down: Bracket, up: Bracket) -> str:
    sides = {"below": down, "above": up}
    starts = [f"{side} {each.inside:g}" for side, each in sides.items() if each.event]
    if not starts:
        return cause or "these runs do not use it, anywhere in its fit range"
    return f"{cause or 'these runs do not get to where it matters'}; it acts {' or '.join(starts)}"
