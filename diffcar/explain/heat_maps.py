"""The report's table of metrics against dials, colored by elasticity."""

import copy
import itertools
import math
from collections.abc import Container, Mapping

import numpy as np

from diffcar.car.paths import DIALS, split_path
from diffcar.explain.elasticities import NOISE, Effect, Elasticities
from diffcar.explain.tables import real_changes
from diffcar.io.html.markup import Html, tag
from diffcar.tuning.perturbation.baseline import Baseline
from diffcar.tuning.perturbation.jacobian import jacobian

_STRONGEST = 26
_RAISES, _LOWERS = "214,96,40", "33,102,172"
_LEAST_SHOWN = 0.05
_FULL_COLOR = 2.0


def heat_map(
    baseline: Baseline, metrics: Mapping[str, float | None], changed: Container[str]
) -> Html | None:
    """A table of these metrics against the dials that move them most, if any dial does."""
    baseline = copy.copy(baseline)
    baseline.paths = _strongest(baseline, metrics, changed)
    if not baseline.paths:
        return None
    ranked = Elasticities(baseline).ranked(at_zero=False)
    effects = {metric: ranked[metric] for metric in metrics if metric in ranked}
    shown = {e.dial for own in effects.values() for e in own if abs(e.percent) >= _LEAST_SHOWN}
    dials = [dial for dial in baseline.paths if dial in shown]
    head = tag("tr", tag("th"), (tag("th", tag("span", dial)) for dial in dials))
    rows = []
    for metric, own in effects.items():
        by_dial = {effect.dial: effect for effect in own}
        rows.append(tag("tr", tag("th", metric), (_cell(by_dial.get(dial)) for dial in dials)))
    return tag("table", tag("thead", head), tag("tbody", rows), class_="heat")


def _strongest(
    baseline: Baseline, metrics: Mapping[str, float | None], changed: Container[str]
) -> list[str]:
    """The dials that lead the most metrics, in the car's order."""
    known = {name: value for name, value in metrics.items() if value}
    paths = [path for path in baseline.paths if baseline[path]]
    slopes = np.abs(jacobian(baseline, paths)[:, baseline.columns(known)] / list(known.values()))
    slopes = np.where(np.isfinite(slopes) & (slopes >= NOISE), slopes, 0)
    shares = slopes / np.maximum(slopes.max(axis=0), NOISE)
    # A designer would look for those that changed, and reach for those that a fit moves.
    weights = [100 if p in changed else 4 if DIALS[split_path(p)[0]].free else 1 for p in paths]
    scores = (shares**2).sum(axis=1) * weights
    least = max(np.sort(scores)[-_STRONGEST], NOISE)
    return list(itertools.compress(paths, scores >= least))


def _cell(effect: Effect | None) -> Html:
    if effect is None or (size := abs(effect.percent)) < _LEAST_SHOWN:
        return tag("td")
    depth = 0.9 * math.sqrt(min(size / _FULL_COLOR, 1))
    style = f"background-color:rgba({_RAISES if effect.percent > 0 else _LOWERS},{depth:.2f})"
    down, up = real_changes(effect)
    return tag(
        "td",
        f"{effect.percent:+.{0 if size >= 9.95 else 1}f}" if size < 999 else f"{size:.0e}",
        style=style + (";color:#fff" if depth > 0.7 else ""),
        class_=None if effect.linear else "bent",
        title=f"{effect.dial}: {effect.percent:+.3g}% per %. At −2%: {down}. At +2%: {up}.",
    )
