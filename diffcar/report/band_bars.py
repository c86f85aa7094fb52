"""Bands, indices and ranges as bars in the rows of a table."""

from collections.abc import Iterator, Mapping, Sequence

from diffcar.explain.dial_margins import DialMargin
from diffcar.explain.sobol import SobolIndex
from diffcar.explain.tables import index_text, room_cells
from diffcar.io.html.chart import Axis
from diffcar.io.html.markup import Child, Html, grid, styled, tag
from diffcar.tuning.bands import Band
from diffcar.tuning.verdict import Verdict
from diffcar.tuning.verdict_tables import light, limits_text, measured_text

_WIDTH, _HEIGHT = 380, 18
_MIDDLE = _HEIGHT / 2
_MARGIN = 8
# The room's bars reach from no dial at all to twice its value.
_ROOM = Axis(0, 2, _MARGIN, _WIDTH - _MARGIN)


def bands_table(verdicts: Sequence[Verdict], labels: Sequence[str]) -> Html:
    """Of one car, or of two."""
    rows = []
    for band in verdicts[-1].bands:
        values = [verdict.metrics[band.metric] for verdict in verdicts]
        texts = [
            tag("span", measured_text(value, band), class_=None if v.holds(band) else "red")
            for value, v in zip(values, verdicts, strict=True)
        ]
        bar, last = _band_bar(band, values, verdicts[-1].holds(band)), verdicts[-1]
        rows.append([band.metric, *texts, bar, limits_text(band), styled(light(last, band))])
    return grid(["metric", *labels, "", "band", ""], rows, range(1, len(labels) + 1))


def _band_bar(band: Band, values: Sequence[float | None], holds: bool) -> Html:
    known = [x for x in (band.min, band.max, *values) if x is not None]
    low, high = min(known), max(known)
    pad = 0.25 * ((high - low) or abs(high) or 1)
    x = Axis(low - pad, high + pad, 0, _WIDTH)
    before, after = [None, *values][-2:]

    def marks() -> Iterator[Html]:
        yield _span(x(max(band.low, x.low)), x(min(band.high, x.high)), "band")
        if before is not None and after is not None:
            yield tag("path", d=f"M{x(before)} {_MIDDLE}H{x(after)}", class_="way")
        if before is not None:
            yield tag("circle", cx=x(before), cy=_MIDDLE, r=4, class_="was")
        if after is not None:
            yield tag("circle", cx=x(after), cy=_MIDDLE, r=5, class_="green" if holds else "red")

    return _bar(marks())


def sobol_table(indices: Mapping[str, Sequence[SobolIndex]]) -> Html:
    x, rows = Axis(0, 1, _MARGIN, _WIDTH - _MARGIN), []
    for metric, own in indices.items():
        for place, index in enumerate(own):
            low, high = map(x, index.total_interval)
            whisker = f"M{low} {_MIDDLE - 4}v8M{low} {_MIDDLE}H{high}M{high} {_MIDDLE - 4}v8"
            bar = _bar(
                _span(x(0), x(index.total), "total"),
                _span(x(0), x(min(index.first, index.total)), "alone"),
                tag("path", d=whisker, class_="whisker"),
            )
            rows.append([
                "" if place else metric, index.dial, bar,
                index_text(index.first, index.first_interval),
                index_text(index.total, index.total_interval),
            ])  # fmt: skip
    return grid(["metric", "dial", "0 to 1", "alone", "in all"], rows, ())


def room_table(rooms: Mapping[str, DialMargin]) -> Html:
    rows = []
    for path, room in rooms.items():
        shares = (1 + (end - room.value) / abs(room.value or 1) for end in (room.low, room.high))
        low, high = (_ROOM(min(max(share, _ROOM.low), _ROOM.high)) for share in shares)
        own = tag("path", d=f"M{_ROOM(1)} 0V{_HEIGHT}", class_="whisker")
        bar = _bar(_span(low, high, "band"), own, style="bar short") if room.value else ""
        below, above = room_cells(room)
        rows.append([path, f"{room.value:g}", below, bar, above])
    return grid(["dial", "value", "down to", "−100% to +100%", "up to"], rows, (1, 2))


def _span(start: float, end: float, style: str) -> Html:
    return tag("rect", x=start, y=2, width=max(end - start, 2), height=_HEIGHT - 4, class_=style)


def _bar(*marks: Child, style: str = "bar") -> Html:
    track = tag("path", d=f"M0 {_MIDDLE}H{_WIDTH}", class_="rule")
    return tag("svg", track, marks, viewBox=f"0 0 {_WIDTH} {_HEIGHT}", class_=style)
