"""A car's sensitivities, as tables and sentences."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from rich.table import Table
from rich.text import Text

from diffcar.explain.dial_margins import DialMargin
from diffcar.explain.elasticities import Effect
from diffcar.explain.sobol import Interval
from diffcar.io.display import Part, table
from diffcar.tuning.bands import maneuver_of
from diffcar.tuning.verdict_tables import measured_text, unfinished_lines

if TYPE_CHECKING:
    from diffcar.explain.sensitivity import Sensitivity

TOP = 5
TOP_SOBOL = 3
MARGINS_INTRO = (
    "How far each dial can move, alone, before a green band turns red, and which band that is."
)
_LEAST_FROM_ZERO = 0.05
_LEAST_INDEX = 0.05
_MOSTLY_FINISHED = 0.9


def sensitivity_parts(study: Sensitivity) -> Iterator[Part]:
    banded = [] if study.setup.only else [band.metric for band in study.verdict.bands]
    metrics = banded or list(study.metrics)
    yield Text(" ".join([f"{study.setup.name}.", *study.setup.notes()]), "bold")
    yield "Each metric's change for 1% more of a dial, and its real change at 2% each way."
    yield from (sobol_intro(study), "") if study.sobol else ("",)
    for metric in (metric for metric in metrics if metric in study.effects):
        has_slope = bool(study.effects[metric])
        yield effects_table(study, metric, study.top) if has_slope else f"{metric}: no slope."
        yield from (*_metric_lines(study, metric), "")
    notes = [*unfinished_lines(study.verdict), *skipped_lines(study, metrics)]
    if notes := [*notes, *unfinished_samples(study, metrics)]:
        yield from (*notes, "")

    if study.together:
        yield Text("Dials that only act together", "bold")
        yield from (*(f"- {line}" for line in confounded_lines(study)), "")
    yield Text("Room", "bold")
    if study.room:
        yield from (f"{MARGINS_INTRO} The tightest first.", "", _margins_table(study))
    elif study.verdict.bands:
        yield "Every band of these runs is red already. Fit the car first."
    else:
        yield "No band limits it. Give some with --bands."
    yield from ("", Text("Dials that do nothing here", "bold"), *inert_intro(study))
    yield from (*(f"- {why} {dials}" for why, dials in inert_groups(study)), "")
    if banded:
        yield "These are the banded metrics. For the others, use --only or --json."


def effects_table(study: Sensitivity, metric: str, top: int) -> Table:
    rows = [
        [
            effect.dial,
            f"{effect.percent:+.{3 if abs(effect.percent) < 0.1 else 2}f}",
            *real_changes(effect),
            "" if effect.linear else Text("not linear", "yellow"),
        ]
        for effect in study.effects[metric][:top]
    ]
    head = f"{metric} = {measured_text(study.metrics[metric], None)}"
    return table([head, "% per %", "at -2%", "at +2%", ""], rows, right=(1, 2, 3))


def real_changes(effect: Effect) -> list[str]:
    changes = effect.at_minus_2_pct, effect.at_plus_2_pct
    return ["none" if change is None else f"{change:+.2f}%" for change in changes]


def _metric_lines(study: Sensitivity, metric: str) -> Iterator[str]:
    """What the table leaves out: the dials at 0, and the whole fit ranges."""
    for effect in study.from_zero.get(metric, [])[:1]:
        if abs(effect.percent) >= _LEAST_FROM_ZERO:
            flag = "" if effect.linear else " (not linear)"
            yield f"From 0: {effect.dial}, {effect.percent:+.2f}% for 1% of its range{flag}."
    for index in study.sobol[metric].indices[:TOP_SOBOL] if metric in study.sobol else ():
        if index.total >= _LEAST_INDEX:
            alone, total = index.first, index_text(index.total, index.total_interval)
            yield f"Sobol: {index.dial} {total}, alone {alone:.2f}"


def index_text(index: float, interval: Interval) -> str:
    return f"{index:.2f} ({interval[0]:.2f} to {interval[1]:.2f})"


def sobol_intro(study: Sensitivity) -> str:
    return (
        "A Sobol index is a dial's share of a metric's variance as all the free dials roam their "
        f"fit ranges, with its 95% interval from {study.samples} samples. More samples narrow it."
    )


def unfinished_samples(study: Sensitivity, metrics: Iterable[str]) -> Iterator[str]:
    shares = {
        maneuver_of(metric): study.sobol[metric].finished_share
        for metric in metrics
        if metric in study.sobol
    }
    if few := [f"{run} {share:.0%}" for run, share in shares.items() if share < _MOSTLY_FINISHED]:
        yield f"The indices speak only of the sampled cars that finished: {', '.join(few)}."


def skipped_lines(study: Sensitivity, metrics: Iterable[str]) -> Iterator[str]:
    skipped = {metric: study.skipped[metric] for metric in metrics if metric in study.skipped}
    for why in dict.fromkeys(skipped.values()):
        names = ", ".join(metric for metric in skipped if skipped[metric] == why)
        yield f"No percentages where {why}: {names}."


def _margins_table(study: Sensitivity) -> Table:
    rows = [
        [f"{path} = {margin.value:g}", "\n".join(margin_cells(margin))]
        for path, margin in list(study.room.items())[: 2 * study.top]
    ]
    return table(["dial", "down to, and up to"], rows)


def margin_cells(margin: DialMargin) -> list[str]:
    value = margin.value

    def cell(end: float, band: str | None) -> str:
        if end == value and not band:
            return "no farther: its fit range ends here"
        share = f" ({(end - value) / abs(value):+.1%})" if value and band else ""
        return f"{end:g}{share}: {band or 'its fit range ends'}"

    return [cell(margin.low, margin.red_below), cell(margin.high, margin.red_above)]


def inert_intro(study: Sensitivity) -> Iterator[str]:
    if failed := ", ".join(study.verdict.unfinished):
        yield f"This leaves out the runs that did not finish: {failed}. Try diffcar doctor."


def confounded_lines(study: Sensitivity) -> Iterator[str]:
    for pair in study.together:
        way = "more" if pair.same_as_pct > 0 else "less"
        yield (
            f"1% more {pair.dial} does what {abs(pair.same_as_pct):.2g}% {way} {pair.other} does, "
            "so the runs cannot tell them apart."
        )


def inert_groups(study: Sensitivity) -> Iterator[tuple[str, str]]:
    """Each reason, with its dials. Those with a reason of their own come first."""
    groups: dict[str, list[str]] = {}
    for path, why in study.inert.items():
        groups.setdefault(why, []).append(path)
    for why, paths in sorted(groups.items(), key=lambda group: len(group[1])):
        said = why if "." in why.split()[0] else why[0].upper() + why[1:]
        yield f"{said}:", ", ".join(paths)
