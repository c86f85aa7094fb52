"""What a sensitivity study adds to the HTML report."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from diffcar.explain import tables
from diffcar.explain.dial_margins import DialMargin
from diffcar.explain.sensitivity import Sensitivity
from diffcar.explain.sobol import SobolIndex
from diffcar.io.display import to_html
from diffcar.io.html.bars import HEIGHT, MIDDLE, WIDTH, bar, span
from diffcar.io.html.chart import Axis
from diffcar.io.html.document import Section
from diffcar.io.html.markup import Html, fold, from_terminal, grid, tag

_TOP_MARGINS = 20
_PAD = 8


def sensitivity_sections(study: Sensitivity, metrics: Iterable[str]) -> Iterator[Section]:
    """`metrics` are those whose Sobol indices are drawn."""
    ranked = (
        fold(metric, from_terminal(tables.effects_table(study, metric, tables.TOP)))
        for metric in study.effects
        if study.effects[metric]
    )
    skipped = to_html(tables.skipped_lines(study, study.skipped))
    yield "Ranked", (fold("Each metric's top five dials", ranked), skipped)
    drawn = [metric for metric in metrics if metric in study.sobol and metric in study.effects]
    if indices := {metric: study.sobol[metric].indices[: tables.TOP_SOBOL] for metric in drawn}:
        intro = f"{tables.sobol_intro(study)} Dark is alone, and light is with other dials."
        partly = to_html(tables.unfinished_samples(study, indices))
        yield "Across the fit ranges", (tag("p", intro), _sobol_bars(indices), partly)
    if margins := list(study.room.items()):
        first, rest = margins[:_TOP_MARGINS], margins[_TOP_MARGINS:]
        more = fold("The other dials", _margin_bars(rest)) if rest else None
        yield "Room", (tag("p", tables.MARGINS_INTRO), _margin_bars(first), more)
    if study.together:
        yield "Together", to_html(tables.confounded_lines(study))
    inert = (tag("p", tag("b", why), f" {dials}") for why, dials in tables.inert_groups(study))
    yield "Idle dials", (to_html(tables.inert_intro(study)), inert)


def _sobol_bars(indices: Mapping[str, Sequence[SobolIndex]]) -> Html:
    x, rows = Axis(0, 1, _PAD, WIDTH - _PAD), []
    for metric, own in indices.items():
        for place, index in enumerate(own):
            low, high = map(x, index.total_interval)
            whisker = f"M{low} {MIDDLE - 4}v8M{low} {MIDDLE}H{high}M{high} {MIDDLE - 4}v8"
            picture = bar(
                span(x(0), x(index.total), "total"),
                span(x(0), x(min(index.first, index.total)), "alone"),
                tag("path", d=whisker, class_="whisker"),
            )
            alone = tables.index_text(index.first, index.first_interval)
            in_all = tables.index_text(index.total, index.total_interval)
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
        below, above = tables.margin_cells(margin)
        rows.append([path, f"{value:g}", below, picture, above])
    return grid(["dial", "value", "down to", "−100% to +100%", "up to"], rows, (1, 2))
