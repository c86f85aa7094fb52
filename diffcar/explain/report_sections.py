"""What the HTML report shows of sensitivities: a heat map of elasticities, and a study's parts."""

import copy
import itertools
import math
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence

import numpy as np

from diffcar.car import DIALS
from diffcar.car.paths import split_path
from diffcar.explain import result
from diffcar.explain.dial_margins import DialMargin
from diffcar.explain.elasticities import NOISE, Effect, Elasticities
from diffcar.explain.sobol import SobolIndex
from diffcar.io.display import to_html
from diffcar.io.html.bars import HEIGHT, MIDDLE, WIDTH, bar, span
from diffcar.io.html.chart import Axis
from diffcar.io.html.document import Section
from diffcar.io.html.markup import Html, fold, from_terminal, grid, tag
from diffcar.tuning.perturbation.baseline import Baseline
from diffcar.tuning.perturbation.jacobian import jacobian

_TOP_MARGINS = 20
_PAD = 8
_STRONGEST = 26
_RAISES, _LOWERS = "214,96,40", "33,102,172"
_LEAST_SHOWN = 0.05
_FULL_COLOR = 2.0


def sensitivity_sections(study: result.Sensitivity, metrics: Iterable[str]) -> Iterator[Section]:
    """`metrics` are those whose Sobol indices are drawn."""
    ranked = (
        fold(metric, from_terminal(result.effects_table(study, metric, result.TOP)))
        for metric in study.effects
        if study.effects[metric]
    )
    skipped = to_html(result.skipped_lines(study, study.skipped))
    yield "Ranked", (fold("Each metric's top five dials", ranked), skipped)
    drawn = [metric for metric in metrics if metric in study.sobol and metric in study.effects]
    if indices := {metric: study.sobol[metric].indices[: result.TOP_SOBOL] for metric in drawn}:
        intro = f"{result.sobol_intro(study)} Dark is alone, and light is with other dials."
        partly = to_html(result.unfinished_samples(study, indices))
        yield "Across the fit ranges", (tag("p", intro), _sobol_bars(indices), partly)
    if margins := list(study.room.items()):
        first, rest = margins[:_TOP_MARGINS], margins[_TOP_MARGINS:]
        more = fold("The other dials", _margin_bars(rest)) if rest else None
        yield "Room", (tag("p", result.MARGINS_INTRO), _margin_bars(first), more)
    if study.together:
        yield "Together", to_html(result.confounded_lines(study))
    inert = (tag("p", tag("b", why), f" {dials}") for why, dials in result.inert_groups(study))
    yield "Idle dials", (to_html(result.inert_intro(study)), inert)


def _sobol_bars(indices: Mapping[str, Sequence[SobolIndex]]) -> Html:
    x, rows = Axis(0, 1, _PAD, WIDTH - _PAD), []
    for metric, own in indices.items():
        for place, index in enumerate(own):
            low, high = map(x, index.total_interval)
            whisker = f"M{low} {MIDDLE - 4}v8M{low} {MIDDLE}H{high}M{high} {MIDDLE - 4}v8"
            picture = bar(
                span(x(0), x(index.total), "total"),
                span(x(0), x(index.first), "alone"),
                tag("path", d=whisker, class_="whisker"),
            )
            alone = result.index_text(index.first, index.first_interval)
            in_all = result.index_text(index.total, index.total_interval)
            rows.append(["" if place else metric, index.dial, picture, alone, in_all])
    return grid(["metric", "dial", "0 to 1", "alone", "in all"], rows, ())


def _margin_bars(margins: Iterable[tuple[str, DialMargin]]) -> Html:
    # The bars reach from no dial at all to twice its value.
    x, rows = Axis(0, 2, _PAD, WIDTH - _PAD), []
    for path, margin in margins:
        value = margin.value
        shares = (1 + (end - value) / abs(value or 1) for end in (margin.low, margin.high))
        low, high = (x(min(max(share, x.low), x.high)) for share in shares)
        own = tag("path", d=f"M{x(1)} 0V{HEIGHT}", class_="whisker")
        picture = bar(span(low, high, "band"), own, style="bar short") if value else ""
        below, above = result.margin_cells(margin)
        rows.append([path, f"{value:g}", below, picture, above])
    return grid(["dial", "value", "down to", "−100% to +100%", "up to"], rows, (1, 2))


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
    down, up = result.real_changes(effect)
    return tag(
        "td",
        f"{effect.percent:+.{0 if size >= 9.95 else 1}f}" if size < 999 else f"{size:.0e}",
        style=style + (";color:#fff" if depth > 0.7 else ""),
        class_=None if effect.linear else "bent",
        title=f"{effect.dial}: {effect.percent:+.3g}% per %. At −2%: {down}. At +2%: {up}.",
    )
