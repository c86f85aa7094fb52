"""Metrics against their bands, as tables."""

from collections.abc import Sequence

from rich.table import Table
from rich.text import Text

from diffcar.io import table
from diffcar.tuning.bands import Band, limits_text
from diffcar.tuning.verdict import Shift, Verdict


def verdict_table(verdict: Verdict, before: Verdict | None = None, *, everything: bool) -> Table:
    """The banded metrics, or all of them."""
    banded = {band.metric: band for band in verdict.bands}
    rows = []
    for metric, value in verdict.metrics.items():
        band = banded.get(metric)
        if band or everything:
            values = [before.metrics[metric], value] if before else [value]
            limits = [limits_text(band), light(verdict, band)] if band else ["", ""]
            rows.append(
                [metric, *(measured_text(v, band) for v in values), *(limits if banded else [])]
            )
    headers = ["metric", *(["before", "after"] if before else ["value"])]
    return table([*headers, *(["band", ""] if banded else [])], rows, range(1, len(headers)))


def unfinished_lines(verdict: Verdict) -> list[str]:
    return [f"{name} did not finish: {reason}." for name, reason in verdict.unfinished.items()]


def tally_line(red: Sequence[str], count: int) -> Text:
    if red:
        return Text(f"Red: {len(red)} of {count} bands: {', '.join(red)}.", "bold red")
    return Text(f"Green: {count} of {count} bands.", "bold green")


def shifts_table(shifts: Sequence[Shift], after: Verdict) -> Table:
    banded, rows = {band.metric: band for band in after.bands}, []
    for shift in shifts:
        band = banded.get(shift.metric)
        values = (measured_text(value, band) for value in (shift.before, shift.after))
        change = "" if shift.percent is None else f"{shift.percent:+.1f}%"
        color = light(after, band) if band else Text()
        said = Text(f"turns {color}", color.style) if shift.turns else color
        rows.append([shift.metric, *values, change, said])
    return table(["metric", "before", "after", "change", "band" * bool(banded)], rows, (1, 2, 3))


def measured_text(value: float | None, band: Band | None) -> str:
    if value is None:
        return "unfinished"
    text = f"{value:.4g}" if abs(value) >= 1 else f"{value:.3f}"
    # A red value must not be rounded into its band, nor a green one out of it.
    if band and (band.low <= float(text) <= band.high) != (band.low <= value <= band.high):
        return f"{value:.7g}"
    return text


def light(verdict: Verdict, band: Band) -> Text:
    return Text("green", "green") if verdict.holds(band) else Text("RED", "bold red")
