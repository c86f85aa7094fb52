"""A fit's reasons, for the terminal: its conflicts, its conditions and the design figures."""

from collections.abc import Iterator, Mapping, Sequence

from rich.table import Table
from rich.text import Text

from diffcar.tuning.bands import Band
from diffcar.tuning.conflicts import Conflict
from diffcar.tuning.design import Figure
from diffcar.tuning.fit import FitResult
from diffcar.views.terminal import limits_text, measured_text, table


def design_table(figures: Mapping[str, Figure], *, judged: bool) -> Table:
    rows = [
        [
            name,
            f"{figure.value:.2f}",
            f"{figure.low:g} to {figure.high:g}",
            "" if figure.plausible else Text("unusual", "yellow" if judged else ""),
        ]
        for name, figure in figures.items()
    ]
    return table(["design figure", "value", "plausible", ""], rows, right=(1,))


def conditions_table(result: FitResult) -> Table:
    """Each band's least and most value over the conditions of a robust fit."""
    rows = []
    for band in result.bands.bands:
        values = [each[band.metric] for each in (result.metrics, *result.conditions.values())]
        known = [value for value in values if value is not None]
        ends = (min(known), max(known)) if len(known) == len(values) else (None, None)
        light = Text("RED", "bold red") if band.metric in result.red else Text("green", "green")
        rows.append(
            [band.metric, *(measured_text(x, band) for x in ends), limits_text(band), light]
        )
    return table(["in every condition", "least", "most", "band", ""], rows, right=(1, 2))


def conflict_lines(
    conflict: Conflict, bands: Sequence[Band], *, on_page: bool = False, quick: bool = False
) -> Iterator[str]:
    band = next(band for band in bands if band.metric == conflict.metric)

    def reached(value: float | None) -> str:
        return "an unfinished run" if value is None else measured_text(value, band)

    head = f"{conflict.metric} ({limits_text(band)})"
    rivals = ", ".join(conflict.rivals)
    if not conflict.reachable:
        yield f"{head} is out of reach of the free dials, even with no other band."
    elif quick:
        yield f"{head} is red, and the quick fit found no way to mend it. Fit all searches longer."
    elif not conflict.rivals:
        cure = "Fit again." if on_page else "Try --starts 8, or --max-steps."
        yield f"{head} can be met, but the search stopped short. {cure}"
    elif conflict.together:
        yield f"{head} can be met alone, but was not met together with all of: {rivals}."
    else:
        yield f"{head} conflicts with: {rivals}."
    yield f"  Nearest: {reached(conflict.nearest)} in this car, {reached(conflict.alone)} alone."
    for path, (end, value) in conflict.to_free.items():
        cure = f"Unlock {path}, which" if on_page else f"Free {path}: it is fixed, and"
        yield f"  {cure} at {end:g} gives {reached(value)}."
    for path, bound in conflict.at_bound.items():
        if on_page:
            yield f"  Move {path} past {bound:g} by hand: a fit stops there."
        else:
            yield f"  Widen {path}: it is at its bound, {bound:g}."
