"""A fit's reasons, for the terminal: its conflicts, guards, side effects and conditions."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from rich.table import Table
from rich.text import Text

from diffcar.io.display import table
from diffcar.io.html.markup import Html, grid
from diffcar.tuning.bands import Band, Bands, maneuver_of
from diffcar.tuning.conflicts import Conflict
from diffcar.tuning.design_checks import Figure
from diffcar.tuning.guards import BrokenGuard
from diffcar.tuning.verdict_tables import limits_text, measured_text

if TYPE_CHECKING:
    from diffcar.tuning.result import FitResult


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


def conditions_table(result: "FitResult") -> Table:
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


def side_effects_table(effects: Mapping[str, tuple[float | None, float | None]]) -> Table:
    rows = []
    for metric, (before, after) in effects.items():
        texts = [measured_text(value, None) for value in (before, after)]
        comparable = before and after is not None and float(texts[0])
        change = f"{(after - before) / abs(before):+.0%}" if comparable else ""  # pyright: ignore
        rows.append([metric, *texts, change])
    return table(["side effect", "before", "after", "change"], rows, right=(1, 2, 3))


def guard_lines(guards: Sequence[BrokenGuard]) -> Iterator[str]:
    def state(guard: BrokenGuard) -> str:
        if guard.name.endswith(".rolled"):
            return f"it rolls over in {maneuver_of(guard.name)}"
        low, high = (x if x is None else float(f"{x:.3g}") for x in (guard.min, guard.max))
        limits = limits_text(Band(metric=guard.name, min=low, max=high))
        return f"{guard.name} is {measured_text(guard.after, None)}, and its guard is {limits}"

    for kind in ("stability", "design", "character"):
        if own := [guard for guard in guards if guard.kind == kind and guard.held_before]:
            yield f"To meet the bands, these guards of {kind} gave way:"
            yield from (f"  {state(guard)}." for guard in own)
    if unmet := [guard for guard in guards if not guard.held_before]:
        yield "It was not stable at speed before, and the bands and free dials allowed no cure:"
        yield from (f"  {state(guard)}." for guard in unmet)
    if any(guard.kind == "stability" for guard in guards):
        yield (
            "It may be hard to hold with the assists off. "
            "If that is meant, --unguard stability says so."
        )


def conflict_lines(conflict: Conflict, bands: Sequence[Band]) -> Iterator[str]:
    band = next(band for band in bands if band.metric == conflict.metric)

    def reached(value: float | None) -> str:
        return "an unfinished run" if value is None else measured_text(value, band)

    head = f"{conflict.metric} ({limits_text(band)})"
    rivals = ", ".join(conflict.rivals)
    if not conflict.reachable:
        yield f"{head} is out of reach of the free dials, even with no other band."
    elif not conflict.rivals:
        yield f"{head} can be met, but the search stopped short. Try --starts 8, or --max-steps."
    elif conflict.together:
        yield f"{head} can be met alone, but was not met together with all of: {rivals}."
    else:
        yield f"{head} conflicts with: {rivals}."
    yield f"  Nearest: {reached(conflict.nearest)} in this car, {reached(conflict.alone)} alone."
    for path, (end, value) in conflict.to_free.items():
        yield f"  Free {path}: it is fixed, and at {end:g} gives {reached(value)}."
    for path, bound in conflict.at_bound.items():
        yield f"  Widen {path}: alone, this band takes it to its bound, {bound:g}."


def bands_html(bands: Bands) -> Html:
    rows = [
        [
            band.metric,
            limits_text(band) + (" times another car's" if band.relative_to else ""),
            bands.maneuvers[maneuver_of(band.metric)].metrics[band.metric.split(".")[-1]].meaning,
        ]
        for band in bands.bands
    ]
    return grid(["metric", "band", "meaning"], rows, ())
