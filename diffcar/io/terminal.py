"""Tables for the terminal. Users' text goes in as text, never as markup."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from rich import box
from rich.table import Table
from rich.text import Text

from diffcar.base.dial import Dial
from diffcar.car.paths import DIALS
from diffcar.tuning.bands import Band
from diffcar.tuning.metric_changes import Shift
from diffcar.tuning.verdict import Verdict


def table(
    headers: Sequence[str], rows: Iterable[Sequence[str | Text]], right: Sequence[int] = ()
) -> Table:
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, header in enumerate(headers):
        justify = "right" if index in right else "left"
        grid.add_column(Text(header), justify=justify, overflow="fold", no_wrap=index == 0)
    for row in rows:
        grid.add_row(*(Text(cell) if isinstance(cell, str) else cell for cell in row))
    return grid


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


def chaos_line(time_s: float) -> str:
    return (
        f"From {time_s:g} s on, the drive is chaotic, and may stray on another machine. "
        "To share it, end it sooner, or widen those tolerances."
    )


def changes_table(changed: Mapping[str, tuple[Any, Any]], at_bound: Sequence[str]) -> Table:
    rows = []
    for path, (before, after) in changed.items():
        spec = DIALS.get(path)
        texts = [value_text(spec, x) if spec else f"{x:g}" for x in (before, after)]
        by_degrees = before and not any(text[0].isalpha() or text[0] == "[" for text in texts)
        change = f"{(after - before) / abs(before):+.1%}" if by_degrees else ""
        rows.append([path, *texts, change, "at its bound" if path in at_bound else ""])
    return table(["dial", "before", "after", "change", ""], rows, right=(1, 2, 3))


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


def dial_lines(path: str, spec: Dial, value: Any, fit: Sequence[float] | None) -> Text:
    """Two lines, because a row of six columns does not fit a terminal."""
    ranges = f"valid {valid_text(spec)}"
    if fit:
        ranges += f"; {'free' if spec.free else 'if freed'} {fit[0]:g} to {fit[1]:g}"
    return Text.assemble(
        (path, "bold"),
        f" = {value_text(spec, value)} {spec.unit}".rstrip(),
        f"\n    {spec.meaning}. ",
        (f"({ranges})", "dim"),
    )


def valid_text(spec: Dial) -> str:
    if spec.shape == "choice":
        return ", ".join(spec.choices)
    return ", ".join([*spec.choices, f"{spec.valid[0]:g} to {spec.valid[1]:g}"])


def value_text(spec: Dial, value: Any) -> str:
    if isinstance(value, str):
        return value
    if spec.shape == "axle" and np.ndim(value):
        front, rear = value
        return f"{front:g}" if front == rear else f"front {front:g}, rear {rear:g}"
    if np.ndim(value):
        return f"[{', '.join(value_text(spec, item) for item in value)}]"
    words = {number: word for word, number in spec.choices.items()}
    return words.get(float(value), f"{value:g}")


def measured_text(value: float | None, band: Band | None) -> str:
    if value is None:
        return "unfinished"
    text = f"{value:.4g}" if abs(value) >= 1 else f"{value:.3f}"
    # A red value must not be rounded into its band, nor a green one out of it.
    if band and (band.low <= float(text) <= band.high) != (band.low <= value <= band.high):
        return f"{value:.7g}"
    return text


def limits_text(band: Band) -> str:
    if band.min is None or band.max is None:
        return f"at most {band.max:g}" if band.min is None else f"at least {band.min:g}"
    return f"{band.min:g} to {band.max:g}"


def light(verdict: Verdict, band: Band) -> Text:
    return Text("green", "green") if verdict.holds(band) else Text("RED", "bold red")
