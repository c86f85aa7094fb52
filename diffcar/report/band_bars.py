"""Bands as bars in the rows of a table."""

from collections.abc import Iterator, Sequence

from diffcar.io.html.bars import MIDDLE, WIDTH, bar, span
from diffcar.io.html.chart import Axis
from diffcar.io.html.markup import Html, grid, styled, tag
from diffcar.tuning.bands import Band, limits_text
from diffcar.tuning.verdict import Verdict
from diffcar.tuning.verdict_tables import light, measured_text


def bands_table(verdicts: Sequence[Verdict], labels: Sequence[str]) -> Html:
    """Of one car, or of two."""
    rows = []
    for band in verdicts[-1].bands:
        values = [verdict.metrics[band.metric] for verdict in verdicts]
        texts = [
            tag("span", measured_text(value, band), class_=None if v.holds(band) else "red")
            for value, v in zip(values, verdicts, strict=True)
        ]
        picture, last = _band_bar(band, values, verdicts[-1].holds(band)), verdicts[-1]
        rows.append([band.metric, *texts, picture, limits_text(band), styled(light(last, band))])
    return grid(["metric", *labels, "", "band", ""], rows, range(1, len(labels) + 1))


def _band_bar(band: Band, values: Sequence[float | None], holds: bool) -> Html:
    known = [x for x in (band.min, band.max, *values) if x is not None]
    low, high = min(known), max(known)
    pad = 0.25 * ((high - low) or abs(high) or 1)
    x = Axis(low - pad, high + pad, 0, WIDTH)
    before, after = [None, *values][-2:]

    def marks() -> Iterator[Html]:
        yield span(x(max(band.low, x.low)), x(min(band.high, x.high)), "band")
        if before is not None and after is not None:
            yield tag("path", d=f"M{x(before)} {MIDDLE}H{x(after)}", class_="way")
        if before is not None:
            yield tag("circle", cx=x(before), cy=MIDDLE, r=4, class_="was")
        if after is not None:
            yield tag("circle", cx=x(after), cy=MIDDLE, r=5, class_="green" if holds else "red")

    return bar(marks())
